import { SearchX } from "lucide-react";
import { useMemo, useState } from "react";
import type { OfflineData } from "../api/types";
import { ColourChoice, LayoutChoice, RootChoice } from "../flame/FlameControls";
import { FlamePane } from "../flame/FlamePane";
import { measureOf } from "../format/words";
import { FunctionTable } from "../functions/FunctionTable";
import { localPage } from "../functions/localPage";
import { useRowLimit } from "../functions/TableEnd";
import { Warnings } from "../profile/Warnings";
import { Logo } from "../shell/Logo";
import { ThemeButton } from "../shell/ThemeButton";
import { DEFAULT_VIEW, type View } from "../state/state";
import { Notice } from "../ui/Notice";
import { SearchBox } from "../ui/SearchBox";

/** The page of `podprof export --format html`. It has all of its data, and no server. */
export function Report({ data: { title, tree, functions, warnings } }: { data: OfflineData }) {
  const [view, setView] = useState(DEFAULT_VIEW);
  const [limit, showMore] = useRowLimit();
  const { search, sort, order, layout, selected } = view;
  const change = (part: Partial<View>) => setView({ ...view, ...part });
  const page = useMemo(
    () => localPage(functions, search, { sort, order }, limit),
    [functions, search, sort, order, limit],
  );
  return (
    <>
      <title>{`${title} · podprof`}</title>
      <header className="top-bar">
        <Logo />
        <h1 className="clip">{title}</h1>
        <span className="muted grow">{measureOf(tree.type)}</span>
        <Warnings warnings={warnings} />
        <SearchBox label="Search functions" value={search} onChange={(text) => change({ search: text })} />
        <ColourChoice value={view.colour} onChange={change} />
        <RootChoice value={view.root} onChange={change} />
        <LayoutChoice value={layout} onChange={change} />
        <ThemeButton />
      </header>
      {tree.total === 0 ? (
        <Notice icon={SearchX} title="No samples" detail="The selection was empty when this report was made." />
      ) : (
        <main className="split">
          {layout !== "graph" && (
            <section className="pane table-pane">
              <FunctionTable
                reply={page}
                sorting={view}
                selected={selected}
                onSort={change}
                onSelect={(name) => change({ selected: name, zoom: [] })}
                onMore={showMore}
              />
            </section>
          )}
          {layout !== "table" && <FlamePane reply={tree} settings={view} offline onChange={change} />}
        </main>
      )}
    </>
  );
}
