import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { Button, type ButtonProps } from "./Button";
import { clamp } from "./options";

const GAP = 6;

interface Props {
  name: string;
  button: ButtonProps;
  /** Called only while it is open, so its state starts afresh each time. */
  children: (close: () => void) => ReactNode;
}

/** A button and the panel that it opens. The browser closes it on Escape or a click outside. */
export function Popover({ name, button, children }: Props) {
  const id = useId();
  const trigger = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);

  useLayoutEffect(() => {
    if (!open || !trigger.current || !panel.current) return;
    const anchor = trigger.current.getBoundingClientRect();
    const width = panel.current.offsetWidth;
    const left = anchor.left + width < innerWidth - GAP ? anchor.left : anchor.right - width;
    panel.current.style.left = `${clamp(left, GAP, innerWidth - width - GAP)}px`;
    panel.current.style.top = `${anchor.bottom + GAP}px`;
    panel.current.style.maxHeight = `${innerHeight - anchor.bottom - 2 * GAP}px`;
    panel.current.querySelector<HTMLElement>("input, button, a")?.focus();
  }, [open]);

  return (
    <>
      <Button {...button} ref={trigger} popoverTarget={id} aria-haspopup="dialog" aria-expanded={open} />
      <div
        id={id}
        ref={panel}
        popover="auto"
        role="dialog"
        aria-label={name}
        className="popover"
        onToggle={(event) => setOpen(event.newState === "open")}
      >
        {open && children(() => document.getElementById(id)?.hidePopover())}
      </div>
    </>
  );
}
