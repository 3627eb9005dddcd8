import { formatCondition, parseCondition } from "./condition";

export const LINKED_TO_SPANS = "span_id";

export interface SpanFilter {
  linked: boolean;
  trace: string;
  span: string;
}

/** Tracing UIs may drop an id's leading zeros. */
export function spanCondition(key: "trace_id" | "span_id", id: string): string {
  const value = id.trim().toLowerCase();
  return formatCondition({ key, operator: "=", value: value.padStart(key === "trace_id" ? 32 : 16, "0") });
}

/** Takes the conditions that have controls of their own out of a list. */
export function splitSpans(where: string[]): { spans: SpanFilter; others: string[] } {
  const spans = { linked: false, trace: "", span: "" };
  const others = [];
  for (const text of where) {
    const { key, operator, value } = parseCondition(text);
    if (text === LINKED_TO_SPANS) spans.linked = true;
    else if (key === "trace_id" && operator === "=") spans.trace = value;
    else if (key === "span_id" && operator === "=") spans.span = value;
    else others.push(text);
  }
  return { spans, others };
}

export function joinSpans({ linked, trace, span }: SpanFilter): string[] {
  const conditions = linked ? [LINKED_TO_SPANS] : [];
  if (trace.trim()) conditions.push(spanCondition("trace_id", trace));
  if (span.trim()) conditions.push(spanCondition("span_id", span));
  return conditions;
}
