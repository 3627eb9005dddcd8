import type { SeriesReply } from "../api/types";
import { clamp } from "../ui/options";

export type Range = [start: number, end: number];

export const stepCount = (reply: SeriesReply) => reply.series[0]?.values.length ?? 0;

export const stepAt = (reply: SeriesReply, time: number) =>
  clamp(Math.floor((time - reply.start) / reply.step), 0, stepCount(reply) - 1);

/** The time that two steps and all between them cover. */
export function rangeOfSteps({ start, step }: SeriesReply, one: number, other = one): Range {
  return [start + Math.min(one, other) * step, start + (Math.max(one, other) + 1) * step];
}

/** The upper edge of each series, when each lies on those before it. */
export function stacked(reply: SeriesReply): number[][] {
  let edge: number[] = [];
  return reply.series.map(({ values }) => (edge = values.map((value, step) => value + (edge[step] ?? 0))));
}

/** For uPlot, the topmost series first, so that lower ones cover it. One more point closes the last step. */
export function plotData(reply: SeriesReply): [number[], ...number[][]] {
  const times = Array.from(
    { length: stepCount(reply) + 1 },
    (_, index) => Math.round(reply.start) + index * reply.step,
  );
  return [
    times,
    ...stacked(reply)
      .reverse()
      .map((edge) => [...edge, edge.at(-1) ?? 0]),
  ];
}

/** The series whose band holds a value in one step. Above them all there is none. */
export function seriesAt(reply: SeriesReply, step: number, value: number) {
  return reply.series[stacked(reply).findIndex((edge) => value <= (edge[step] ?? 0))];
}

export function seriesName({ name, group, other }: SeriesReply["series"][number]): string {
  const values = Object.values(group);
  if (other) return name;
  return values.length === 0 ? "All samples" : values.map((value) => value || "(none)").join(", ");
}
