// The keyboard's way through the flame chart's boxes and gaps.
import { LANE_HEADING, LANE_ROW, type PlacedLane, type Stretch, stretchAt } from "./lanes";

export type Step = "earlier" | "later" | "up" | "down";

const rowTop = ({ top }: PlacedLane, row: number) => top + LANE_HEADING + row * LANE_ROW;

/** A row's boxes, and in a lane's first row its gaps too, by their starts. */
function stretchesIn(placed: PlacedLane, row: number): Stretch[] {
  const { boxes, gaps } = placed.lane;
  const top = rowTop(placed, row);
  const inRow = boxes.depth.flatMap((depth, i) =>
    depth === row ? [{ start: boxes.start[i] ?? 0, end: boxes.end[i] ?? 0, top, symbol: boxes.symbol[i] }] : [],
  );
  return [...inRow, ...(row === 0 ? gaps.map((gap) => ({ ...gap, top })) : [])].sort((a, b) => a.start - b.start);
}

/** With no stretch to start from, the first of the first lane. Nothing at an edge. */
export function stepFrom(lanes: PlacedLane[], from: Stretch | undefined, step: Step): Stretch | undefined {
  const rows = lanes.flatMap((placed) => Array.from({ length: placed.rows }, (_, row) => ({ placed, row })));
  const index = rows.findIndex(({ placed, row }) => rowTop(placed, row) === from?.top);
  const current = rows[index];
  if (!from || !current) return lanes[0] && stretchesIn(lanes[0], 0)[0];
  if (step === "later") return stretchesIn(current.placed, current.row).find(({ start }) => start > from.start);
  if (step === "earlier") return stretchesIn(current.placed, current.row).findLast(({ start }) => start < from.start);
  for (const { placed, row } of step === "down" ? rows.slice(index + 1) : rows.slice(0, index).reverse()) {
    const found = stretchAt(lanes, rowTop(placed, row), (from.start + from.end) / 2);
    if (found && found.top !== from.top) return found;
  }
  return undefined;
}
