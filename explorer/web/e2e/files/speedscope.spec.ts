// speedscope's own page, from npm, on our export.
import { pathToFileURL } from "node:url";
import { expect, test } from "@playwright/test";
import { browserOptions } from "../support/browser.ts";
import { answer, capture, named, podprof } from "../support/cli.ts";

const SPEEDSCOPE = `${import.meta.dirname}/../../node_modules/speedscope/dist/release/index.html`;

// It draws with WebGL.
test.use({ launchOptions: { ...browserOptions(), args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"] } });

test("speedscope opens our export, and has the CLI's shares", async ({ page }, info) => {
  const path = info.outputPath("split.speedscope.json");
  podprof("export", capture("split"), "-o", path);
  await page.goto(pathToFileURL(SPEEDSCOPE).href);
  await page.locator("input[type=file]").setInputFiles(path);
  await page.getByText("Sandwich").click();
  const top = answer("top", capture("split"));
  for (const name of ["hot", "warm", "cool"]) {
    const row = page.getByRole("row").filter({ has: page.getByText(name, { exact: true }) });
    const percent = Number(/\(([\d.]+)%\)/.exec(await row.innerText())?.[1]);
    expect(Math.abs(percent - (100 * named(top.functions, name).total) / top.total)).toBeLessThanOrEqual(0.51);
  }
});
