import { baseName } from "../format/words";
import type { Side } from "../state/state";

export const sourceName = (source: string) => baseName(source.replace(/\/+$/, "")) || source;

export const hasService = (side: Side) => side.sources.some((source) => source.startsWith("service/"));

/** What the server reads of a service when no period is given. */
export const SERVICE_PERIOD = "now-1h";
