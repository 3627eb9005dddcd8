import type { Selection } from "../api/types";

/** What is looked at. A comparison has two. Times are text as for `--from`, and empty where there is no limit. */
export interface Side {
  sources: string[];
  /** The period that the chart shows. */
  since: string;
  until: string;
  /** The range chosen within it. */
  from: string;
  to: string;
  where: string[];
  keepStack: string[];
  dropStack: string[];
  keepFrame: string[];
  dropFrame: string[];
  presets: string[];
  sumBy: string[];
}

/** The first of each is the default. */
export const CHOICES = {
  page: ["profile", "sessions", "services", "new"],
  tab: ["flame", "tree", "threads", "timeline", "compare", "leaks"],
  layout: ["both", "graph", "table"],
  root: ["top", "bottom"],
  colour: ["class", "binary", "type"],
  /** `usual` is by self, and in a comparison by growth. */
  sort: ["usual", "self", "total", "samples", "name"],
  order: ["descending", "ascending"],
  direction: ["top-down", "bottom-up"],
  shareOf: ["total", "parent"],
  detail: ["lanes", "stacks"],
  chart: ["shown", "hidden"],
  charge: ["caller", "leaf"],
  /** What the selected function's details show. */
  pane: ["calls", "source", "wakers"],
} as const;

export type Choices = { -readonly [Key in keyof typeof CHOICES]: (typeof CHOICES)[Key][number] };

export interface View extends Choices {
  namespace: string;
  type: string;
  groupBy: string[];
  search: string;
  /** Names from below the root to the frame that fills the flame graph. */
  zoom: string[];
  selected: string;
  /** The group of the table's row that selected it, as the server names it. Empty for all groups. */
  selectedGroup: string;
  laneBy: string[];
  /** What the flame chart has in view, as two times in milliseconds with a comma between. */
  window: string;
  /** The period of the lists of sessions and services. */
  listSince: string;
  listUntil: string;
}

/** All that the page shows. It is kept in the address. */
export interface State extends View {
  side: Side;
  base?: Side;
}

export const EMPTY_SIDE: Side = {
  sources: [],
  since: "",
  until: "",
  from: "",
  to: "",
  where: [],
  keepStack: [],
  dropStack: [],
  keepFrame: [],
  dropFrame: [],
  presets: [],
  sumBy: [],
};

export const DEFAULT_VIEW: View = {
  page: "profile",
  tab: "flame",
  layout: "both",
  root: "top",
  colour: "class",
  sort: "usual",
  order: "descending",
  direction: "top-down",
  shareOf: "total",
  detail: "lanes",
  chart: "shown",
  charge: "caller",
  pane: "calls",
  namespace: "",
  type: "",
  groupBy: [],
  search: "",
  zoom: [],
  selected: "",
  selectedGroup: "",
  laneBy: [],
  window: "",
  listSince: "now-24h",
  listUntil: "",
};

export const DEFAULT_STATE: State = { ...DEFAULT_VIEW, side: EMPTY_SIDE };

/** What makes two frames the same. */
export const GRANULARITIES = ["function", "line", "file", "binary"];

export const STACK_FILTERS = ["keepStack", "dropStack", "keepFrame", "dropFrame"] as const;
export type StackFilter = (typeof STACK_FILTERS)[number];
export const FILTERS = ["where", ...STACK_FILTERS, "presets"] as const;

export const NO_FILTERS: Partial<Side> = Object.fromEntries(FILTERS.map((key) => [key, []]));
export const NO_RANGE: Partial<Side> = { from: "", to: "" };

export const hasFilters = (side: Side) => FILTERS.some((key) => side[key].length > 0);
export const hasRange = (side: Side) => side.from !== "" || side.to !== "";

/** Until a baseline is chosen, it is the other side without its time range and conditions. */
export const baseOf = ({ base, side }: State): Side => base ?? { ...side, from: "", to: "", where: [] };

const orAbsent = <Value extends string | string[]>(value: Value) => (value.length > 0 ? value : undefined);

export function selectionOf({ namespace, type }: Pick<View, "namespace" | "type">, side: Side): Selection {
  return {
    namespace: orAbsent(namespace),
    type: orAbsent(type),
    sources: orAbsent(side.sources),
    from: orAbsent(side.from || side.since),
    to: orAbsent(side.to || side.until),
    ...Object.fromEntries(FILTERS.map((key) => [key, orAbsent(side[key])])),
  };
}

export const including = (list: string[], ...items: string[]) => [...new Set([...list, ...items])];
export const without = (list: string[], item: string) => list.filter((each) => each !== item);
export const toggled = (list: string[], item: string) => (list.includes(item) ? without(list, item) : [...list, item]);
