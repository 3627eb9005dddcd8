import { answer, capture } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";

const SPANS = capture("spans");
const TRACE = "aa".repeat(16);
const OTHER_SPAN = "22".repeat(8);

test("samples narrow to those linked to spans, to a trace, and to a span", async ({ page, view, explorer }) => {
  const linked = answer("top", SPANS, "--where", "span_id");
  expect(linked.total).toBeLessThan(answer("top", SPANS).total);
  await view(SPANS);
  await explorer.button("Filter").click();
  await page.keyboard.press("Escape");
  await page.getByLabel("Linked to spans").check();
  await explorer.button("Apply").click();
  await explorer.expectTotal(linked);

  for (const [trace, span, condition] of [
    [TRACE.toUpperCase(), "", `trace_id=${TRACE}`],
    ["", OTHER_SPAN, `span_id=${OTHER_SPAN}`],
  ] as const) {
    await explorer.button("Filter").click();
    await page.getByLabel("Trace ID").fill(trace);
    await page.getByLabel("Span ID").fill(span);
    await explorer.button("Apply").click();
    await explorer.expectTotal(answer("top", SPANS, "--where", condition));
  }
});

test("a tracing UI's link opens the ten minutes around a span", async ({ page, view, explorer }) => {
  const start = Date.parse(answer("series", SPANS).start);
  const minutesLater = (minutes: number) => `trace_id=${TRACE}&time=${start + minutes * 60_000}000`;
  const server = await view(SPANS, minutesLater(4));
  await explorer.expectTotal(answer("top", SPANS, "--where", `trace_id=${TRACE}`));
  await expect(explorer.chips()).toHaveText([`Trace is ${TRACE}`]);
  await page.goto(server.address(minutesLater(6)));
  await expect(page.getByRole("heading", { name: "No samples match" })).toBeVisible();
});
