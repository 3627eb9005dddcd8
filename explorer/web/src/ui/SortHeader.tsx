import { ArrowDown, ArrowUp } from "lucide-react";
import type { Choices } from "../state/state";

export type Sorting = Pick<Choices, "sort" | "order">;

interface Props {
  column: Sorting["sort"];
  label: string;
  title?: string;
  sorting: Sorting;
  onSort: (sorting: Sorting) => void;
}

export function SortHeader({ column, label, title, sorting: { sort, order }, onSort }: Props) {
  const active = sort === column;
  const ascends = active ? order === "descending" : column === "name";
  const Arrow = order === "ascending" ? ArrowUp : ArrowDown;
  return (
    <th className={column === "name" ? "" : "number"} aria-sort={active ? order : undefined} title={title}>
      <button type="button" onClick={() => onSort({ sort: column, order: ascends ? "ascending" : "descending" })}>
        {label}
        {active && <Arrow aria-hidden />}
      </button>
    </th>
  );
}
