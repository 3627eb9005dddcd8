import type { Size } from "./hooks";

export const CANVAS_FONT = '11.5px "Inter Variable", system-ui, sans-serif';

/** A cleared canvas that is as sharp as the screen, to draw on in CSS pixels. */
export function prepareCanvas(canvas: HTMLCanvasElement | null, size: Size): CanvasRenderingContext2D | undefined {
  const context = canvas?.getContext("2d");
  if (!canvas || !context) return undefined;
  const [width, height] = [Math.round(size.width * devicePixelRatio), Math.round(size.height * devicePixelRatio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, size.width, size.height);
  context.font = CANVAS_FONT;
  context.textBaseline = "middle";
  return context;
}

/** As much of the text as fits, with an ellipsis if that is not all. */
export function fitText(text: string, room: number, widthOf: (character: string) => number): string {
  const ellipsis = widthOf("…");
  let used = 0;
  let kept = 0;
  for (const character of text) {
    used += widthOf(character);
    if (used > room) return kept < 2 ? "" : `${text.slice(0, kept)}…`;
    if (used + ellipsis <= room) kept += character.length;
  }
  return text;
}

// Measuring whole labels would take most of a frame's time, and the sum of their letters is close enough.
const characterWidths = new Map<string, number>();
const PADDING = 4;
const NARROWEST_LABEL = 24;

export function drawLabel(context: CanvasRenderingContext2D, text: string, x: number, middle: number, width: number) {
  if (width < NARROWEST_LABEL) return;
  const fitted = fitText(text, width - 2 * PADDING, (character) => {
    const known = characterWidths.get(character) ?? context.measureText(character).width;
    characterWidths.set(character, known);
    return known;
  });
  context.fillText(fitted, Math.round(x + PADDING), middle);
}
