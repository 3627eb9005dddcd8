import { Check } from "lucide-react";
import type { Option } from "./options";
import { revealRow } from "./rowKeys";

interface Props {
  id: string;
  options: Option[];
  active: number;
  /** Shows a tick box on each option. */
  checked?: string[];
  onPick: (value: string) => void;
}

/** The list under a text field, which keeps the focus. Option i has the id `${id}-${i}`. */
export function OptionList({ id, options, active, checked, onPick }: Props) {
  return (
    <ul
      id={id}
      className="options"
      role="listbox"
      tabIndex={-1}
      aria-multiselectable={checked && true}
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map(({ value, hint }, index) => (
        <li
          key={value}
          id={`${id}-${index}`}
          ref={index === active ? revealRow : undefined}
          role="option"
          className={index === active ? "active" : undefined}
          aria-selected={checked ? checked.includes(value) : index === active}
          onClick={() => onPick(value)}
        >
          {checked && <span className="tick">{checked.includes(value) && <Check aria-hidden />}</span>}
          <span className="clip">{value}</span>
          <span className="hint">{hint}</span>
        </li>
      ))}
    </ul>
  );
}
