import { ListFilter, Plus, X } from "lucide-react";
import { useState } from "react";
import { NO_FILTERS, type Side } from "../state/state";
import { Button } from "../ui/Button";
import { useShortcuts } from "../ui/hooks";
import { chipsOf } from "./chips";
import { FrameFilter } from "./FrameFilter";
import { ProfileFilter } from "./ProfileFilter";

interface Props {
  side: Side;
  onChange: (change: Partial<Side>) => void;
  /** Of two sides on a page, only one answers the keyboard's shortcuts. */
  shortcuts: boolean;
}

/** The two filter buttons, and a chip for each filter in force. */
export function Filters({ side, onChange, shortcuts }: Props) {
  const [open, setOpen] = useState<"samples" | "frames">();
  const chips = chipsOf(side);
  const dialog = { side, onChange, onClose: () => setOpen(undefined) };
  useShortcuts(shortcuts ? { F: () => setOpen("samples"), A: () => setOpen("frames") } : {});
  return (
    <div className="filters">
      <Button icon={ListFilter} title="Filter samples by attribute (Shift+F)" onClick={() => setOpen("samples")}>
        Filter
      </Button>
      <Button icon={Plus} title="Filter stacks and frames (Shift+A)" onClick={() => setOpen("frames")}>
        Add filter
      </Button>
      <ul aria-label="Filters">
        {chips.map(({ kind, text, removal }) => {
          const words = `${kind} ${text}`.trim();
          return (
            <li key={words} className="chip" title={words}>
              <span className="clip">
                <span className="chip-kind">{kind}</span> {text}
              </span>
              <button type="button" aria-label={`Remove ${words}`} onClick={() => onChange(removal)}>
                <X aria-hidden />
              </button>
            </li>
          );
        })}
      </ul>
      {chips.length > 1 && (
        <Button kind="quiet" onClick={() => onChange(NO_FILTERS)}>
          Clear all
        </Button>
      )}
      {open === "samples" && <ProfileFilter {...dialog} />}
      {open === "frames" && <FrameFilter {...dialog} />}
    </div>
  );
}
