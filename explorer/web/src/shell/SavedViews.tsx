import { useMutation } from "@tanstack/react-query";
import { Bookmark, Trash2 } from "lucide-react";
import { useState } from "react";
import { call } from "../api/client";
import { refreshChanged, useApi } from "../api/queries";
import { formatMoment } from "../format/time";
import { useInfo } from "../state/context";
import { update, useExplorer } from "../state/store";
import { fromQueryString, toQueryString } from "../state/url";
import { Button } from "../ui/Button";
import { ErrorLine } from "../ui/Notice";
import { Popover } from "../ui/Popover";

const POLL_MS = 10_000;

export function SavedViews() {
  return (
    <Popover name="Saved views" button={{ icon: Bookmark, kind: "quiet", children: "Saved views" }}>
      {(close) => <ViewList onOpened={close} />}
    </Popover>
  );
}

function ViewList({ onOpened }: { onOpened: () => void }) {
  const state = useExplorer();
  const shared = useInfo().mode === "shared";
  const namespace = state.namespace || undefined;
  const [name, setName] = useState("");
  const { reply, error, refreshError } = useApi("views", { namespace }, { every: POLL_MS });
  const onSuccess = () => refreshChanged("views");
  const save = useMutation({
    mutationFn: () => call("views/save", { namespace, name: name.trim(), state: toQueryString(state) }),
    onSuccess,
  });
  const remove = useMutation({
    mutationFn: (view: string) => call("views/delete", { namespace, name: view }),
    onSuccess,
  });
  return (
    <div className="saved-views stack">
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate(undefined, { onSuccess: () => setName("") });
        }}
      >
        <input
          className="grow"
          aria-label="Name of the view"
          placeholder="A name for this view"
          required
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <Button type="submit" kind="primary">
          {reply?.views.some((view) => view.name === name.trim()) ? "Replace" : "Save as"}
        </Button>
      </form>
      <ErrorLine error={save.error ?? remove.error ?? error ?? refreshError} />
      <ul className="menu">
        {reply?.views.map((view) => (
          <li key={view.name} className="row">
            <Button
              kind="quiet"
              onClick={() => {
                onOpened();
                update(fromQueryString(view.state));
              }}
            >
              <span className="clip grow">{view.name}</span>{" "}
              <span className="hint">{[view.savedBy, formatMoment(view.savedAt)].filter(Boolean).join(", ")}</span>
            </Button>
            <Button kind="quiet" icon={Trash2} label={`Delete ${view.name}`} onClick={() => remove.mutate(view.name)} />
          </li>
        ))}
      </ul>
      <p className="hint">
        {reply?.views.length === 0 && "None yet. "}
        {shared
          ? `Everyone who may read ${state.namespace} sees these.`
          : "A view keeps the sources, filters and layout."}
      </p>
    </div>
  );
}
