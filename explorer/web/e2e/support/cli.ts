// The podprof command, whose figures the page has to match.
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import type { DiffFunctionsReply, ThreadTime } from "../../src/api/types.ts";

export const BUILD = resolve(import.meta.dirname, "../../../../build");
export const PROGRAMS = process.env.PODPROF_PROGRAMS ?? `${BUILD}/bin`;
export const PODPROF = `${PROGRAMS}/podprof`;
export const CAPTURES = `${BUILD}/web-captures`;

/** What record.setup.ts leaves. */
export const capture = (
  name: "split" | "regressed" | "mixed" | "inlined" | "stripped" | "markup" | "spans" | "holders" | "switches",
) => `${CAPTURES}/${name}.pb.gz`;

export const podprof = (...words: string[]) => execFileSync(PODPROF, words, { maxBuffer: 1 << 28, stdio: "pipe" });

export interface Call {
  name: string;
  self: number;
  total: number;
  samples: number;
  filteredCalls?: number;
  children?: Call[];
}

interface Totals {
  unit: string;
  total: number;
  samples: number;
}

interface Answers {
  top: Totals & { functions: Call[] };
  tree: Totals & { root: Call };
  callers: Totals & { root: Call };
  callees: Totals & { root: Call };
  threads: { groups: (ThreadTime & { name: string; threads: ThreadTime[] })[] };
  series: { unit: string; start: string; series: { group: Record<string, string>; total: number }[] };
  diff: Pick<DiffFunctionsReply, "functions">;
}

export function answer<Command extends keyof Answers>(command: Command, ...words: string[]): Answers[Command] {
  return JSON.parse(podprof(command, ...words, "--output", "json").toString()) as Answers[Command];
}

export function named<Item extends { name: string }>(items: Item[] | undefined, name: string): Item {
  const item = items?.find((each) => each.name === name);
  if (!item) throw new Error(`the CLI knows no ${name}`);
  return item;
}

/** The calls from the root down to the widest of that name. */
export function chainTo(root: Call, name: string): Call[] {
  if (root.name === name) return [root];
  const chain = root.children?.map((child) => chainTo(child, name)).find((each) => each.length > 0);
  return chain ? [root, ...chain] : [];
}
