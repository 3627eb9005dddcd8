// The browser's half of `scripts/bench page`. It prints figures, and asserts only that it measured the real thing.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "@playwright/test";
import { ROW_HEIGHT } from "../../src/flame/layout.ts";
import { answer, BUILD } from "../support/cli.ts";
import { boundsOf } from "../support/explorer.ts";
import { expect, test } from "../support/test.ts";

const LOADS = 3;
const HOVERS = 100;
const ZOOMS = 12;
const ZOOM_MS = 3000;

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? NaN;
const spread = (values: number[]) =>
  `median ${quantile(values, 0.5).toFixed(1)} ms, 95th percentile ${quantile(values, 0.95).toFixed(1)} ms`;
const painted = (page: Page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

interface TraceEvent {
  name: string;
  tid: number;
  ts: number;
  tdur?: number;
}

/**
 * For each action, the CPU time of the page's main thread in each frame until the next action: scripts, style, layout
 * and paint. `act` calls `begin` before each.
 */
async function framesOf(page: Page, act: (begin: () => Promise<unknown>) => Promise<void>): Promise<number[][]> {
  const browser = page.context().browser();
  await browser?.startTracing(page, { categories: ["toplevel", "blink.user_timing"] });
  await act(() => page.evaluate(() => void performance.mark("action")));
  const trace = JSON.parse(String(await browser?.stopTracing())) as { traceEvents: TraceEvent[] };
  const thread = trace.traceEvents.find(({ name }) => name === "action")?.tid;
  const actions: number[][] = [];
  let busy = 0;
  for (const { name, tdur = 0 } of trace.traceEvents.filter(({ tid }) => tid === thread).sort((a, b) => a.ts - b.ts)) {
    if (name === "ThreadControllerImpl::RunTask") busy += tdur / 1000;
    if (name === "action") actions.push([]);
    if (name === "frame") actions.at(-1)?.push(busy);
    if (name === "frame" || name === "action") busy = 0;
  }
  return actions;
}

const slowest = (actions: number[][]) => actions.map((frames) => Math.max(...frames));

test("a million samples", async ({ page, view, explorer }) => {
  test.setTimeout(600_000);
  const files = ["first", "second"].map((name) => test.info().outputPath(`${name}.pb.gz`));
  for (const file of files) execFileSync(`${BUILD}/tests/query_benchmark`, [file]);
  const top = answer("top", ...files, "--limit", "1");
  expect(top.samples).toBeGreaterThan(1_000_000);

  await page.addInitScript(() => {
    new MutationObserver((_, observer) => {
      if (!document.querySelector(".flame-pane canvas")) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
    }).observe(document, { childList: true, subtree: true });
  });
  const fromPage = [];
  const fromCommand = [];
  let server;
  for (let load = 0; load < LOADS; load++) {
    await server?.stop();
    const started = Date.now();
    server = await view(files);
    const mark = await page.waitForFunction(() => performance.getEntriesByName("drawn")[0]?.startTime, null, {
      polling: 200,
    });
    const drawn = (await mark.jsonValue()) ?? NaN;
    fromPage.push(drawn);
    fromCommand.push((await page.evaluate(() => performance.timeOrigin)) + drawn - started);
    await explorer.expectTotal(top);
    await explorer.settled();
  }
  const bytes = await page.evaluate(
    () =>
      (performance.getEntriesByName(new URL("api/tree", location.href).href)[0] as PerformanceResourceTiming)
        .decodedBodySize,
  );
  console.log(
    `first flame graph of ${top.samples} samples: ${quantile(fromPage, 0.5).toFixed(0)} ms from opening the page; target 1000`,
  );
  console.log(
    `the same from starting podprof view, which reads the files: ${quantile(fromCommand, 0.5).toFixed(0)} ms`,
  );
  console.log(`its reply: ${(bytes / 1024).toFixed(0)} KiB`);

  await page.evaluate(function markFrames() {
    performance.mark("frame");
    requestAnimationFrame(markFrames);
  });
  const { x, y, width } = await boundsOf(explorer.graph().locator("canvas"));
  const pointAt = (step: number) =>
    page.mouse.move(x + ((step * 0.618) % 1) * width * 0.9, y + (1.5 + (step % 12)) * ROW_HEIGHT);
  const hovers = await framesOf(page, async (begin) => {
    for (let step = 0; step < HOVERS; step++) {
      await begin();
      await pointAt(step);
      await painted(page);
    }
  });
  expect(hovers).toHaveLength(HOVERS);
  console.log(`hover, its slowest frame: ${spread(slowest(hovers))}; target 16`);

  // A zoom goes on until the finer graph and the function's details have come and been drawn. Playwright's own
  // checks run on the page's thread, so it waits by the clock, and checks between the actions.
  const steps = await framesOf(page, async (begin) => {
    for (let step = 0, zooms = 0; zooms < ZOOMS; step++) {
      await pointAt(step);
      await painted(page);
      if (await explorer.tooltip().isHidden()) continue;
      zooms++;
      for (const action of [() => explorer.click(), () => page.keyboard.press("Escape")]) {
        await begin();
        await action();
        await sleep(ZOOM_MS);
        await begin();
        expect(await page.locator("[aria-busy=true]").count()).toBe(0);
      }
    }
  });
  expect(steps).toHaveLength(4 * ZOOMS);
  console.log(`zoom in, its slowest frame: ${spread(slowest(steps.filter((_, i) => i % 4 === 0)))}; target 16`);
  console.log(`zoom out, its slowest frame: ${spread(slowest(steps.filter((_, i) => i % 4 === 2)))}; target 16`);
});
