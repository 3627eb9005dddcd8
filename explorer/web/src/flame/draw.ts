import type { Theme } from "../state/theme";
import { drawLabel } from "../ui/canvas";
import { type CallNode, matchesSearch } from "./callNode";
import { INK } from "./colours";
import { type Box, ROW_HEIGHT, type Rows } from "./layout";

export interface FlameScene {
  rows: Rows;
  /** Where a depth's row begins on the canvas. */
  topOf: (depth: number) => number;
  height: number;
  zoomedDepth: number;
  search: string;
  selected: string;
  theme: Theme;
  colourOf: (node: CallNode) => string;
}

export const FADED = 0.4;
const ANCESTOR = 0.6;

/** Leaves a hairline between neighbours that are wide enough to spare it. */
export const paintedWidth = (width: number) => (width > 3 ? width - 1 : width);

interface Placed extends Box {
  y: number;
}

/** The boxes in sight, by opacity and then by colour. Parsing a colour costs more than filling a box. */
function sortByPaint(scene: FlameScene): Map<number, Map<string, Placed[]>> {
  const { rows, search, theme } = scene;
  const paints = new Map<number, Map<string, Placed[]>>();
  rows.forEach((row, depth) => {
    const y = scene.topOf(depth);
    if (y + ROW_HEIGHT < 0 || y > scene.height) return;
    const unsearched = depth < scene.zoomedDepth ? ANCESTOR : 1;
    for (const { node, x, width } of row) {
      const matched = search !== "" && matchesSearch(node.symbol, search);
      const opacity = search === "" ? unsearched : matched ? 1 : FADED;
      const colour = matched ? INK[theme].match : scene.colourOf(node);
      const colours = paints.get(opacity) ?? new Map<string, Placed[]>();
      const boxes = colours.get(colour) ?? [];
      boxes.push({ node, x, y, width });
      paints.set(opacity, colours.set(colour, boxes));
    }
  });
  return paints;
}

export function drawFlames(context: CanvasRenderingContext2D, scene: FlameScene): void {
  const ink = INK[scene.theme];
  context.strokeStyle = ink.text;
  context.lineWidth = 1.5;
  for (const [opacity, colours] of sortByPaint(scene)) {
    context.globalAlpha = opacity;
    for (const [colour, boxes] of colours) {
      context.fillStyle = colour;
      for (const { x, y, width } of boxes) context.fillRect(x, y, paintedWidth(width), ROW_HEIGHT - 1);
    }
    context.globalAlpha = Math.min(1, opacity + 0.25);
    context.fillStyle = ink.text;
    for (const { node, x, y, width } of [...colours.values()].flat()) {
      drawLabel(context, node.symbol.name, x, y + ROW_HEIGHT / 2, width);
      if (node.symbol.name === scene.selected)
        context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 2.5, 0.5), ROW_HEIGHT - 2.5);
    }
  }
  context.globalAlpha = 1;
}
