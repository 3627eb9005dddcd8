import { type KeyboardEvent, type MouseEvent, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Choices } from "../state/state";
import { useTheme } from "../state/theme";
import { prepareCanvas } from "../ui/canvas";
import { hasModifier, useSize } from "../ui/hooks";
import { clamp } from "../ui/options";
import { type Point, Tooltip } from "../ui/Tooltip";
import { type CallNode, changeInPoints, descend, pathOf, type Totals } from "./callNode";
import { changeColour, frameColour } from "./colours";
import { drawFlames } from "./draw";
import { FrameFacts } from "./FrameFacts";
import { type Box, boxAt, boxOf, layOut, type Move, neighbour, ROW_HEIGHT, widestNamed } from "./layout";

interface Props extends Pick<Choices, "root" | "colour"> {
  top: CallNode;
  totals: Totals;
  zoom: string[];
  search: string;
  selected: string;
  /** Zoom to the node, and select it. */
  onPick: (node: CallNode) => void;
}

/** The frame under the mouse or the keyboard. A path finds it again when a finer reply replaces the tree. */
interface Cursor {
  path: string[];
  at: Point;
}

const ROWS_OF_CALLEES = 4;

const MOVES: Record<Choices["root"], Partial<Record<string, Move>>> = {
  top: { ArrowUp: "caller", ArrowDown: "callee", ArrowLeft: "left", ArrowRight: "right" },
  bottom: { ArrowUp: "callee", ArrowDown: "caller", ArrowLeft: "left", ArrowRight: "right" },
};

/** The canvas is only as large as the viewport, since a stack may be deeper than a canvas can be tall. */
export function FlameGraph({ top, totals, zoom, search, selected, root, colour, onPick }: Props) {
  const theme = useTheme();
  const viewport = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(viewport);
  const [scroll, setScroll] = useState(0);
  const [cursor, setCursor] = useState<Cursor>();

  const zoomed = useMemo(() => descend(top, zoom), [top, zoom]);
  const rows = useMemo(() => layOut(zoomed, size.width), [zoomed, size.width]);
  const height = Math.max(rows.length * ROW_HEIGHT, size.height);
  const rowTop = (depth: number) => (root === "top" ? depth * ROW_HEIGHT : height - (depth + 1) * ROW_HEIGHT);
  const current = cursor && boxOf(rows, descend(top, cursor.path));

  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    if (!context) return;
    drawFlames(context, {
      rows,
      topOf: (depth) =>
        root === "top" ? depth * ROW_HEIGHT - scroll : size.height - (depth + 1) * ROW_HEIGHT + scroll,
      height: size.height,
      zoomedDepth: zoomed.depth,
      search,
      selected,
      theme,
      colourOf: (node) =>
        totals.base ? changeColour(changeInPoints(node, totals), theme) : frameColour(node.symbol, colour, theme),
    });
  }, [rows, size, scroll, root, zoomed, search, selected, theme, colour, totals]);

  /** Scrolls no further than it must. `scroll` is the distance from the root's edge, whichever that is. */
  function reveal(depth: number, rowsAfter = 0): number {
    const nearest = (depth + 1 + rowsAfter) * ROW_HEIGHT - size.height;
    const wanted = clamp(Math.min(Math.max(scroll, nearest), depth * ROW_HEIGHT), 0, height - size.height);
    viewport.current?.scrollTo({ top: root === "top" ? wanted : -wanted });
    return root === "top" ? wanted : height - size.height - wanted;
  }

  // A function that was chosen in a table is brought into sight too.
  const revealChosen = useEffectEvent(() => {
    const chosen = zoomed.symbol.name === selected ? undefined : widestNamed(rows, selected);
    reveal((chosen?.node ?? zoomed).depth, ROWS_OF_CALLEES);
  });
  // The details take room from the graph when they open. Any other change of height leaves the user's scroll alone.
  const room = selected === "" ? Math.min(size.height, 1) : size.height;
  useLayoutEffect(() => revealChosen(), [zoomed.depth, selected, root, room]);

  function boxUnder({ nativeEvent: { offsetX, offsetY } }: MouseEvent): Box | undefined {
    const distance = scroll + (root === "top" ? offsetY : size.height - offsetY);
    return boxAt(rows, Math.floor(distance / ROW_HEIGHT), offsetX);
  }

  function moveTo(box: Box | undefined) {
    if (!box || !viewport.current) return;
    const { left, top: edge } = viewport.current.getBoundingClientRect();
    const y = edge + rowTop(box.node.depth) - reveal(box.node.depth) + ROW_HEIGHT / 2;
    setCursor({ path: pathOf(box.node), at: { x: left + box.x + Math.min(box.width / 2, 160), y } });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (hasModifier(event)) return;
    const move = MOVES[root][event.key];
    if (move) moveTo(current ? neighbour(rows, current, move) : boxOf(rows, zoomed));
    else if (event.key === "Enter" && current) onPick(current.node);
    else if (event.key === "Backspace" && zoomed.parent) onPick(zoomed.parent);
    else if (event.key === "Escape") onPick(top);
    else return;
    event.preventDefault();
  }

  return (
    <div
      ref={viewport}
      className={`viewport root-${root}`}
      role="application"
      aria-label="Flame graph"
      aria-description="Arrow keys move between frames. Enter zooms in, Backspace zooms out, and Escape shows all."
      tabIndex={0}
      onScroll={(event) => setScroll(Math.abs(event.currentTarget.scrollTop))}
      onKeyDown={onKeyDown}
      onBlur={() => setCursor(undefined)}
    >
      <div className="sheet" style={{ height }}>
        <canvas
          ref={canvas}
          style={{ ...size, cursor: current ? "pointer" : undefined }}
          onMouseMove={(event) => {
            const box = boxUnder(event);
            setCursor(box && { path: pathOf(box.node), at: { x: event.clientX, y: event.clientY } });
          }}
          onMouseLeave={() => setCursor(undefined)}
          onClick={(event) => {
            const box = boxUnder(event);
            if (box) onPick(box.node);
          }}
        />
        {current && (
          <div
            className="highlight"
            style={{ left: current.x, top: rowTop(current.node.depth), width: current.width, height: ROW_HEIGHT - 1 }}
          />
        )}
      </div>
      {cursor && current && (
        <Tooltip at={cursor.at}>
          <FrameFacts node={current.node} totals={totals} />
        </Tooltip>
      )}
    </div>
  );
}
