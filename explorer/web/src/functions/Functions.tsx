import { memo } from "react";
import { useApi } from "../api/queries";
import { useProfileQuery } from "../state/context";
import { selectFunction, update, useFields } from "../state/store";
import { Await } from "../ui/Await";
import { FunctionTable } from "./FunctionTable";
import { useRowLimit } from "./TableEnd";

export const Functions = memo(function Functions({ search, selected }: { search: string; selected: string }) {
  const sorting = useFields("sort", "order");
  const [limit, showMore] = useRowLimit();
  const page = { search, limit, sort: sorting.sort, ascending: sorting.order === "ascending" };
  const functions = useApi("functions", { ...useProfileQuery(), ...page });
  return (
    <section className="pane table-pane">
      <Await remote={functions}>
        {(reply) => (
          <FunctionTable
            {...{ reply, sorting, selected }}
            onSort={update}
            onSelect={selectFunction}
            onMore={showMore}
          />
        )}
      </Await>
    </section>
  );
});
