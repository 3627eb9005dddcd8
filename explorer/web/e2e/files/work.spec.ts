// The page never loses what the user has done.
import { capture } from "../support/cli.ts";
import { boundsOf } from "../support/explorer.ts";
import { foldedFile } from "../support/folded.ts";
import { expect, test } from "../support/test.ts";

const shop = () => foldedFile("shop.folded", "main;Ledger.settle 60", "main;void f(A && b) 30", "main;ÄÖÜ 10");

test("a double click deletes one saved view, and that can be undone", async ({ page, view, explorer }) => {
  await view(shop());
  await explorer.button("Saved views").click();
  for (const name of ["a", "b"]) {
    await page.getByLabel("Name of the view").fill(name);
    await explorer.button("Save as").click();
    await expect(explorer.button(`Delete ${name}`)).toBeVisible();
  }
  const { x, y } = await boundsOf(explorer.button("Delete a"));
  await page.mouse.click(x + 5, y + 5);
  await expect(explorer.button("Delete a")).toBeHidden();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await explorer.button("Undo").click();
  await expect(explorer.button(/^Delete/)).toHaveCount(2);
});

test("the second click on a frame presses nothing in the details that the first has opened", async ({
  page,
  view,
  explorer,
}) => {
  await view(shop());
  await explorer.pointAtRow(2, 0.1);
  await explorer.click();
  const { x, y } = await boundsOf(explorer.button("Hide frame"));
  await page.mouse.move(x + 5, y + 5);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await explorer.settled();
  await expect(explorer.chips()).toHaveCount(0);
  await explorer.click();
  await expect(explorer.chips()).toHaveCount(1);
});

test("a wrong or empty filter stays in its dialog, and a chip can be edited", async ({ page, view, explorer }) => {
  await view(shop());
  await explorer.button("Add filter").click();
  const error = page.getByRole("dialog").getByRole("alert");
  await explorer.button("Apply").click();
  await expect(error).toContainText("Give function a value");
  await explorer.fillCondition(1, "function", "=~", "Ledger.(settle");
  await explorer.button("Apply").click();
  await expect(error).toContainText("Bad pattern");
  await explorer.fillCondition(1, "line", ">", "abc");
  await explorer.button("Apply").click();
  await expect(error).toContainText("needs a number");
  await explorer.fillCondition(1, "function", "contains", "settle");
  await explorer.button("Apply").click();
  await explorer.expectTotal({ unit: "count", total: 60, samples: 60 });

  await explorer.button(/^Keep stacks/).click();
  await expect(page.getByLabel("Value")).toHaveValue("settle");
  await explorer.fillCondition(1, "function", "=", "void f(A && b)");
  await explorer.button("Apply").click();
  await explorer.expectTotal({ unit: "count", total: 30, samples: 30 });
  await expect(explorer.chips()).toHaveCount(1);
});

test("the zoom and the time range outlast a filter that matches nothing", async ({ page, view, explorer }) => {
  await view(capture("split"), "zoom=_start&from=10ms&keepStack=nothing&selected=hot");
  await explorer.button("Clear filters").click();
  await expect(explorer.button("Reset zoom")).toBeVisible();
  await expect(explorer.chips()).toHaveText([/^Time/]);
  await expect(explorer.region("Selected function")).toBeVisible();
  await page.goto(`${await page.evaluate(() => location.href)}&dropStack=hot`);
  await explorer.settled();
  await expect(explorer.region("Selected function")).toBeHidden();
});

test("a zoom through hundreds of long names survives a reload", async ({ page, view, explorer }) => {
  const chain = Array.from({ length: 300 }, (_, depth) => `${"very::long::name::".repeat(8)}f${depth}`);
  await view(foldedFile("deep.folded", `${chain.join(";")} 5`));
  await explorer.pointAtRow(300, 0.5);
  await explorer.click();
  await expect(explorer.button("Reset zoom")).toBeVisible();
  await page.reload();
  await expect(explorer.button("Reset zoom")).toBeVisible();
  await expect(explorer.region("Selected function")).toContainText("f299");
});

test("a name that is typed in a picker is chosen by Enter", async ({ page, view, explorer }) => {
  await view(capture("mixed"));
  await explorer.button(/^Sum by/).click();
  await page.getByRole("dialog").getByRole("combobox").fill("thread.name");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("list", { name: "Series" })).toContainText("bursts");
});

test("a search ignores case in any alphabet, and spaces at its ends", async ({ page, view, explorer }) => {
  await view(shop());
  await page.getByRole("searchbox").fill(" äöü ");
  await expect(explorer.names("Functions")).toHaveText(["ÄÖÜ"]);
  await expect(page.locator("mark")).toHaveText("10.0% matched");
});
