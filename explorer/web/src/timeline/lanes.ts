import type { Lane, TimelineReply } from "../api/types";
import { attributeName } from "../filters/attributes";
import { isWait } from "../format/words";

export const LANE_HEADING = 24;
export const LANE_ROW = 17;
const LANE_MARGIN = 8;

export interface PlacedLane {
  lane: Lane;
  top: number;
  /** The row of threads, and as many levels of stacks as are shown. */
  rows: number;
  height: number;
}

/** Lanes that are not open share the room, and keep at least the row of their threads. */
export function placeLanes(lanes: Lane[], room: number, isOpen: (lane: Lane) => boolean): PlacedLane[] {
  const fitting = Math.max(1, Math.floor((room / lanes.length - LANE_HEADING - LANE_MARGIN) / LANE_ROW));
  let top = 0;
  return lanes.map((lane) => {
    const all = lane.boxes.depth.reduce((most, depth) => Math.max(most, depth + 1), 1);
    const rows = isOpen(lane) ? all : Math.min(all, fitting);
    const height = LANE_HEADING + rows * LANE_ROW + LANE_MARGIN;
    top += height;
    return { lane, top: top - height, rows, height };
  });
}

export function laneTitle({ group, name }: Lane, keys: string[]): string {
  return keys.flatMap((key) => (group[key] ? [`${attributeName(key)} ${group[key]}`] : [])).join(" · ") || name;
}

/** A box or a gap. Its times are milliseconds after the reply's start. */
export interface Stretch {
  start: number;
  end: number;
  top: number;
  symbol?: number;
  filtered?: boolean;
}

export function stretchAt(lanes: PlacedLane[], y: number, time: number): Stretch | undefined {
  const placed = lanes.findLast((each) => each.top <= y);
  const row = placed ? Math.floor((y - placed.top - LANE_HEADING) / LANE_ROW) : -1;
  if (!placed || row < 0 || row >= placed.rows) return undefined;
  const { boxes, gaps } = placed.lane;
  const rowTop = (depth: number) => placed.top + LANE_HEADING + depth * LANE_ROW;
  const holds = (start = 0, end = 0) => start <= time && time < end;
  const index = boxes.depth.findIndex((depth, i) => depth === row && holds(boxes.start[i], boxes.end[i]));
  if (index >= 0)
    return {
      start: boxes.start[index] ?? 0,
      end: boxes.end[index] ?? 0,
      top: rowTop(row),
      symbol: boxes.symbol[index],
    };
  const gap = gaps.find(({ start, end }) => holds(start, end));
  return gap && { ...gap, top: rowTop(0) };
}

export function gapLabel(reply: TimelineReply, filtered?: boolean): string {
  if (filtered) return "hidden by a filter";
  return isWait(reply.type) ? "running or not captured" : reply.gapLabel;
}

/** The server's default grouping. */
export const laneKeysInWords = (type: string) => (isWait(type) ? "Node, Process, Thread" : "Node, CPU");
