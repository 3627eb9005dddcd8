import { useState } from "react";
import { formatCount, plural } from "../format/units";
import { Button } from "../ui/Button";

const FIRST_ROWS = 100;
const MOST_ROWS = 5000;

export function useRowLimit(): [limit: number, showMore: () => void] {
  const [limit, setLimit] = useState(FIRST_ROWS);
  return [limit, () => setLimit(Math.min(limit * 4, MOST_ROWS))];
}

export function TableEnd({ shown, count, onMore }: { shown: number; count: number; onMore: () => void }) {
  if (count === 0) return <p className="table-end">No function has that in its name.</p>;
  if (shown >= count) return null;
  return (
    <p className="table-end">
      {formatCount(shown)} of {plural(count, "function")}
      {shown < MOST_ROWS ? <Button onClick={onMore}>Show more</Button> : ". Search to find the others."}
    </p>
  );
}
