import { useMutation } from "@tanstack/react-query";
import { Activity, Plus, SearchX, Square } from "lucide-react";
import { call } from "../api/client";
import { refreshChanged, useApi } from "../api/queries";
import type { Session } from "../api/types";
import { formatLength, formatMoment } from "../format/time";
import { formatCount } from "../format/units";
import { contains, sentence } from "../format/words";
import { SERVICE_PERIOD } from "../profile/sources";
import { Link } from "../shell/Link";
import { EMPTY_SIDE } from "../state/state";
import { freshState, update, useExplorer } from "../state/store";
import { Await } from "../ui/Await";
import { Button } from "../ui/Button";
import { ErrorLine, Notice } from "../ui/Notice";
import { Prose } from "../ui/Prose";
import { ListPage, Types, useListScope } from "./ListPage";

const POLL_MS = 2000;

const isActive = ({ phase }: Session) => phase === "Pending" || phase === "Running";

export function SessionsPage() {
  const scope = useListScope();
  const search = useExplorer((state) => state.search);
  const sessions = useApi("sessions", scope, { every: POLL_MS, blankBetween: true });
  return (
    <ListPage title="Sessions" about="Captures that ran in this period. Open one to see its result.">
      <Await remote={sessions}>
        {({ sessions: all }) => {
          const shown = all.filter(({ namespace, name, target, phase }) =>
            contains(`${namespace}/${name} ${target} ${phase}`, search),
          );
          if (all.length === 0) return <NoSessions />;
          if (shown.length === 0) return <Notice icon={SearchX} title="No session matches" />;
          return (
            <SessionTable
              sessions={shown.toSorted((a, b) => b.start - a.start)}
              withNamespace={scope.namespace === ""}
            />
          );
        }}
      </Await>
    </ListPage>
  );
}

function NoSessions() {
  return (
    <Notice
      icon={Activity}
      title="No sessions in this period"
      detail="Start one here, with podprof run, or by applying a ProfileSession."
    >
      <Button kind="primary" icon={Plus} onClick={() => update(freshState({ page: "new" }))}>
        New profile
      </Button>
    </Notice>
  );
}

function SessionTable({ sessions, withNamespace }: { sessions: Session[]; withNamespace: boolean }) {
  return (
    <table className="roomy sessions" aria-label="Sessions">
      <thead>
        <tr>
          <th>Session</th>
          <th>Phase</th>
          <th>Target</th>
          <th>Types</th>
          <th>Started</th>
          <th className="number">Pods</th>
          <th className="number">Samples</th>
          <th aria-label="Actions" />
        </tr>
      </thead>
      {sessions.map((session) => (
        <SessionRows key={`${session.namespace}/${session.name}`} session={session} withNamespace={withNamespace} />
      ))}
    </table>
  );
}

function SessionRows({ session, withNamespace }: { session: Session; withNamespace: boolean }) {
  const { namespace, name, source, phase, reason, message, start, end, continuous } = session;
  const stop = useMutation({
    mutationFn: () => call("sessions/stop", { namespace, name }),
    onSuccess: () => refreshChanged("sessions"),
  });
  // A continuous session may hold days of windows.
  const since = continuous && isActive(session) ? SERVICE_PERIOD : "";
  const result =
    session.artifacts > 0 ? freshState({ namespace, side: { ...EMPTY_SIDE, sources: [source], since } }) : undefined;
  const title = withNamespace ? `${namespace}/${name}` : name;
  const explained = phase !== "Succeeded" && phase !== "Running" && message !== "";
  return (
    <tbody className={result ? "opens" : undefined} aria-label={name} onClick={result && (() => update(result))}>
      <tr>
        <td>
          {result ? <Link to={result}>{title}</Link> : <strong>{title}</strong>}
          {session.hottest && <p className="hint clip">Hottest: {session.hottest}</p>}
        </td>
        <td>
          <span className={`phase ${phase}`}>{phase === "PartiallySucceeded" ? "Partial" : phase}</span>
        </td>
        <td className="clip" title={session.target}>
          {session.target}
        </td>
        <td>
          <Types types={session.types} />
        </td>
        <td>
          {formatMoment(start)}
          <p className="hint">{end ? formatLength(end - start) : continuous && "Continuous"}</p>
        </td>
        <td className="number">{formatCount(session.pods)}</td>
        <td className="number">{formatCount(session.samples)}</td>
        <td className="number" onClick={(event) => event.stopPropagation()}>
          {isActive(session) && (
            <Button
              icon={Square}
              title="End the capture and keep its results"
              disabled={stop.isPending}
              onClick={() => stop.mutate()}
            >
              Stop
            </Button>
          )}
        </td>
      </tr>
      {(explained || stop.error) && (
        <tr className={`reason ${phase}`}>
          <td colSpan={8}>
            {explained && (
              <p>
                <strong>{reason}</strong> <Prose text={sentence(message)} />
              </p>
            )}
            <ErrorLine error={stop.error} />
          </td>
        </tr>
      )}
    </tbody>
  );
}
