import { PeriodPicker } from "../filters/PeriodPicker";
import { useInfo } from "../state/context";
import type { Side } from "../state/state";
import { hasService, SERVICE_PERIOD } from "./sources";

/** Files are read whole, so over them it only shows to undo a period that a link or a zoom has set. */
export function SidePeriod({ side, onChange }: { side: Side; onChange: (change: Partial<Side>) => void }) {
  const { since, until } = side;
  if (useInfo().mode === "files" && !since && !until) return null;
  const limits = hasService(side) ? { since: since || SERVICE_PERIOD } : { since, unlimited: "Whole profile" };
  return <PeriodPicker {...limits} until={until} onChange={(period) => onChange({ ...period, from: "", to: "" })} />;
}
