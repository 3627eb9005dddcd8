import { formatShare, shareOf } from "../format/units";

/** How much of the profile a search has found. Nothing until the server has said. */
export function Matched({ matched, total }: { matched?: number; total: number }) {
  if (matched === undefined) return null;
  return <mark role="status">{matched === 0 ? "No match" : `${formatShare(shareOf(matched, total))} matched`}</mark>;
}
