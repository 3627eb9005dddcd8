import { formatPoints, formatShare } from "../../src/format/units.ts";
import { answer, capture, chainTo, named } from "../support/cli.ts";
import type { Explorer } from "../support/explorer.ts";
import { expect, test } from "../support/test.ts";

const [BASE, NEW, MIXED] = [capture("split"), capture("regressed"), capture("mixed")];

async function expectChange(explorer: Explorer, name: string, ...diffArguments: string[]) {
  const { self, total } = named(answer("diff", ...diffArguments).functions, name);
  const cells = [self, total].map(
    (each) => `${formatShare(each.baseShare)} → ${formatShare(each.newShare)} ${formatPoints(each.points)}`,
  );
  await expect(explorer.row("Changes", name).locator("td")).toHaveText([name, ...cells]);
  return total;
}

test("two files compare as the CLI's diff does, in orange and blue", async ({ page, view, explorer }) => {
  await view([BASE, NEW], "tab=compare");
  await expect(explorer.names("Changes").first()).toHaveText("warm");
  await expect(page.getByText(/^Each pod: [\d.]+ → [\d.]+ cores$/)).toBeVisible();
  await expectChange(explorer, "hot", BASE, NEW);
  const warm = await expectChange(explorer, "warm", BASE, NEW);

  const depth = chainTo(answer("tree", BASE).root, "hot").length - 1;
  await explorer.pointAtRow(depth, 0.7);
  await expect(explorer.tooltip()).toContainText(`warmChange${formatPoints(warm.points)} points`);
  const [red, , blue] = await explorer.colourUnderMouse();
  expect(red - blue).toBeGreaterThan(60);
  await explorer.pointAtRow(depth, 0.3);
  await expect(explorer.tooltip().getByRole("heading")).toHaveText("hot");
  const fell = await explorer.colourUnderMouse();
  expect(fell[2] - fell[0]).toBeGreaterThan(60);

  await explorer.button("Swap the sides").click();
  await expectChange(explorer, "warm", NEW, BASE);
});

test("each side has its own filters, time range and Sum by", async ({ page, view, explorer }) => {
  await view(MIXED, "tab=compare");
  const [base, other] = [explorer.region("Baseline"), explorer.region("Comparison")];
  await explorer.button("Filter", base).click();
  await explorer.fillCondition(1, "thread.name", "=", "split");
  await explorer.button("Apply").click();
  await explorer.drag(other.getByRole("application"), 0.01, 0.6);
  const range = ["--from", await explorer.parameter("from"), "--to", await explorer.parameter("to")];
  await expectChange(explorer, "hot", MIXED, "--base-where", "thread.name=split", "--base-from", "0s", ...range);

  await explorer.pickKeys("Sum by", ["thread.name"], other);
  await expect(other.getByRole("list", { name: "Series" })).toContainText("bursts");
  await expect(base.getByRole("list", { name: "Series" })).toContainText("All samples");
  await expect(page.getByRole("alert")).toBeHidden();
});

test("a point on the chart becomes the baseline", async ({ view, explorer }) => {
  await view(BASE);
  await explorer.drag(explorer.graph("Metrics chart"), 0.5, 0.5);
  await explorer.button("Use as the baseline").click();
  await expect(explorer.tab("Compare")).toHaveAttribute("aria-selected", "true");
  await expectChange(
    explorer,
    "hot",
    BASE,
    "--base-from",
    await explorer.parameter("base.from"),
    "--base-to",
    await explorer.parameter("base.to"),
  );
});
