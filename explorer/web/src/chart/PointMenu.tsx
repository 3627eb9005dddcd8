import { type ReactNode, useLayoutEffect, useRef } from "react";

const WIDTH = 200;
const GAP = 8;

interface Props {
  left: number;
  room: number;
  onClose: () => void;
  children: ReactNode;
}

/** Beside a point of the chart. It closes on a choice, on Escape, and when the focus leaves. */
export function PointMenu({ left, room, onClose, children }: Props) {
  const menu = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => menu.current?.querySelector("button")?.focus(), []);

  function close() {
    menu.current?.parentElement?.querySelector<HTMLElement>(".plot-overlay")?.focus();
    onClose();
  }

  return (
    <div
      ref={menu}
      className="point-menu menu"
      role="dialog"
      aria-label="Point"
      style={{ width: WIDTH, left: left + GAP + WIDTH < room ? left + GAP : left - 3 * GAP - WIDTH }}
      onMouseDown={(event) => event.preventDefault()}
      onClick={close}
      onKeyDown={(event) => {
        if (event.key !== "Escape") return;
        event.preventDefault();
        close();
      }}
      onBlur={(event) => {
        if (!event.currentTarget.contains(event.relatedTarget)) onClose();
      }}
    >
      {children}
    </div>
  );
}
