import { TriangleAlert } from "lucide-react";
import type { Summary } from "../api/types";
import { plural } from "../format/units";
import { sentence } from "../format/words";
import { Popover } from "../ui/Popover";
import { Prose } from "../ui/Prose";

export function Warnings({ warnings }: Pick<Summary, "warnings">) {
  if (warnings.length === 0) return null;
  return (
    <Popover
      name="Quality warnings"
      button={{ icon: TriangleAlert, kind: "warning", children: plural(warnings.length, "warning") }}
    >
      {() => (
        <ul className="warnings">
          {warnings.map(({ message, remedy }) => (
            <li key={message}>
              <strong>{sentence(message)}</strong>
              <p className="muted">
                <Prose text={sentence(remedy)} />
              </p>
            </li>
          ))}
        </ul>
      )}
    </Popover>
  );
}
