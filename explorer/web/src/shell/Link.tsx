import type { ComponentProps } from "react";
import type { State } from "../state/state";
import { addressOf, update } from "../state/store";

/** A real link, which opens in a new tab as usual, and otherwise changes the page without loading it again. */
export function Link({ to, ...rest }: ComponentProps<"a"> & { to: State }) {
  return (
    <a
      {...rest}
      href={addressOf(to)}
      onClick={(event) => {
        event.stopPropagation();
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        update(to);
      }}
    />
  );
}
