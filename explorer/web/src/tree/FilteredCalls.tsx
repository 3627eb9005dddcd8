import { useApi } from "../api/queries";
import type { FrameQuery } from "../api/types";
import { shareOf } from "../format/units";
import { FunctionName } from "../functions/FunctionName";
import { ErrorLine } from "../ui/Notice";
import { Indent, Twisty } from "../ui/Outline";
import { ShareCell } from "../ui/ShareCell";

interface Props {
  request: FrameQuery;
  depth: number;
  /** What shares refer to. */
  whole: number;
}

/** Rows for the frames that a filter hides below one call. */
export function FilteredCalls({ request, depth, whole }: Props) {
  const { reply, error } = useApi("frame", request);
  if (error || !reply) {
    return (
      <tr className="filtered">
        <td>{error ? <ErrorLine error={error} /> : "Loading"}</td>
      </tr>
    );
  }
  return reply.filteredCalls.flatMap(({ frames, total }, run) =>
    frames.map((symbol, step) => (
      <tr key={`${run} ${step}`} className="filtered" tabIndex={-1} aria-level={depth + step + 1}>
        {step === 0 ? <ShareCell value={total} share={shareOf(total, whole)} unit={reply.unit} /> : <td />}
        <td>
          <Indent depth={depth + step}>
            <Twisty />
            <FunctionName symbol={symbol} />
          </Indent>
        </td>
      </tr>
    )),
  );
}
