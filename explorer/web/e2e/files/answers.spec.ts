// The page leads with the answer, and keeps it in sight.
import { answer, capture } from "../support/cli.ts";
import { boundsOf } from "../support/explorer.ts";
import { foldedFile } from "../support/folded.ts";
import { expect, test } from "../support/test.ts";

const MIXED = capture("mixed");

test("the table charges a wait to its caller, and says so", async ({ page, view, explorer }) => {
  await view(MIXED, "type=off-cpu&where=thread.name=timers");
  await expect(explorer.names("Functions").first()).toHaveText(/^nap/);
  await expect(page.getByRole("note").first()).toContainText("nearest caller in your code");
  await explorer.button("Charge the last frame").click();
  const leaf = answer("top", MIXED, "--type", "off-cpu", "--where", "thread.name=timers").functions[0];
  await expect(explorer.names("Functions").first()).toHaveText(leaf?.name ?? "");
});

test("direct callers stand together, and the keyboard keeps its place", async ({ page, view, explorer }) => {
  const callers = ["a", "b", "c", "d", "e"];
  await view(foldedFile("many.folded", ...callers.map((name) => `main;outer;inner;${name};leaf 20`)));
  await explorer.row("Functions", "leaf").focus();
  await page.keyboard.press("Enter");
  await expect(explorer.names("Back traces")).toHaveText(["leaf", ...callers]);
  const low = await boundsOf(explorer.region("Selected function"));
  await explorer.button("Enlarge details").click();
  expect((await boundsOf(explorer.region("Selected function"))).height).toBeGreaterThan(1.5 * low.height);

  for (const key of ["b", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(explorer.names("Back traces").first()).toHaveText("a");
  await expect(explorer.row("Back traces", "a")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(explorer.row("Functions", "a")).toBeFocused();
});

test("grouped rows show their group, and are selected one at a time", async ({ page, view, explorer }) => {
  await view(MIXED, "groupBy=thread.name&search=__libc_start_main");
  await explorer
    .rows("Functions")
    .filter({ has: page.locator(".group-tag", { hasText: /^split$/ }) })
    .first()
    .click();
  await expect(page.locator("table.functions tr[aria-selected=true]")).toHaveCount(1);
  await expect(page.getByRole("list", { name: "Threads that ran it" }).getByRole("listitem")).toHaveText([/^split/]);
});

test("a search reaches matches that are out of sight", async ({ page, view, explorer }) => {
  await view(foldedFile("small.folded", "main;big 9000", "main;a;b;needle 1"), "tab=tree&search=needle");
  await expect(page.locator("tr.matched")).toBeInViewport();

  await view(capture("split"), "tab=timeline&search=cool");
  const whole = await page.getByTestId("window").textContent();
  await explorer.button("Next match").click();
  await expect(page.locator("mark")).toHaveText(/^1 of \d+ matched$/);
  await expect(page.getByTestId("window")).not.toHaveText(whole ?? "");
});

test("two files of one name are told apart, and compare with no chart", async ({ page, view, explorer }) => {
  const base = foldedFile("main/cpu.folded", "main;fell 50", "main;grew 1000", "main;rest 8950");
  await view(
    [base, foldedFile("branch/cpu.folded", "main;fell 50", "main;grew 2000", "main;rest 7950")],
    "tab=compare",
  );
  await expect(explorer.button("Source main/cpu.folded", explorer.region("Baseline"))).toBeVisible();
  await expect(explorer.names("Changes")).toContainText(["grew", "rest"]);
  await expect(page.locator(".chart")).toHaveCount(0);
});

test("threads show what they allocate in Memory", async ({ view, explorer }) => {
  await view(MIXED, "tab=threads&type=alloc");
  await expect(explorer.rows("Threads").first().locator("td").nth(2)).toHaveText(/^[\d.]+ [KMG]iB$/);
});

test("a small window hides neither a tab nor a series", async ({ page, view, explorer }) => {
  await page.setViewportSize({ width: 1024, height: 800 });
  await view(MIXED, "type=off-cpu&sumBy=thread.id");
  const series = page.getByRole("list", { name: "Series" }).getByRole("listitem");
  await expect(series).toHaveCount(9);
  await expect(series.last()).toBeInViewport({ ratio: 1 });
  const [tab, search] = [await boundsOf(explorer.tab("Compare")), await boundsOf(page.getByRole("searchbox"))];
  expect(search.x >= tab.x + tab.width || search.y >= tab.y + tab.height).toBe(true);
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`hints have a contrast of 4.5 on each ${colorScheme} surface`, async ({ page, view, explorer }) => {
    await page.emulateMedia({ colorScheme });
    await view(capture("split"));
    await explorer.settled();
    const luminance = async (name: string) => {
      const colour = await page.evaluate((variable) => {
        document.body.style.color = `var(${variable})`;
        return getComputedStyle(document.body).color;
      }, name);
      const linear = (colour.match(/\d+/g) ?? []).map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
      return [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => sum + weight * (linear[index] ?? NaN), 0.05);
    };
    for (const surface of ["--surface", "--sunken", "--raised"]) {
      const ratio = (await luminance("--faint")) / (await luminance(surface));
      expect(Math.max(ratio, 1 / ratio)).toBeGreaterThan(4.5);
    }
  });
}
