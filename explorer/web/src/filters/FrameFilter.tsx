import { useState } from "react";
import { useInfo } from "../state/context";
import { including, selectionOf, type Side, STACK_FILTERS, type StackFilter, toggled } from "../state/state";
import { useExplorer } from "../state/store";
import { Dialog } from "../ui/Dialog";
import { Segmented } from "../ui/Segmented";
import { Select } from "../ui/Select";
import { STACK_FILTER_WORDS } from "./chips";
import { type Condition, framePattern, type Operator } from "./condition";
import { ConditionRows } from "./ConditionRows";

const BLANK: Condition = { key: "function", operator: "=", value: "" };
const NUMBER_FIELDS = ["line", "column", "address"];

const operatorsFor = (field: string): Operator[] =>
  NUMBER_FIELDS.includes(field)
    ? ["=", "!=", "<", "<=", ">", ">=", "in", "notin"]
    : ["=", "!=", "=~", "!~", "in", "notin"];

interface Props {
  side: Side;
  onChange: (change: Partial<Side>) => void;
  onClose: () => void;
}

export function FrameFilter({ side, onChange, onClose }: Props) {
  const state = useExplorer();
  const info = useInfo();
  const [kind, setKind] = useState<StackFilter>("keepStack");
  const [conditions, setConditions] = useState([BLANK]);
  const [presets, setPresets] = useState(side.presets);

  function apply() {
    const pattern = framePattern(conditions);
    onChange({ presets, ...(pattern && { [kind]: including(side[kind], pattern) }) });
  }

  return (
    <Dialog title="Add filter" action={{ label: "Apply", run: apply }} onClose={onClose}>
      <Segmented
        label="Kind of filter"
        value={kind}
        options={STACK_FILTERS.map((value) => ({ value, label: STACK_FILTER_WORDS[value].label }))}
        onChange={setKind}
      />
      <p className="muted">{STACK_FILTER_WORDS[kind].effect}</p>
      <ConditionRows
        conditions={conditions}
        blank={BLANK}
        keyField={({ key }, change) => (
          <Select
            label="Field"
            value={key}
            options={info.frameFields.map((value) => ({ value, label: value }))}
            onChange={(field) => change({ ...BLANK, key: field })}
          />
        )}
        operatorsFor={operatorsFor}
        suggestFor={(frameField) => ({ frameField, selection: selectionOf(state, side) })}
        onChange={setConditions}
      />
      <fieldset className="presets">
        <legend>Presets</legend>
        {info.presets.map(({ name, description }) => (
          <label key={name} className="check" title={description}>
            <input
              type="checkbox"
              checked={presets.includes(name)}
              onChange={() => setPresets(toggled(presets, name))}
            />
            <span>{name}</span> <span className="hint clip">{description}</span>
          </label>
        ))}
      </fieldset>
    </Dialog>
  );
}
