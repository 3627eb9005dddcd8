import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { formatShare } from "../../src/format/units.ts";
import { answer, capture, chainTo, named, podprof } from "../support/cli.ts";
import { cell } from "../support/explorer.ts";
import { expect, test } from "../support/test.ts";

const SPLIT = capture("split");
const MIXED = capture("mixed");

test("the address holds the whole state and no token, and a saved view outlives the server", async ({
  page,
  view,
  explorer,
}) => {
  const top = answer("top", MIXED, "--type", "off-cpu", "--where", "thread.name=timers");
  await view(MIXED, "where=thread.name=timers");
  await explorer.radio("Off-CPU").check();
  await explorer.radio("Root at the bottom").check();
  await page.getByRole("searchbox").fill("nap");
  await explorer.expectTotal(top);
  await expect(explorer.names("Functions").filter({ hasNotText: "nap" })).toHaveCount(0);
  await explorer.row("Functions", "nap_long").click();
  async function expectRestored() {
    await explorer.expectTotal(top);
    await expect(explorer.radio("Root at the bottom")).toBeChecked();
    await expect(page.getByRole("searchbox")).toHaveValue("nap");
    await expect(explorer.region("Selected function")).toContainText("nap_long");
  }
  expect(page.url()).not.toContain("token");
  await page.reload();
  await expectRestored();

  await explorer.button("Saved views").click();
  await page.getByLabel("Name of the view").fill("naps");
  await explorer.button("Save as").click();
  await expect(explorer.button("Delete naps")).toBeVisible();
  await view(MIXED);
  await explorer.button("Saved views").click();
  await explorer.button(/^naps/).click();
  await expectRestored();
  await explorer.button("Saved views").click();
  await explorer.button("Delete naps").click();
  await expect(page.getByText("None yet.")).toBeVisible();
});

test("every export format downloads, filtered, as the CLI writes it", async ({ page, view, explorer }) => {
  await view(SPLIT, "dropStack=cool");
  await explorer.button("Download").click();
  const menu = page.getByRole("dialog", { name: "Download" });
  await expect(menu.locator("strong")).toContainText(["pprof"]);
  const formats = await menu.locator("strong").allTextContents();
  expect(formats).toEqual(expect.arrayContaining(["pprof", "folded", "speedscope", "trace", "svg", "html"]));
  await page.keyboard.press("Escape");
  for (const format of formats) {
    await explorer.button("Download").click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      explorer.button(new RegExp(`^${format} `)).click(),
    ]);
    const expected = test.info().outputPath(download.suggestedFilename());
    podprof("export", SPLIT, "--drop-stack", "cool", "--format", format, "-o", expected);
    expect(readFileSync(await download.path()).equals(readFileSync(expected)), format).toBe(true);
    await expect(menu).toBeHidden();
  }
});

test("missing names are a warning with a remedy", async ({ page, view, explorer }) => {
  await view(capture("stripped"));
  await explorer.button(/^\d warnings?$/).click();
  await expect(page.getByRole("dialog", { name: "Quality warnings" })).toContainText(/name.*(debug|symbol)/i);
});

test("the HTML export works offline, with the graph, search and table side by side", async ({
  page,
  context,
  explorer,
}) => {
  const file = test.info().outputPath("report.html");
  podprof("export", SPLIT, "-o", file);
  const [top, tree] = [answer("top", SPLIT), answer("tree", SPLIT)];
  const warm = named(top.functions, "warm");
  await context.setOffline(true);
  await page.goto(pathToFileURL(file).href);
  await explorer.expectTotal(top);
  await expect(explorer.row("Functions", "warm").locator("td").nth(2)).toHaveText(cell(warm.self, top));
  await explorer.pointAt(chainTo(tree.root, "warm"));
  await explorer.click();
  await expect(explorer.row("Functions", "warm")).toHaveAttribute("aria-selected", "true");
  await explorer.pointAtRow(chainTo(tree.root, "warm").length - 1, 0.02);
  await expect(explorer.tooltip().getByRole("heading")).toHaveText("warm");
  await page.getByRole("searchbox").fill("warm");
  await expect(page.locator("mark")).toHaveText(`${formatShare(warm.total / top.total)} matched`);
  await expect(explorer.names("Functions")).toHaveText(["warm"]);
});

test("the theme follows the system, and a choice is kept", async ({ page, view, explorer }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await view(SPLIT);
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(20, 23, 29)");
  await explorer.button("Use the light theme").click();
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(255, 255, 255)");
});

test("without the token the page asks for it, and it says when the server has gone", async ({
  page,
  view,
  explorer,
}) => {
  const server = await view(SPLIT);
  await explorer.settled();
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await page.getByLabel("Token").fill("wrong");
  await explorer.button("Sign in").click();
  await expect(page.getByRole("alert")).toContainText("token");
  await page.getByLabel("Token").fill(server.address());
  await explorer.button("Sign in").click();
  await explorer.expectTotal(answer("top", SPLIT));

  await server.stop();
  await explorer.tab("Threads").click();
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await expect(explorer.button("Try again")).toBeVisible();
});
