import { useApi } from "../api/queries";
import type { Selection, Waker } from "../api/types";
import { formatValue } from "../format/units";
import { useSummary } from "../state/context";
import { NO_FILTERS } from "../state/state";
import { update, useExplorer } from "../state/store";
import { Await } from "../ui/Await";
import { Button } from "../ui/Button";
import { Note } from "../ui/Notice";

const who = ({ pod, process, threadName, threadId }: Waker) =>
  [pod, process, threadId && `${threadName} [${threadId}]`].filter(Boolean).join(" · ");

/** Who ended the waits under a function, each with the way to what it did meanwhile. */
export function Wakers({ request }: { request: { selection: Selection; name: string } }) {
  const wakers = useApi("wakers", request);
  const hasWaits = useSummary().types.some((type) => type.profileType === "off-cpu");

  // The filters that chose the waits would hide the waker.
  function showMeanwhile({ where }: Waker) {
    const { side } = useExplorer.getState();
    update({ side: { ...side, ...NO_FILTERS, where }, type: hasWaits ? "off-cpu" : "", zoom: [], selected: "" });
  }

  return (
    <Await remote={wakers}>
      {(reply) =>
        reply.wakers.length === 0 ? (
          <Note>No wait under this function ended during the capture.</Note>
        ) : (
          <div className="scroller wakers">
            <table className="data" aria-label="Woken by">
              <thead>
                <tr>
                  <th>Woken by</th>
                  <th>Who</th>
                  <th>Futex</th>
                  <th className="number">Waited</th>
                  <th aria-label="Next step" />
                </tr>
              </thead>
              <tbody>
                {reply.wakers.map((waker, index) => (
                  <tr key={index}>
                    <td className="clip">{waker.wokenBy}</td>
                    <td className="clip">{who(waker)}</td>
                    <td className="clip">{waker.futex}</td>
                    <td className="number">{formatValue(waker.total, reply.unit)}</td>
                    <td>
                      {waker.where.length > 0 && (
                        <Button kind="quiet" onClick={() => showMeanwhile(waker)}>
                          What it did
                        </Button>
                      )}
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        )
      }
    </Await>
  );
}
