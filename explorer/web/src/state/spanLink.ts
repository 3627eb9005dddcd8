import type { SpanLink } from "../api/types";
import { spanCondition } from "../filters/spans";
import { isoTime } from "../format/time";
import { including, type State } from "./state";

const MARGIN_MS = 5 * 60_000;

/** Milliseconds since the epoch, or NaN. Tracing UIs count in different units, which a recent time's size tells apart. */
export function parseLinkTime(text: string): number {
  // An offset's "+" that was not escaped arrives as a space.
  if (!/^\d+(\.\d+)?$/.test(text)) return Date.parse(text.replace(/ (?=\d\d:\d\d$)/, "+"));
  let time = Number(text) * 1000;
  while (Number.isFinite(time) && time >= 1e14) time /= 1000;
  return Number.isFinite(time) ? time : NaN;
}

export function applySpanLink(state: State, link: SpanLink): State {
  const side = { ...state.side };
  if (link.service) side.sources = [`service/${link.service}`];
  if (link.trace_id) side.where = including(side.where, spanCondition("trace_id", link.trace_id));
  if (link.span_id) side.where = including(side.where, spanCondition("span_id", link.span_id));
  if (link.time) {
    const time = parseLinkTime(link.time);
    // What cannot be read goes on as it is, for the server to refuse with the forms that a time may take.
    side.since = Number.isNaN(time) ? link.time : isoTime(time - MARGIN_MS);
    side.until = Number.isNaN(time) ? "" : isoTime(time + MARGIN_MS);
  }
  return { ...state, side };
}
