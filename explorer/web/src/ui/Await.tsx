import type { ReactNode } from "react";
import { isRefusal } from "../api/error";
import type { Remote } from "../api/queries";
import { Button } from "./Button";
import { ErrorLine, ErrorNotice, Loading, WindowProgress } from "./Notice";

interface Props<Reply> {
  remote: Remote<Reply>;
  /** Offered with a refusal, which asking again would not mend. */
  wayOut?: ReactNode;
  children: (reply: Reply) => ReactNode;
}

/** Draws a reply as soon as there is one, and until then the wait or the failure. */
export function Await<Reply>({ remote, wayOut, children }: Props<Reply>) {
  const { reply, error, refreshError, progress, pending, retry } = remote;
  let content;
  if (error)
    content = (
      <ErrorNotice error={error}>{isRefusal(error) ? wayOut : <Button onClick={retry}>Try again</Button>}</ErrorNotice>
    );
  else content = reply === undefined ? <Loading progress={progress} /> : children(reply);
  return (
    <div className="await" aria-busy={pending}>
      <ErrorLine error={refreshError} />
      {content}
      {!error && reply !== undefined && progress && <WindowProgress progress={progress} />}
    </div>
  );
}
