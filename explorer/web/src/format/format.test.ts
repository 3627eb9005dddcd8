import { expect, test } from "vitest";
import { describeRange, formatClock, formatRange } from "./time";
import { formatPoints, formatRound, formatShare, formatValue } from "./units";
import { sentence } from "./words";

test.each([
  [0, "nanoseconds", "0"],
  [999, "nanoseconds", "999 ns"],
  [1_500_000_000, "nanoseconds", "1.50 s"],
  [999_900_000, "nanoseconds", "1.00 s"],
  [-2_000_000, "nanoseconds", "-2.00 ms"],
  [90, "seconds", "1.50 min"],
  [1536, "bytes", "1.50 KiB"],
  [1234567, "count", "1,234,567"],
  [12, "cycles", "12 cycles"],
  [12, "constructor", "12 constructor"],
])("%d %s reads %s", (value, unit, text) => expect(formatValue(value, unit)).toBe(text));

test("round values lose their zeros", () => expect(formatRound(2e7, "nanoseconds")).toBe("20 ms"));

test("a share that is there never reads as none", () => {
  expect([0, 0.0001, 0.7049, 1].map(formatShare)).toEqual(["0.0%", "<0.1%", "70.5%", "100.0%"]);
});

test("a change has a sign unless it rounds to nothing", () => {
  expect([10.04, -0.26, -0.04].map(formatPoints)).toEqual(["+10.0", "−0.3", "0.0"]);
});

test("times are as exact as their step, and name a second day only if there is one", () => {
  const time = new Date(2026, 0, 31, 23, 59, 7, 20).getTime();
  expect([1, 1000, 60_000].map((step) => formatClock(time, step))).toEqual(["23:59:07.020", "23:59:07", "23:59"]);
  expect(formatRange(time, time + 20_000)).toBe("Jan 31, 23:59:07 – 23:59:27");
  expect(formatRange(time, time + 60_000)).toBe("Jan 31, 23:59:07 – Feb 1, 00:00:07");
});

test("recent periods read as words", () => {
  const periods = ["now-15m", "now-1h", "now-24h", "now-168h"].map((from) => describeRange(from, ""));
  expect(periods).toEqual(["Last 15 minutes", "Last hour", "Last 24 hours", "Last 7 days"]);
});

test("a message becomes a sentence, but a name keeps its case", () => {
  expect(["no such pod", "k8s.pod.name is unknown.", ""].map(sentence)).toEqual([
    "No such pod.",
    "k8s.pod.name is unknown.",
    "",
  ]);
});
