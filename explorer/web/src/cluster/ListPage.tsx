import type { ReactNode } from "react";
import { PeriodPicker } from "../filters/PeriodPicker";
import { typeLabel } from "../format/words";
import { update, useExplorer } from "../state/store";
import { SearchBox } from "../ui/SearchBox";

/** What the lists of sessions and services ask about. */
export function useListScope() {
  const { namespace, listSince, listUntil } = useExplorer();
  return { namespace, from: listSince || undefined, to: listUntil || undefined };
}

export function ListPage({ title, about, children }: { title: string; about: string; children: ReactNode }) {
  const { listSince, listUntil, search } = useExplorer();
  return (
    <main className="page">
      <title>{`${title} · podprof`}</title>
      <header className="page-head">
        <div className="grow">
          <h1>{title}</h1>
          <p className="muted">{about}</p>
        </div>
        <SearchBox
          label={`Search ${title.toLowerCase()}`}
          value={search}
          onChange={(text) => update({ search: text }, "replace")}
        />
        <PeriodPicker
          since={listSince}
          until={listUntil}
          unlimited="Any time"
          onChange={({ since, until }) => update({ listSince: since, listUntil: until })}
        />
      </header>
      <div className="card list">{children}</div>
    </main>
  );
}

export function Types({ types }: { types: string[] }) {
  return (
    <span className="tags">
      {types.map((type) => (
        <span key={type} className="tag">
          {typeLabel(type)}
        </span>
      ))}
    </span>
  );
}
