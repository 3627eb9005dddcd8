// The page never says what is not so.
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import type { TimelineReply } from "../../src/api/types.ts";
import { answer, capture, podprof } from "../support/cli.ts";
import type { Explorer } from "../support/explorer.ts";
import { foldedFile } from "../support/folded.ts";
import { expect, test } from "../support/test.ts";

const [SPLIT, MIXED] = [capture("split"), capture("mixed")];

async function download(page: Page, explorer: Explorer, format: string) {
  await explorer.button("Download").click();
  const [file] = await Promise.all([page.waitForEvent("download"), explorer.button(new RegExp(`^${format} `)).click()]);
  const path = test.info().outputPath(file.suggestedFilename());
  await file.saveAs(path);
  return path;
}

test("the switch and the charts show the type that a preset implies", async ({ page, view, explorer }) => {
  await view(MIXED, "presets=jvm-expected-waits");
  await expect(explorer.radio("Off-CPU")).toBeChecked();
  await explorer.tab("Compare").click();
  await explorer.button(/^Remove Preset/, explorer.region("Baseline")).click();
  await explorer.settled();
  await expect(page.getByRole("heading", { name: /^Off-CPU time per/ })).toHaveCount(2);
  await explorer.tab("Flame graph").click();
  await explorer.radio("CPU").check();
  await explorer.expectTotal(answer("top", MIXED, "--type", "cpu"));
});

test("a function in several binaries names them all", async ({ view, explorer }) => {
  await view(MIXED, "selected=main&search=main");
  await expect(explorer.row("Functions", "main")).toContainText("several binaries");
  await expect(explorer.region("Selected function")).toContainText(/several: split [\d.]+%, \w+ \d/);
});

test("a download has the page's count, and says what it holds and what it lacks", async ({ page, view, explorer }) => {
  await view(MIXED, "type=alloc");
  await explorer.expectTotal(answer("top", await download(page, explorer, "pprof")));

  await view(SPLIT, "dropStack=cool&search=warm&zoom=_start");
  const svg = await download(page, explorer, "svg");
  expect(svg).toMatch(/split-dropStack-cool\.svg$/);
  expect(readFileSync(svg, "utf8")).toMatch(/drop stacks cool[^]*<title>warm\n.*fill="#ffd24a"/);
  await page.goto(pathToFileURL(await download(page, explorer, "html")).href);
  await expect(page.getByRole("note")).toContainText("drop stacks cool");
  await expect(page.getByRole("searchbox")).toHaveValue("warm");
  await expect(explorer.button("Reset zoom")).toBeVisible();
});

test("a trace says how much of the waiting it lacks", async ({ page, view, explorer }) => {
  await view(capture("switches"), "where=thread.name=sched-pipe");
  await download(page, explorer, "trace");
  await expect(page.getByRole("dialog")).toContainText(/holds \d+%/);
});

test("only the samples that a filter hides are amber", async ({ page, view }) => {
  // One second, so that a pixel is as wide however busy the machine was.
  const hidden = answer("top", SPLIT, "--keep-stack", "cool", "--to", "start+1s").total / 1e6;
  const replied = page.waitForResponse("**/api/timeline");
  await view(SPLIT, "tab=timeline&dropStack=cool&laneBy=cpu.logical_number&to=start%2B1s");
  const { lanes } = (await (await replied).json()) as TimelineReply;
  const amber = lanes.flatMap((lane) => lane.gaps).filter((gap) => gap.filtered);
  const length = amber.reduce((sum, gap) => sum + gap.end - gap.start, 0);
  // Samples less than a pixel apart are one stretch, and a pixel is about a sample wide.
  expect(length).toBeGreaterThan(hidden / 3);
  expect(length).toBeLessThan(hidden * 3);
});

test("memory with no timeline says so under the chart", async ({ page, view }) => {
  const old = `${import.meta.dirname}/../../../../tests/fixtures/0.1.0/artifact.pb.gz`;
  await view(old, "type=alloc");
  await expect(page.getByRole("note").first()).toContainText("Memory has no timeline");
});

test("the call tree leaves no error behind when an opened call is filtered away", async ({ page, view, explorer }) => {
  await view(foldedFile("a.folded", "main;big 9000", "main;part;one 2000", "main;part;tiny 5"), "tab=tree");
  await page.getByText("Show smaller calls").click();
  await expect(explorer.row("Call tree", "tiny")).toBeVisible();
  await explorer.row("Call tree", "part").click();
  await explorer.button("Drop its stacks").click();
  await expect(explorer.row("Call tree", "part")).toBeHidden();
  await explorer.settled();
  await expect(page.getByRole("alert")).toBeHidden();
});

test("a saved view keeps its file, under whatever path and beside whatever others", async ({
  page,
  view,
  explorer,
}) => {
  await view(SPLIT);
  await explorer.button("Saved views").click();
  await page.getByLabel("Name of the view").fill("one");
  await explorer.button("Save as").click();
  await expect(explorer.button("Delete one")).toBeVisible();
  const other = test.info().outputPath("other.pb.gz");
  podprof("export", SPLIT, "-o", other);
  await view([other, relative(".", SPLIT)]);
  await explorer.button("Saved views").click();
  await explorer.button(/^one/).click();
  await explorer.expectTotal(answer("top", SPLIT));
});
