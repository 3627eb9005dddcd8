import type { TimelineReply } from "../../src/api/types.ts";
import { formatValue } from "../../src/format/units.ts";
import { LANE_HEADING } from "../../src/timeline/lanes.ts";
import { answer, capture } from "../support/cli.ts";
import { boundsOf } from "../support/explorer.ts";
import { expect, test } from "../support/test.ts";

const MIXED = capture("mixed");

test("the chart sums by any keys, in the type's unit, and by none gives All samples", async ({
  page,
  view,
  explorer,
}) => {
  const legend = page.getByRole("list", { name: "Series" }).getByRole("listitem");
  await view(MIXED, "type=alloc");
  await expect(legend).toHaveText([
    `All samples ${formatValue(answer("top", MIXED, "--type", "alloc").total, "bytes")}`,
  ]);
  await expect(explorer.region("Metrics chart").getByRole("heading")).toHaveText(/^Allocated bytes per \d+ ms$/);

  await explorer.radio("CPU").check();
  await explorer.pickKeys("Sum by", ["executable", "thread.name"]);
  const { series, unit } = answer("series", MIXED, "--group-by", "process.executable.name,thread.name");
  for (const [index, { group, total }] of series.slice(0, 3).entries()) {
    await expect(legend.nth(index)).toHaveText(`${Object.values(group).join(", ")} ${formatValue(total, unit)}`);
  }
  await explorer.pickKeys("Sum by", ["executable", "thread.name"]);
  await expect(legend).toHaveText([/^All samples/]);
});

test("dragging over the chart, or Shift with the arrows, chooses a time range", async ({ page, view, explorer }) => {
  const chosen = async () =>
    answer("top", MIXED, "--from", await explorer.parameter("from"), "--to", await explorer.parameter("to"));
  await view(MIXED);
  await explorer.drag(explorer.graph("Metrics chart"), 0.2, 0.7);
  await expect(explorer.chips()).toHaveText([/^Time /]);
  expect((await chosen()).total).toBeLessThan(answer("top", MIXED).total);
  await explorer.expectTotal(await chosen());

  const dragged = await explorer.parameter("from");
  await page.mouse.move(0, 0);
  for (const key of ["Home", "Shift+PageDown", "Shift+PageDown", "Enter"])
    await explorer.graph("Metrics chart").press(key);
  expect((await explorer.parameter("from")) < dragged).toBe(true);
  await explorer.expectTotal(await chosen());
});

test("the flame chart has a lane for each CPU, and refuses lanes whose samples overlap", async ({
  page,
  view,
  explorer,
}) => {
  const cpus = answer("series", MIXED, "--group-by", "cpu.logical_number").series;
  await view(MIXED, "tab=timeline");
  const lanes = explorer.graph("Flame chart").getByRole("heading");
  await expect(lanes).toHaveText(cpus.map(() => /CPU \d+$/));

  // Threads that sleep at the same time overlap on any machine.
  await explorer.radio("Off-CPU").check();
  await explorer.pickKeys("Samples group by", ["host.name"]);
  await expect(page.getByRole("alert")).toContainText(/overlap|at once|same time/);
  await explorer.button("Use the default grouping").click();
  await expect(lanes.first()).toContainText("Thread");
});

test("the flame chart shows bursts and gaps in their true places, and zooms and pans", async ({
  page,
  view,
  explorer,
}) => {
  const answered = page.waitForResponse("**/api/timeline");
  await view(MIXED, "tab=timeline&where=thread.name=bursts&laneBy=thread.id");
  const reply = (await (await answered).json()) as TimelineReply;
  await expect(page.getByRole("note")).toContainText("A filter may be hiding samples");
  const chart = explorer.graph("Flame chart");
  const { x, y, width } = await boundsOf(chart.locator("canvas"));
  const pointAt = (time: number) =>
    page.mouse.move(x + (width * (time - reply.start)) / (reply.end - reply.start), y + LANE_HEADING + 8);

  // The thread computes in the first 200 ms of each second on the clock.
  const second = Math.ceil(reply.start / 1000) * 1000;
  await pointAt(second + 600);
  await expect(explorer.tooltip().getByRole("heading")).toHaveText("idle or not captured");
  const { boxes } = reply.lanes[0] ?? {};
  const lengths = boxes?.start.map((start, index) => (boxes.end[index] ?? 0) - start) ?? [];
  const longest = lengths.indexOf(Math.max(...lengths));
  const middle = reply.start + (boxes?.start[longest] ?? 0) + (lengths[longest] ?? 0) / 2;
  expect(middle % 1000).toBeLessThan(250);
  await pointAt(middle);
  await expect(explorer.tooltip().getByRole("heading")).toContainText("bursts");

  const window = async () => {
    const [from = 0, to = 0] = (await explorer.parameter("window")).split(",").map(Number);
    return { start: from, length: to - from };
  };
  const length = async () => (await window()).length;
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -200);
  await page.keyboard.up("Control");
  await expect.poll(length).toBeCloseTo((reply.end - reply.start) / Math.E, 0);
  await chart.press("Escape");
  await expect.poll(length).toBe(0);
  await explorer.button("Zoom in").click();
  await expect.poll(length).toBeCloseTo((reply.end - reply.start) / 2, 0);
  const before = await window();
  await explorer.drag(chart.locator("canvas"), 0.6, 0.4);
  await expect
    .poll(async () => Math.round((100 * ((await window()).start - before.start)) / (await length())))
    .toBe(20);

  await page.mouse.move(0, 0);
  await chart.press("Escape");
  await expect.poll(length).toBe(0);
  await explorer.settled();
  await chart.press(".");
  const first = await explorer.tooltip().textContent();
  await chart.press(".");
  await expect(explorer.tooltip()).not.toHaveText(first ?? "");
  await chart.press(",");
  await expect(explorer.tooltip()).toHaveText(first ?? "");
});
