import type { Change, DiffFunctionsReply } from "../api/types";
import { formatPoints, formatShare } from "../format/units";
import { FunctionRows } from "../functions/FunctionRows";
import { TableEnd } from "../functions/TableEnd";
import { selectFunction, update } from "../state/store";
import { SortHeader, type Sorting } from "../ui/SortHeader";

interface Props {
  reply: DiffFunctionsReply;
  sorting: Sorting;
  selected: string;
  onMore: () => void;
}

export function DiffTable({ reply: { functions, count }, sorting, selected, onMore }: Props) {
  const header = { sorting, onSort: update };
  return (
    <div className="scroller">
      <table className="data long changes" role="grid" aria-label="Changes">
        <thead>
          <tr>
            <SortHeader column="name" label="Function" {...header} />
            <SortHeader column="self" label="Self, change in points" {...header} />
            <SortHeader column="total" label="Total, change in points" {...header} />
          </tr>
        </thead>
        <FunctionRows rows={functions} selected={selected} cellsOf={cellsOf} onSelect={selectFunction} />
      </table>
      <TableEnd shown={functions.length} count={count} onMore={onMore} />
    </div>
  );
}

const cellsOf = (row: DiffFunctionsReply["functions"][number]) => (
  <>
    <td className="clip" title={row.name}>
      <span className="function-name">{row.name}</span> <span className="hint">{row.group}</span>
    </td>
    <ChangeCell change={row.self} />
    <ChangeCell change={row.total} />
  </>
);

function ChangeCell({ change: { baseShare, newShare, points, significant } }: { change: Change }) {
  const direction = points > 0 ? "grew" : "fell";
  return (
    <td className="number" title={significant ? "More than sampling noise explains" : "Within sampling noise"}>
      <span className="hint">
        {formatShare(baseShare)} → {formatShare(newShare)}
      </span>{" "}
      <span className={`points ${significant ? direction : ""}`}>{formatPoints(points)}</span>
    </td>
  );
}
