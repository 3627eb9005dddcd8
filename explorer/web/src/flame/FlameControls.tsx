import { ArrowDownFromLine, ArrowUpFromLine, Columns2, Flame, Table2 } from "lucide-react";
import type { Choices } from "../state/state";
import { Segmented } from "../ui/Segmented";
import { Select } from "../ui/Select";

interface Props<Key extends keyof Choices> {
  value: Choices[Key];
  onChange: (change: Pick<Choices, Key>) => void;
}

const COLOURS = [
  { value: "class", label: "Colour by owner" },
  { value: "binary", label: "Colour by binary" },
  { value: "type", label: "Colour by frame type" },
] as const;

const ROOTS = [
  { value: "top", label: "Root at the top", icon: ArrowDownFromLine },
  { value: "bottom", label: "Root at the bottom", icon: ArrowUpFromLine },
] as const;

const LAYOUTS = [
  { value: "table", label: "Table only", icon: Table2 },
  { value: "both", label: "Table and graph", icon: Columns2 },
  { value: "graph", label: "Graph only", icon: Flame },
] as const;

export function ColourChoice({ value, onChange }: Props<"colour">) {
  return <Select label="Colour" value={value} options={COLOURS} onChange={(colour) => onChange({ colour })} />;
}

export function RootChoice({ value, onChange }: Props<"root">) {
  return <Segmented label="Root" value={value} options={ROOTS} onChange={(root) => onChange({ root })} />;
}

export function LayoutChoice({ value, onChange }: Props<"layout">) {
  return <Segmented label="Layout" value={value} options={LAYOUTS} onChange={(layout) => onChange({ layout })} />;
}
