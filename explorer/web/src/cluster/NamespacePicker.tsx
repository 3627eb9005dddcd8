import { Boxes, ChevronDown } from "lucide-react";
import { useApi } from "../api/queries";
import type { Choices } from "../state/state";
import { freshState, update, useExplorer } from "../state/store";
import { matching } from "../ui/options";
import { Popover } from "../ui/Popover";
import { SearchList } from "../ui/SearchList";

const ALL = "All namespaces";

export function NamespacePicker({ page }: Pick<Choices, "page">) {
  const namespace = useExplorer((state) => state.namespace);
  const children = (
    <>
      <span className="clip">{namespace || ALL}</span>
      <ChevronDown aria-hidden />
    </>
  );
  return (
    <Popover name="Namespace" button={{ icon: Boxes, children, title: "Namespace" }}>
      {(close) => (
        <Namespaces
          onPick={(name) => {
            close();
            const all = name === ALL;
            update(freshState({ namespace: all ? "" : name, page: all || page === "profile" ? "sessions" : page }));
          }}
        />
      )}
    </Popover>
  );
}

/** A user who may not list namespaces can still type one's name. */
function Namespaces({ onPick }: { onPick: (name: string) => void }) {
  const known = useApi("namespaces", {}).reply?.namespaces ?? [];
  const listed = [ALL, ...known].map((value) => ({ value }));
  function optionsFor(text: string) {
    const typed = text.trim();
    const byName = typed === "" || known.includes(typed) ? [] : [{ value: typed, hint: "Open by name" }];
    return [...matching(listed, typed), ...byName];
  }
  return (
    <div className="checklist">
      <SearchList
        label="Namespace"
        placeholder="Search, or type a name"
        {...{ optionsFor, onPick }}
        onKey={({ key }, active) => {
          if (key === "Enter" && active !== undefined) onPick(active);
          return key === "Enter";
        }}
      />
    </div>
  );
}
