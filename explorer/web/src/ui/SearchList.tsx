import { type KeyboardEvent, useId, useState } from "react";
import { OptionList } from "./OptionList";
import { movedIndex, type Option } from "./options";

interface Props {
  label: string;
  placeholder: string;
  optionsFor: (text: string) => Option[];
  checked?: string[];
  onPick: (value: string) => void;
  /** For keys other than the arrows. Returns whether it has used the key. */
  onKey: (event: KeyboardEvent<HTMLInputElement>, active?: string) => boolean;
}

/** A search field over a list that is always open. */
export function SearchList({ label, placeholder, optionsFor, checked, onPick, onKey }: Props) {
  const id = useId();
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const options = optionsFor(text);
  return (
    <>
      <input
        role="combobox"
        aria-label={label}
        aria-expanded
        aria-controls={id}
        aria-activedescendant={`${id}-${active}`}
        placeholder={placeholder}
        value={text}
        onChange={(event) => {
          setText(event.target.value);
          setActive(0);
        }}
        onKeyDown={(event) => {
          if (event.key === "ArrowDown" || event.key === "ArrowUp")
            setActive(movedIndex(event.key, active, options.length) ?? 0);
          else if (!onKey(event, options[active]?.value)) return;
          event.preventDefault();
        }}
      />
      <OptionList {...{ id, options, active, checked, onPick }} />
      {options.length === 0 && <p className="muted">Nothing has that text.</p>}
    </>
  );
}
