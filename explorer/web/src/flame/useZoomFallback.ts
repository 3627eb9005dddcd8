import { useEffect } from "react";
import { hasReason } from "../api/error";
import type { Remote } from "../api/queries";
import { update, useExplorer } from "../state/store";

/** Zooms out, where the server would refuse, when a filter has taken away the frame that was zoomed to. */
export function useZoomFallback<Reply>(tree: Remote<Reply>): Remote<Reply> {
  const lost = useExplorer((state) => state.zoom.length > 0) && hasReason(tree.error, "NoSuchPath");
  useEffect(() => {
    if (lost) update({ zoom: [] }, "replace");
  }, [lost]);
  return lost ? { pending: true, retry: tree.retry } : tree;
}
