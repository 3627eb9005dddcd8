import type { ThreadId } from "../api/types";

/** What tells a thread from others of its name: "#12 in nginx[7], web-0/server". */
export function describeThread({ id, pid, executable, pod, container }: ThreadId): string {
  const process = executable + (pid && `[${pid}]`);
  const thread = [id && `#${id}`, process].filter(Boolean).join(" in ");
  return [thread, [pod, container].filter(Boolean).join("/")].filter(Boolean).join(", ");
}
