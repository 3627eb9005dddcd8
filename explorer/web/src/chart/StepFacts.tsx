import type { SeriesReply } from "../api/types";
import { seriesColour } from "../flame/colours";
import { formatRange } from "../format/time";
import { formatValue, plural } from "../format/units";
import { useTheme } from "../state/theme";
import { rangeOfSteps, seriesName } from "./steps";

/** Each series' sum over some steps, or its level at the end of them. */
export function StepFacts({ reply, first, last }: { reply: SeriesReply; first: number; last: number }) {
  const theme = useTheme();
  const heap = reply.vitals?.heap;
  const [from, to] = [Math.min(first, last), Math.max(first, last)];
  const within = (values: number[]) => values.slice(from, to + 1).reduce((a, b) => a + b, 0);
  const sum = (values: number[]) => (reply.level ? (values[to] ?? 0) : within(values));
  return (
    <>
      <h3>{formatRange(...rangeOfSteps(reply, first, last))}</h3>
      {reply.series.map((series, index) => (
        <p key={series.name} className="row">
          <span className="swatch" style={{ background: seriesColour(index, theme) }} />
          <span className="clip grow">{seriesName(series)}</span>
          <strong>{formatValue(sum(series.values), reply.unit)}</strong>
        </p>
      ))}
      {heap && heap.capacity[to] !== 0 && (
        <p className="muted">
          Java heap {formatValue(heap.used[to] ?? 0, "bytes")} of {formatValue(heap.capacity[to] ?? 0, "bytes")},{" "}
          {plural(within(heap.collections), "collection")}
          {within(heap.paused) > 0 && `, paused ${formatValue(within(heap.paused), "nanoseconds")}`}
        </p>
      )}
    </>
  );
}
