import { FunctionDetails } from "../functions/FunctionDetails";
import { useProfileQuery } from "../state/context";
import { update, useExplorer } from "../state/store";
import { useSettled } from "../ui/hooks";
import { Segmented } from "../ui/Segmented";
import { CallTree } from "./CallTree";

const DIRECTIONS = [
  { value: "top-down", label: "Top down" },
  { value: "bottom-up", label: "Bottom up" },
] as const;

const BASES = [
  { value: "total", label: "% of total" },
  { value: "parent", label: "% of parent" },
] as const;

export function TreeControls() {
  const { direction, shareOf } = useExplorer();
  return (
    <>
      <Segmented
        label="Direction"
        value={direction}
        options={DIRECTIONS}
        onChange={(value) => update({ direction: value })}
      />
      <Segmented label="Shares" value={shareOf} options={BASES} onChange={(value) => update({ shareOf: value })} />
    </>
  );
}

export function TreeView() {
  const { direction, selected, search: typed } = useExplorer();
  const search = useSettled(typed);
  const query = useProfileQuery();
  return (
    <>
      <CallTree label="Call tree" request={{ ...query, bottomUp: direction === "bottom-up" }} search={search} />
      {selected !== "" && <FunctionDetails name={selected} />}
    </>
  );
}
