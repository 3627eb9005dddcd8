import type { TimelineReply } from "../../src/api/types.ts";
import { capture } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";

test("one step leads from a wait to who ended it, and the next to what that thread did", async ({
  page,
  view,
  explorer,
}) => {
  await view(capture("holders"), "type=off-cpu&selected=victim");
  await explorer.radio("Woken by").click();
  const first = page.getByRole("table", { name: "Woken by" }).getByRole("row").nth(1);
  await expect(first.getByRole("cell").first()).toHaveText("slow_holder");
  await first.getByRole("button", { name: "What it did" }).click();
  await expect(explorer.names("Functions").first()).toHaveText("slow_holder");
  await expect(explorer.row("Functions", "quick_holder")).toHaveCount(0);
  expect(await explorer.parameter("where")).not.toBe("");
});

test("the flame chart has an arrow for each wake-up between its lanes", async ({ page, view }) => {
  const answered = page.waitForResponse("**/api/timeline");
  await view(capture("holders"), "type=off-cpu&tab=timeline");
  const { lanes, wakes = [] } = (await (await answered).json()) as TimelineReply;
  await expect(page.getByRole("note").filter({ hasText: "An arrow leads" })).toBeVisible();
  expect(wakes.length).toBeGreaterThan(20);
  for (const { from, to } of wakes) {
    expect(from).not.toBe(to);
    expect(Math.max(from, to)).toBeLessThan(lanes.length);
  }
});
