import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { Button } from "./Button";

interface Props {
  title: string;
  about?: string;
  /** Gives the dialog a Cancel and a submit button. */
  action?: { label: string; run: () => void };
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, about, action, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("[data-first=true]")?.focus();
  }, []);
  const close = () => dialog.current?.close();
  return (
    <dialog ref={dialog} className="dialog" aria-label={title} onClose={onClose}>
      <form method="dialog" onSubmit={action?.run}>
        <h2>{title}</h2>
        {about && <p className="muted">{about}</p>}
        {children}
        {action && (
          <footer>
            <Button onClick={close}>Cancel</Button>
            <Button type="submit" kind="primary">
              {action.label}
            </Button>
          </footer>
        )}
        <span className="dialog-close">
          <Button kind="quiet" icon={X} label="Close" onClick={close} />
        </span>
      </form>
    </dialog>
  );
}
