// The stretch of time that the flame chart has in view, in milliseconds since the epoch.
import type { Range } from "../chart/steps";
import { clamp } from "../ui/options";

const SHORTEST_MS = 0.5;

function placed(start: number, length: number, [first, last]: Range): Range {
  const fitted = Math.min(Math.max(length, SHORTEST_MS), last - first);
  const from = clamp(start, first, last - fitted);
  return [from, from + fitted];
}

export const within = ([start, end]: Range, whole: Range) => placed(start, end - start, whole);

/** Keeps the time at `pivot`, from 0 at the left edge to 1 at the right, in its place. */
export function zoomed([start, end]: Range, factor: number, pivot: number, whole: Range): Range {
  const length = Math.max((end - start) / factor, SHORTEST_MS);
  return placed(start + pivot * (end - start - length), length, whole);
}

export function panned([start, end]: Range, widths: number, whole: Range): Range {
  return placed(start + widths * (end - start), end - start, whole);
}

export const formatWindow = (range: Range) => range.map((time) => time.toFixed(3)).join(",");

export function parseWindow(text: string): Range | undefined {
  const [start = NaN, end = NaN] = text.split(",").map(Number);
  return start < end && Number.isFinite(end - start) ? [start, end] : undefined;
}

const CLOCK_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];

/** Round times, at most `most` of them. */
export function ticks([start, end]: Range, most: number): { times: number[]; step: number } {
  const least = (end - start) / Math.max(most, 1);
  const step = CLOCK_STEPS.find((each) => each >= least) ?? Math.ceil(least / 36e5) * 36e5;
  const times = [];
  for (let time = Math.ceil(start / step) * step; time < end; time += step) times.push(time);
  return { times, step };
}
