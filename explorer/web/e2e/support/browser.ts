import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The installed Chromium, from PODPROF_CHROMIUM or PATH. Playwright downloads none. */
export function browserOptions() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.PODPROF_CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("there is no chromium on PATH: install it, or set PODPROF_CHROMIUM");
  return { executablePath, args: ["--disable-gpu", "--disable-quic"] };
}
