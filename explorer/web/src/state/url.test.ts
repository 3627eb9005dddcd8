import { describe, expect, test } from "vitest";
import { parseLinkTime } from "./spanLink";
import { baseOf, DEFAULT_STATE, EMPTY_SIDE, selectionOf, type State } from "./state";
import { fromQueryString, toQueryString } from "./url";

describe("the address", () => {
  test("is empty for the defaults", () => expect(toQueryString(DEFAULT_STATE)).toBe(""));

  test("gives back any state, whatever its text holds", () => {
    const odd = "a&b=c #%2F+<é>,\n";
    const state: State = {
      ...DEFAULT_STATE,
      tab: "compare",
      search: odd,
      listSince: "",
      zoom: ["main", odd, odd, ""],
      side: { ...EMPTY_SIDE, sources: ["session/a@2"], where: [odd, "x"], from: "now-1h" },
      base: { ...EMPTY_SIDE, dropFrame: [odd] },
    };
    expect(fromQueryString(toQueryString(state))).toEqual(state);
  });

  test("tells an unfiltered baseline from none", () => {
    expect(fromQueryString(toQueryString({ ...DEFAULT_STATE, base: EMPTY_SIDE })).base).toEqual(EMPTY_SIDE);
  });

  test("passes over what it does not know", () => {
    expect(fromQueryString("tab=nonsense&constructor=x&later=1")).toEqual(DEFAULT_STATE);
  });
});

describe("a link from a tracing UI", () => {
  const NOON = Date.parse("2026-01-31T12:00:00Z");

  test("opens the service for ten minutes around the span", () => {
    const state = fromQueryString(`namespace=shop&service=checkout&trace_id=AB&span_id=cd&time=${NOON}`);
    expect(selectionOf(state, state.side)).toEqual({
      namespace: "shop",
      sources: ["service/checkout"],
      from: "2026-01-31T11:55:00.000Z",
      to: "2026-01-31T12:05:00.000Z",
      where: [`trace_id=${"0".repeat(30)}ab`, `span_id=${"0".repeat(14)}cd`],
    });
  });

  test.each([
    `${NOON / 1000}`,
    `${NOON}`,
    `${NOON}000`,
    `${NOON}000000`,
    "2026-01-31T12:00:00Z",
    "2026-01-31T13:00:00 01:00",
  ])("takes the time %s", (text) => expect(parseLinkTime(text)).toBeCloseTo(NOON, 1));

  test.each(["noon", "9".repeat(400)])("leaves a time that it cannot read for the server to refuse", (time) => {
    expect(fromQueryString(`time=${time}`).side.since).toBe(time);
  });
});

test("a chosen range narrows the period, and the default baseline goes without it", () => {
  const state = {
    ...DEFAULT_STATE,
    side: { ...EMPTY_SIDE, since: "now-6h", from: "now-1h", where: ["a=b"], presets: ["hide-libc"] },
  };
  expect(selectionOf(state, state.side).from).toBe("now-1h");
  expect(selectionOf(state, baseOf(state))).toEqual({ from: "now-6h", presets: ["hide-libc"] });
});
