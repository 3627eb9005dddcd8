import { expect, test } from "vitest";
import type { Lane } from "../api/types";
import type { Range } from "../chart/steps";
import { LANE_HEADING, LANE_ROW, placeLanes, stretchAt } from "./lanes";
import { formatWindow, panned, parseWindow, ticks, zoomed } from "./window";

const WHOLE: Range = [1000, 2000];

test("zooming keeps the time under the mouse in its place, within limits", () => {
  expect(zoomed(WHOLE, 2, 0.2, WHOLE)).toEqual([1100, 1600]);
  expect(zoomed([1900, 2000], 0.001, 0.5, WHOLE)).toEqual(WHOLE);
  expect(zoomed(WHOLE, 1e9, 0, WHOLE)).toEqual([1000, 1000.5]);
});

test("panning stops at the edge and keeps the length", () => {
  expect(panned([1100, 1300], 0.5, WHOLE)).toEqual([1200, 1400]);
  expect(panned([1100, 1300], -3, WHOLE)).toEqual([1000, 1200]);
});

test("a window survives the address, and nonsense there is no window", () => {
  expect(parseWindow(formatWindow([1.25, 2.5]))).toEqual([1.25, 2.5]);
  for (const text of ["", "5", "2,1", "a,b", "0,Infinity"]) expect(parseWindow(text)).toBeUndefined();
});

test("ticks fall on round times", () =>
  expect(ticks([1030, 1990], 5)).toEqual({ step: 200, times: [1200, 1400, 1600, 1800] }));

test("a point finds its box or gap, and a collapsed lane shows only threads", () => {
  const lane = (name: string): Lane => ({
    name,
    group: {},
    boxes: { symbol: [7, 8], depth: [0, 1], start: [0, 0], end: [10, 5] },
    gaps: [{ start: 10, end: 20, filtered: true }],
  });
  const lanes = placeLanes([lane("open"), lane("closed")], 0, ({ name }) => name === "open");
  const at = (index: number, row: number, time: number) =>
    stretchAt(lanes, (lanes[index]?.top ?? 0) + LANE_HEADING + row * LANE_ROW, time);
  expect([at(0, 1, 2)?.symbol, at(0, 1, 7), at(1, 0, 2)?.symbol, at(1, 1, 2), at(0, -1, 2)]).toEqual([
    8,
    undefined,
    7,
    undefined,
    undefined,
  ]);
  expect(at(0, 1, 15)?.filtered).toBe(true);
});
