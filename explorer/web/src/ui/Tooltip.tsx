import { type ReactNode, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";

const OFFSET = 14;

export interface Point {
  x: number;
  y: number;
}

/** Beside a point of the window, on whichever side has room. */
export function Tooltip({ at, children }: { at: Point; children: ReactNode }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const place = (point: number, size: number, room: number) =>
      Math.round(point + OFFSET + size < room ? point + OFFSET : Math.max(0, point - OFFSET - size));
    const { offsetWidth, offsetHeight, style } = box.current;
    style.translate = `${place(at.x, offsetWidth, innerWidth)}px ${place(at.y, offsetHeight, innerHeight)}px`;
  });
  return createPortal(
    <div ref={box} className="tooltip" role="tooltip" aria-live="polite">
      {children}
    </div>,
    document.body,
  );
}

/** Terms and their values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, string | undefined> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
