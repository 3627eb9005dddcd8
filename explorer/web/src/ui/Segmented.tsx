import type { LucideIcon } from "lucide-react";
import { useId } from "react";

interface Props<Value> {
  label: string;
  value: Value | undefined;
  options: readonly { value: Value; label: string; icon?: LucideIcon; disabledBecause?: string }[];
  onChange: (value: Value) => void;
}

/** Radio buttons that look like a switch. An option with an icon shows only that. */
export function Segmented<Value extends string>({ label, value, options, onChange }: Props<Value>) {
  const name = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {options.map(({ icon: Icon, ...option }) => (
        <label key={option.value} title={option.disabledBecause ?? (Icon && option.label)}>
          <input
            type="radio"
            name={name}
            aria-label={option.label}
            checked={option.value === value}
            disabled={option.disabledBecause !== undefined}
            onChange={() => onChange(option.value)}
          />
          {Icon ? <Icon aria-hidden /> : option.label}
        </label>
      ))}
    </div>
  );
}
