import { expect, test } from "vitest";
import type { SeriesReply } from "../api/types";
import { plotData, rangeOfSteps, seriesAt, seriesName, stepAt } from "./steps";

const REPLY: SeriesReply = {
  type: "cpu",
  unit: "count",
  total: 66,
  samples: 66,
  start: 1000,
  step: 100,
  series: [
    { name: "pod=a", group: { pod: "a", span: "" }, total: 60, values: [10, 20, 30] },
    { name: "", group: {}, total: 6, values: [1, 2, 3] },
  ],
};

test("a drag in either direction covers whole steps, and stays on the chart", () => {
  expect(rangeOfSteps(REPLY, stepAt(REPLY, 9999), stepAt(REPLY, 1150))).toEqual([1100, 1300]);
  expect(stepAt(REPLY, 0)).toBe(0);
});

test("series lie on one another, and the last step is drawn to its end", () => {
  expect(plotData(REPLY)).toEqual([
    [1000, 1100, 1200, 1300],
    [11, 22, 33, 33],
    [10, 20, 30, 30],
  ]);
});

test("a click finds the series under it, and none above them", () => {
  expect([15, 21, 23].map((value) => seriesAt(REPLY, 1, value)?.total)).toEqual([60, 6, undefined]);
});

test("a series is named by its values", () =>
  expect(REPLY.series.map(seriesName)).toEqual(["a, (none)", "All samples"]));
