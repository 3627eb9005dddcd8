import { ZoomIn, ZoomOut } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { useApi } from "../api/queries";
import type { TimelineMatch, TimelineQuery, TimelineReply } from "../api/types";
import type { Range } from "../chart/steps";
import { attributeOptions } from "../filters/attributes";
import { formatLength, formatRange } from "../format/time";
import { formatCount } from "../format/units";
import { sentence } from "../format/words";
import { NoSamples } from "../profile/NoSamples";
import { useDrawnType, useProfileQuery, useSummary } from "../state/context";
import { update, useExplorer } from "../state/store";
import { Await } from "../ui/Await";
import { Button } from "../ui/Button";
import { useSettled, useSize } from "../ui/hooks";
import { KeyPicker } from "../ui/KeyPicker";
import { Note } from "../ui/Notice";
import { Segmented } from "../ui/Segmented";
import { laneKeysInWords } from "./lanes";
import { Timeline } from "./Timeline";
import { formatWindow, parseWindow, within, zoomed } from "./window";

const LANES_A_PAGE = 32;
const SETTLE_MS = 120;
const DETAILS = [
  { value: "lanes", label: "Fit lanes" },
  { value: "stacks", label: "Whole stacks" },
] as const;

export function TimelineControls() {
  const laneBy = useExplorer((state) => state.laneBy);
  const summary = useSummary();
  const type = useDrawnType() || summary.type;
  return (
    <KeyPicker
      label="Samples group by"
      fallback={laneKeysInWords(type)}
      options={attributeOptions(summary.attributes)}
      value={laneBy}
      onChange={(keys) => update({ laneBy: keys })}
    />
  );
}

export function TimelineView() {
  const pane = useRef<HTMLElement>(null);
  const { width } = useSize(pane);
  const laneBy = useExplorer((state) => state.laneBy);
  const query = { selection: useProfileQuery().selection, laneBy: laneBy.length > 0 ? laneBy : undefined, width };
  const search = useSettled(useExplorer((state) => state.search));
  // The whole selection gives the limits of zooming and panning.
  const overview = useApi(
    "timeline",
    { ...query, offset: 0, limit: LANES_A_PAGE, ...(search && { search }) },
    { enabled: width > 0 },
  );
  const wayOut = laneBy.length > 0 && <Button onClick={() => update({ laneBy: [] })}>Use the default grouping</Button>;
  return (
    <section ref={pane} className="pane">
      <Await remote={overview} wayOut={wayOut}>
        {(reply) =>
          reply.laneCount === 0 ? <NoSamples /> : <Navigator key={reply.laneBy.join()} query={query} overview={reply} />
        }
      </Await>
    </section>
  );
}

/** The window follows the hand at once. The address, and so the server, follow when it comes to rest. */
function useWindow(whole: Range): [shown: Range, settled: Range | undefined, move: (window: Range) => void] {
  const text = useExplorer((state) => state.window);
  const [moving, setMoving] = useState<Range>();
  const settled = useMemo(() => {
    const range = parseWindow(text);
    return range && within(range, whole);
  }, [text, whole]);
  useEffect(() => {
    if (!moving) return;
    const timer = setTimeout(() => {
      update({ window: formatWindow(moving) === formatWindow(whole) ? "" : formatWindow(moving) }, "replace");
      setMoving((latest) => (latest === moving ? undefined : latest));
    }, SETTLE_MS);
    return () => clearTimeout(timer);
  }, [moving, whole]);
  return [moving ?? settled ?? whole, settled, setMoving];
}

function Navigator({ query, overview }: { query: TimelineQuery; overview: TimelineReply }) {
  const { start, end, laneCount, matches = [], matchCount } = overview;
  const whole = useMemo((): Range => [start, end], [start, end]);
  const [window, settled, move] = useWindow(whole);
  const [page, setPage] = useState(0);
  const detail = useExplorer((state) => state.detail);
  const offset = page * LANES_A_PAGE < laneCount ? page * LANES_A_PAGE : 0;
  const timeline = useApi("timeline", {
    ...query,
    start: settled?.[0],
    end: settled?.[1],
    offset,
    limit: LANES_A_PAGE,
  });
  const [visited, setVisited] = useState<TimelineMatch>();
  const index = visited ? matches.indexOf(visited) : -1;

  function visitNext() {
    const match = matches[(index + 1) % matches.length];
    if (!match) return;
    const margin = match.end - match.start;
    setVisited(match);
    setPage(Math.floor(match.lane / LANES_A_PAGE));
    move(within([match.start - margin, match.end + margin], whole));
  }

  return (
    <>
      <header className="pane-head">
        <span data-testid="window">
          <strong>{formatLength(window[1] - window[0])}</strong> <span className="muted">{formatRange(...window)}</span>
        </span>
        <Button kind="quiet" icon={ZoomIn} label="Zoom in" onClick={() => move(zoomed(window, 2, 0.5, whole))} />
        <Button kind="quiet" icon={ZoomOut} label="Zoom out" onClick={() => move(zoomed(window, 0.5, 0.5, whole))} />
        {settled && (
          <Button kind="quiet" onClick={() => move(whole)}>
            Reset zoom
          </Button>
        )}
        {matchCount !== undefined && (
          <mark role="status">
            {matchCount === 0 ? "No match" : `${index < 0 ? "" : `${index + 1} of `}${formatCount(matchCount)} matched`}
          </mark>
        )}
        {matches.length > 0 && <Button onClick={visitNext}>Next match</Button>}
        <span className="hint clip grow end">Drag to pan. Ctrl and the wheel, or a double click, zoom.</span>
        {laneCount > LANES_A_PAGE && (
          <>
            <span>
              Lanes {offset + 1}–{Math.min(offset + LANES_A_PAGE, laneCount)} of {formatCount(laneCount)}
            </span>
            <Button disabled={offset === 0} onClick={() => setPage(page - 1)}>
              Previous
            </Button>
            <Button disabled={offset + LANES_A_PAGE >= laneCount} onClick={() => setPage(offset / LANES_A_PAGE + 1)}>
              Next
            </Button>
          </>
        )}
        <Segmented label="Detail" value={detail} options={DETAILS} onChange={(value) => update({ detail: value })} />
      </header>
      {overview.note && <Note>{sentence(overview.note)}</Note>}
      {overview.wakes?.[0] && <Note>An arrow leads from a thread to the one whose wait it ended.</Note>}
      {overview.filtered && <Note>A filter may be hiding samples. Gaps that it made are shown in amber.</Note>}
      <Await remote={{ ...timeline, reply: timeline.reply ?? overview }}>
        {(reply) => (
          <Timeline
            key={detail}
            reply={reply}
            whole={whole}
            window={window}
            stacks={detail === "stacks"}
            sought={visited && index >= 0 ? { lane: visited.lane - offset, depth: visited.depth } : undefined}
            onWindow={move}
          />
        )}
      </Await>
    </>
  );
}
