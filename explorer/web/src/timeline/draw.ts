import type { FrameSymbol, TimelineReply } from "../api/types";
import type { Range } from "../chart/steps";
import { isFunction, matchesSearch } from "../flame/callNode";
import { type ColourBy, frameColour, INK, threadColour } from "../flame/colours";
import { FADED, paintedWidth } from "../flame/draw";
import type { Theme } from "../state/theme";
import { drawLabel } from "../ui/canvas";
import type { Size } from "../ui/hooks";
import { gapLabel, LANE_HEADING, LANE_ROW, type PlacedLane } from "./lanes";

export interface TimelineScene {
  reply: TimelineReply;
  lanes: PlacedLane[];
  /** May differ from the reply's, which is then stretched until a sharper one arrives. */
  window: Range;
  gridTimes: number[];
  size: Size;
  scroll: number;
  search: string;
  colour: ColourBy;
  theme: Theme;
}

const NARROWEST_GAP_LABEL = 125;
const ARROW_HEAD = 7;

export function drawTimeline(context: CanvasRenderingContext2D, scene: TimelineScene): void {
  const { reply, window, size, search, theme } = scene;
  const ink = INK[theme];
  const xOf = (offset: number) => ((reply.start - window[0] + offset) / (window[1] - window[0])) * size.width;
  function place(start = 0, end = 0): [x: number, width: number] {
    const x = Math.max(xOf(start), 0);
    return [x, Math.min(xOf(end), size.width) - x];
  }
  const fillOf = (symbol: FrameSymbol) =>
    isFunction(symbol) ? frameColour(symbol, scene.colour, theme) : threadColour(symbol.name, theme);
  const styles = reply.symbols.map((symbol) => {
    const matched = search !== "" && matchesSearch(symbol, search);
    return {
      name: symbol.name,
      fill: matched ? ink.match : fillOf(symbol),
      alpha: search === "" || matched ? 1 : FADED,
    };
  });

  context.fillStyle = ink.line;
  for (const time of scene.gridTimes) context.fillRect(Math.round(xOf(time - reply.start)), 0, 1, size.height);

  for (const { lane, top, rows, height } of scene.lanes) {
    const laneTop = top - scene.scroll + LANE_HEADING;
    if (laneTop + height < 0 || laneTop > size.height) continue;
    context.globalAlpha = 1;
    for (const gap of lane.gaps) {
      const [x, width] = place(gap.start, gap.end);
      if (width <= 0) continue;
      context.fillStyle = gap.filtered ? ink.filtered : ink.band;
      context.fillRect(x, laneTop, width, LANE_ROW - 1);
      context.fillStyle = gap.filtered ? ink.warning : ink.faint;
      if (width > NARROWEST_GAP_LABEL)
        drawLabel(context, gapLabel(reply, gap.filtered), x, laneTop + LANE_ROW / 2, width);
    }
    const { boxes } = lane;
    boxes.depth.forEach((depth, i) => {
      const y = laneTop + depth * LANE_ROW;
      const style = styles[boxes.symbol[i] ?? -1];
      if (!style || depth >= rows || y + LANE_ROW < 0 || y > size.height) return;
      const [x, width] = place(boxes.start[i], boxes.end[i]);
      if (width <= 0) return;
      context.globalAlpha = style.alpha;
      context.fillStyle = style.fill;
      context.fillRect(x, y, Math.max(paintedWidth(width), 1), LANE_ROW - 1);
      context.fillStyle = ink.text;
      drawLabel(context, style.name, x, y + LANE_ROW / 2, width);
    });
  }
  context.globalAlpha = 1;

  context.strokeStyle = context.fillStyle = ink.text;
  for (const { time, from, to } of reply.wakes ?? []) {
    const [waker, waiter] = [scene.lanes[from], scene.lanes[to]];
    if (waker && waiter)
      drawArrow(context, xOf(time), rowMiddle(waker) - scene.scroll, rowMiddle(waiter) - scene.scroll);
  }
}

const rowMiddle = ({ top }: PlacedLane) => top + LANE_HEADING + LANE_ROW / 2;

function drawArrow(context: CanvasRenderingContext2D, x: number, from: number, to: number): void {
  const back = Math.sign(from - to) * ARROW_HEAD;
  context.beginPath();
  context.moveTo(x, from);
  context.lineTo(x, to);
  context.stroke();
  context.beginPath();
  context.arc(x, from, 2, 0, 2 * Math.PI);
  context.moveTo(x, to);
  context.lineTo(x - ARROW_HEAD / 2, to + back);
  context.lineTo(x + ARROW_HEAD / 2, to + back);
  context.fill();
}
