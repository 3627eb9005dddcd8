import { type KeyboardEvent, useId, useState } from "react";
import { OptionList } from "./OptionList";
import { movedIndex, type Option } from "./options";

interface Props {
  label: string;
  placeholder?: string;
  value: string;
  options: Option[];
  /** When it appears, and when its dialog opens. */
  takesFocus?: boolean;
  onChange: (value: string) => void;
  /** By default a picked option replaces the text. */
  onPick?: (value: string) => void;
}

/** A text field with suggestions. Any text is allowed. */
export function Combobox({ label, placeholder, value, options, takesFocus, onChange, onPick = onChange }: Props) {
  const id = useId();
  const [wanted, setWanted] = useState(false);
  const [active, setActive] = useState(-1);
  const open = wanted && options.length > 0;

  function show(shown: boolean) {
    setWanted(shown);
    setActive(-1);
  }

  function pick(picked: string) {
    onPick(picked);
    show(false);
  }

  function onKeyDown(event: KeyboardEvent) {
    const option = open ? options[active] : undefined;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      setWanted(true);
      setActive(movedIndex(event.key, active, options.length) ?? 0);
    } else if (event.key === "Enter" && option) pick(option.value);
    else if (event.key === "Escape" && open) show(false);
    else return;
    event.preventDefault();
  }

  return (
    <div className="combobox">
      <input
        role="combobox"
        aria-label={label}
        aria-controls={id}
        aria-expanded={open}
        aria-activedescendant={open && active >= 0 ? `${id}-${active}` : undefined}
        autoComplete="off"
        spellCheck={false}
        autoFocus={takesFocus}
        data-first={takesFocus}
        placeholder={placeholder ?? label}
        value={value}
        onChange={(event) => {
          onChange(event.target.value);
          show(true);
        }}
        onFocus={() => show(value === "")}
        onClick={() => show(true)}
        onBlur={() => show(false)}
        onKeyDown={onKeyDown}
      />
      {open && <OptionList id={id} options={options} active={active} onPick={pick} />}
    </div>
  );
}
