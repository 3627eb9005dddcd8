import { ZoomOut } from "lucide-react";
import { useMemo } from "react";
import type { DiffTreeReply, TreeReply } from "../api/types";
import { formatValue, plural } from "../format/units";
import { isOffCpu } from "../format/words";
import type { View } from "../state/state";
import { type Theme, useTheme } from "../state/theme";
import { Button } from "../ui/Button";
import { Matched } from "../ui/Matched";
import { Note } from "../ui/Notice";
import { buildTree, isFunction, matchedTotal, pathOf } from "./callNode";
import { changeColour, legendOf, type Swatch } from "./colours";
import { FlameGraph } from "./FlameGraph";
import { Legend } from "./Legend";

export type FlameSettings = Pick<View, "zoom" | "search" | "selected" | "root" | "colour">;

interface Props {
  reply: TreeReply | DiffTreeReply;
  settings: FlameSettings;
  /** The reply holds the whole tree and no server was asked, so the matched share is worked out here. */
  offline?: boolean;
  /** Offered on an off-CPU graph that shows the kernel, where every wait ends in the scheduler. */
  onHideKernel?: () => void;
  onChange: (change: Partial<FlameSettings>) => void;
}

const changeLegend = (theme: Theme): Swatch[] => [
  { label: "Share fell", colour: changeColour(-10, theme) },
  { label: "Same", colour: changeColour(0, theme) },
  { label: "Share grew", colour: changeColour(10, theme) },
];

/** A flame graph, under a line with its total, its matches and its colours. */
export function FlamePane({ reply, settings, offline, onHideKernel, onChange }: Props) {
  const { zoom, search, selected, root, colour } = settings;
  const theme = useTheme();
  const top = useMemo(() => buildTree(reply), [reply]);
  const swatches = useMemo(
    () => ("base" in reply ? changeLegend(theme) : legendOf(reply.symbols, colour, theme)),
    [reply, colour, theme],
  );
  const matched = useMemo(
    () => (offline && top ? matchedTotal(top, search) : reply.matched),
    [offline, top, search, reply.matched],
  );
  return (
    <section className="pane flame-pane">
      <header className="pane-head">
        {"base" in reply && (
          <span className="muted">
            {formatValue(reply.base.total, reply.unit)} in {plural(reply.base.samples, "sample")} →
          </span>
        )}
        <span data-testid="total">
          <strong>{formatValue(reply.total, reply.unit)}</strong> in {plural(reply.samples, "sample")}
        </span>
        {search !== "" && <Matched matched={matched} total={reply.total} />}
        {zoom.length > 0 && (
          <Button kind="quiet" icon={ZoomOut} onClick={() => onChange({ zoom: [] })}>
            Reset zoom
          </Button>
        )}
        <Legend swatches={swatches} />
      </header>
      {isOffCpu(reply.type) && (
        <Note>
          The total sums the waits of all threads, so it can exceed the time on the clock.{" "}
          {onHideKernel && reply.symbols.some((symbol) => symbol.class === "kernel") && (
            <button type="button" onClick={onHideKernel}>
              Hide kernel frames
            </button>
          )}
        </Note>
      )}
      {top && (
        <FlameGraph
          top={top}
          totals={reply}
          {...{ zoom, search, selected, root, colour }}
          onPick={(node) => onChange({ zoom: pathOf(node), selected: isFunction(node.symbol) ? node.symbol.name : "" })}
        />
      )}
    </section>
  );
}
