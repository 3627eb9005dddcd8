import { Copy, Maximize2, X } from "lucide-react";
import { memo, useState } from "react";
import { hasReason } from "../api/error";
import { useApi } from "../api/queries";
import type { FrameReply } from "../api/types";
import { functionPattern, namedGroupConditions } from "../filters/condition";
import { amount, symbolFacts } from "../flame/FrameFacts";
import { formatCount, formatShare, plural, shareOf } from "../format/units";
import { useProfileQuery, useSummary } from "../state/context";
import { GRANULARITIES, including, type StackFilter } from "../state/state";
import { update, updateSide, useFields } from "../state/store";
import { describeThread } from "../threads/describe";
import { CallTree } from "../tree/CallTree";
import { Await } from "../ui/Await";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { useShortcuts } from "../ui/hooks";
import { Note } from "../ui/Notice";
import { Segmented } from "../ui/Segmented";
import { Facts } from "../ui/Tooltip";
import { SourceLines } from "./SourceLines";
import { Wakers } from "./Wakers";

/** A row of the table that is no frame of any stack. */
const IDLE_WAITS = "[idle waits]";

const PANES = [
  { value: "calls", label: "Calls" },
  { value: "source", label: "Source" },
  { value: "wakers", label: "Woken by" },
] as const;

/** The keyboard goes back to where the function was chosen, or it would start again at the top of the page. */
function close() {
  const inView = (selector: string) => document.querySelector<HTMLElement>(`.view ${selector}:not(.details *)`);
  if (document.activeElement?.closest(".details"))
    (inView("tr[aria-selected=true]") ?? inView("[tabindex='0']"))?.focus();
  update({ selected: "" });
}

const goToBackTraces = () => document.querySelector<HTMLElement>(".details tbody tr")?.focus();

/** The selected function: where it is, who ran it, who calls it, and what it calls. */
export const FunctionDetails = memo(function FunctionDetails({ name }: { name: string }) {
  const { selection, groupBy = [] } = useProfileQuery();
  const { side, charge, selectedGroup, pane: chosen } = useFields("side", "charge", "selectedGroup", "pane");
  const hasWakers = useSummary().types.some((type) => type.name === "wakers");
  const panes = PANES.filter(({ value }) => value !== "wakers" || hasWakers);
  const pane = chosen === "wakers" && !hasWakers ? "calls" : chosen;
  const [tall, setTall] = useState(false);
  const attributes = groupBy.filter((key) => !GRANULARITIES.includes(key));
  const where = including(side.where, ...namedGroupConditions(selectedGroup, attributes));
  const query = { selection: { ...selection, where }, groupBy };
  const frame = useApi("frame", { ...query, name, charge });
  const isFunctionName =
    name !== IDLE_WAITS && !groupBy.some((key) => key !== "function" && GRANULARITIES.includes(key));
  useShortcuts({ Escape: close, b: goToBackTraces });
  // It stays selected, and so comes back when the filter goes.
  if (hasReason(frame.error, "NoSuchPath")) return null;

  function filterBy(key: StackFilter) {
    const filtered = { ...side, [key]: including(side[key], functionPattern(name)) };
    update({ side: filtered, zoom: [], selected: key === "keepStack" ? name : "" });
  }

  return (
    <section className={`details ${tall ? "tall" : ""}`} aria-label="Selected function">
      <header className="pane-head">
        <h2 className="clip grow" title={name}>
          {name} <span className="muted">{selectedGroup}</span>
        </h2>
        {isFunctionName && (
          <>
            <Segmented label="Details" value={pane} options={panes} onChange={(value) => update({ pane: value })} />
            <Button kind="quiet" onClick={() => filterBy("keepStack")}>
              Keep its stacks
            </Button>
            <Button kind="quiet" onClick={() => filterBy("dropStack")}>
              Drop its stacks
            </Button>
            <Button kind="quiet" onClick={() => filterBy("dropFrame")}>
              Hide frame
            </Button>
          </>
        )}
        <CopyButton kind="quiet" icon={Copy} label="Copy name" text={() => name} />
        <Button
          kind="quiet"
          icon={Maximize2}
          label="Enlarge details"
          aria-pressed={tall}
          onClick={() => setTall(!tall)}
        />
        <Button kind="quiet" icon={X} label="Close details" onClick={close} />
      </header>
      <Await remote={frame}>
        {(reply) => (
          <div className="details-body">
            <About reply={reply} onNarrow={(where) => updateSide({ where: including(side.where, ...where) })} />
            {name === IDLE_WAITS ? (
              <Note>The waits of idle runtimes, pools and pollers. The expected-waits presets drop them.</Note>
            ) : isFunctionName && pane === "source" ? (
              <SourceLines request={{ selection: query.selection, name }} />
            ) : isFunctionName && pane === "wakers" ? (
              <Wakers request={{ selection: query.selection, name }} />
            ) : (
              <>
                <CallTree label="Back traces" request={{ ...query, focus: name, bottomUp: true }} compact />
                <CallTree label="Merged callees" request={{ ...query, focus: name }} compact />
              </>
            )}
          </div>
        )}
      </Await>
    </section>
  );
});

function About({ reply, onNarrow }: { reply: FrameReply; onNarrow: (where: string[]) => void }) {
  const { function: row, threads, threadCount, total, unit } = reply;
  const facts = {
    Total: amount(row.total, total, unit),
    Self: amount(row.self, total, unit),
    "Held by": `${plural(reply.stacks, "stack")}, ${plural(row.samples, "sample")}`,
    ...symbolFacts(row),
  };
  return (
    <div className="about">
      <Facts facts={facts} />
      {threadCount > 0 && <h3>Run by {plural(threadCount, "thread")}</h3>}
      <ul aria-label="Threads that ran it">
        {threads.map((thread) => (
          <li key={thread.where.join()}>
            <button type="button" title="Show only this thread" onClick={() => onNarrow(thread.where)}>
              <span className="clip grow">
                {thread.name} <span className="hint">{describeThread(thread)}</span>
              </span>
              {formatShare(shareOf(thread.total, row.total))}
            </button>
          </li>
        ))}
      </ul>
      {threadCount > threads.length && <p className="muted">and {formatCount(threadCount - threads.length)} more</p>}
    </div>
  );
}
