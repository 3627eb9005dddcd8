// The parts of a table whose rows open and close.
import { ChevronRight } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";

const INDENT = 10;

export function Indent({ depth, children }: { depth: number; children: ReactNode }) {
  return (
    <div className="indent" style={{ paddingLeft: depth * INDENT }}>
      {children}
    </div>
  );
}

/** With no `open`, only the space that it would take. */
export function Twisty({ open, onChange }: { open?: boolean; onChange?: (open: boolean) => void }) {
  if (open === undefined) return <span className="twisty" />;
  return (
    <button
      type="button"
      className={`twisty ${open ? "open" : ""}`}
      tabIndex={-1}
      aria-label={open ? "Collapse" : "Expand"}
      onClick={(event) => {
        event.stopPropagation();
        onChange?.(!open);
      }}
    >
      <ChevronRight aria-hidden />
    </button>
  );
}

function parentRow(row: HTMLTableRowElement): HTMLTableRowElement | undefined {
  const above = [...(row.parentElement as HTMLTableSectionElement).rows].slice(0, row.sectionRowIndex);
  return above.findLast((each) => Number(each.ariaLevel) < Number(row.ariaLevel));
}

/** Right opens a row and then enters it. Left closes it and then goes to its parent. */
export function openOrClose(
  event: KeyboardEvent<HTMLTableRowElement>,
  open: boolean | undefined,
  setOpen: (open: boolean) => void,
): void {
  const row = event.currentTarget;
  if (event.key === "ArrowRight") {
    if (open === false) setOpen(true);
    else if (open && row.nextElementSibling instanceof HTMLElement) row.nextElementSibling.focus();
  } else if (event.key === "ArrowLeft") {
    if (open) setOpen(false);
    else parentRow(row)?.focus();
  } else return;
  event.preventDefault();
}
