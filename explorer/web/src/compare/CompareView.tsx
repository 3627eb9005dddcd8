import { GitCompareArrows, SearchX } from "lucide-react";
import { useApi } from "../api/queries";
import type { DiffQuery, DiffTreeReply } from "../api/types";
import { FlamePane } from "../flame/FlamePane";
import { pixelShare } from "../flame/resolution";
import { useZoomFallback } from "../flame/useZoomFallback";
import { useRowLimit } from "../functions/TableEnd";
import { useProfileQuery } from "../state/context";
import { baseOf, selectionOf } from "../state/state";
import { update, useExplorer } from "../state/store";
import { Await } from "../ui/Await";
import { useSettled } from "../ui/hooks";
import { Notice } from "../ui/Notice";
import { DiffTable } from "./DiffTable";

const emptySide = (reply: DiffTreeReply) =>
  reply.base.total === 0 ? "baseline" : reply.total === 0 ? "comparison" : undefined;

export function CompareView() {
  const state = useExplorer();
  const search = useSettled(state.search);
  const query = { ...useProfileQuery(), base: selectionOf(state, baseOf(state)) };
  const same = JSON.stringify(query.base) === JSON.stringify(query.selection);
  const request = { ...query, path: state.zoom, search, minShare: pixelShare() };
  const tree = useZoomFallback(useApi("diff/tree", request, { enabled: !same }));
  if (same) {
    const detail =
      "Both sides are the same so far. Above, give one of them another source or a filter, or drag over its chart.";
    return <Notice icon={GitCompareArrows} title="Choose what to compare" detail={detail} />;
  }
  return (
    <Await remote={tree}>
      {(reply) => {
        const empty = emptySide(reply);
        if (empty)
          return (
            <Notice
              icon={SearchX}
              title={`The ${empty} has no samples`}
              detail="Widen its time range, or remove a filter."
            />
          );
        return (
          <div className="split">
            {state.layout !== "graph" && <Changes query={query} search={search} />}
            {state.layout !== "table" && <FlamePane reply={reply} settings={state} onChange={update} />}
          </div>
        );
      }}
    </Await>
  );
}

function Changes({ query, search }: { query: DiffQuery; search: string }) {
  const { sort: wanted, order, selected } = useExplorer();
  const sort = wanted === "samples" ? "self" : wanted;
  const [limit, showMore] = useRowLimit();
  const functions = useApi("diff/functions", { ...query, search, limit, sort, ascending: order === "ascending" });
  return (
    <section className="pane table-pane">
      <Await remote={functions}>
        {(reply) => <DiffTable reply={reply} sorting={{ sort, order }} selected={selected} onMore={showMore} />}
      </Await>
    </section>
  );
}
