import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { PODPROF } from "./cli.ts";

export interface Server {
  /** The address that it printed, with a query string put in. */
  address: (query?: string) => string;
  stop: () => Promise<void>;
}

/** `podprof view` on a free port, with its saved views in `configFolder`. */
export async function startServer(words: string[], configFolder: string): Promise<Server> {
  const child = spawn(PODPROF, ["view", ...words, "--listen", "127.0.0.1:0", "--no-browser"], {
    env: { ...process.env, XDG_CONFIG_HOME: configFolder },
    stdio: "pipe",
  });
  const ended = once(child, "exit");
  async function stop() {
    child.kill();
    await ended;
  }
  let errors = "";
  child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
  for await (const line of createInterface(child.stdout)) {
    return { address: (query = "") => line.replace("#", `${query && "?"}${query}#`), stop };
  }
  throw new Error(`podprof view printed no address: ${errors}`);
}
