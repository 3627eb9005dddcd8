import { CircleAlert, Info, LoaderCircle, type LucideIcon, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError, hasReason } from "../api/error";
import type { Progress } from "../api/types";
import { formatCount } from "../format/units";
import { sentence } from "../format/words";
import { Prose } from "./Prose";

interface Props {
  icon: LucideIcon;
  title: string;
  detail?: string;
  role?: "status" | "alert";
  /** What to do about it. */
  children?: ReactNode;
}

/** Fills a view that has nothing to show. */
export function Notice({ icon: Icon, title, detail, role = "status", children }: Props) {
  return (
    <div className="notice" role={role}>
      <span className="notice-icon">
        <Icon aria-hidden />
      </span>
      <h2>{title}</h2>
      {detail && (
        <p>
          <Prose text={detail} />
        </p>
      )}
      {children && <div className="row">{children}</div>}
    </div>
  );
}

const remedyOf = (error: Error) => (error instanceof ApiError ? sentence(error.remedy) : "");

export function ErrorNotice({ error, children }: { error: Error; children?: ReactNode }) {
  const justEmpty = hasReason(error, "NoResults") || hasReason(error, "NoSuchPath");
  return (
    <Notice
      icon={justEmpty ? SearchX : CircleAlert}
      role={justEmpty ? "status" : "alert"}
      title={sentence(error.message)}
      detail={remedyOf(error)}
    >
      {children}
    </Notice>
  );
}

/** A failure beside the control that caused it. */
export function ErrorLine({ error }: { error?: Error | null }) {
  return (
    error && (
      <p className="error-line" role="alert">
        <CircleAlert aria-hidden />
        <span>
          <Prose text={`${sentence(error.message)} ${remedyOf(error)}`} />
        </span>
      </p>
    )
  );
}

export function Note({ children }: { children: ReactNode }) {
  return (
    <p className="note" role="note">
      <Info aria-hidden />
      <span>{children}</span>
    </p>
  );
}

export function WindowProgress({ progress: { done, total } }: { progress: Progress }) {
  return (
    <span className="window-progress">
      <progress aria-label="Windows read" value={total > 0 ? done / total : undefined} />
      {total > 0 ? `Read ${formatCount(done)} of ${formatCount(total)} windows` : "Listing windows"}
    </span>
  );
}

export function Loading({ progress }: { progress?: Progress }) {
  return (
    <div className="notice loading" role="status">
      <LoaderCircle className="spin" aria-hidden />
      {progress ? <WindowProgress progress={progress} /> : <p>Loading</p>}
    </div>
  );
}
