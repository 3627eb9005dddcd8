// The chart's explorer, for users who have a Kubernetes token and no keys to the bucket.
import type { Explorer } from "../support/explorer.ts";
import { answer } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";
import { given } from "./given.ts";

async function signIn(explorer: Explorer, token: string) {
  await explorer.page.getByLabel("Token").fill(token);
  await explorer.button("Sign in").click();
}

const cliTotal = (source: string, ...flags: string[]) => answer("top", source, "-n", given("NAMESPACE"), ...flags);

test("a viewer reads their own namespace's results, and nothing of another's", async ({ page, explorer }) => {
  await page.goto(given("EXPLORER_URL"));
  await signIn(explorer, "not-a-token");
  await expect(page.getByRole("alert")).toContainText("token");
  await signIn(explorer, given("VIEWER_TOKEN"));
  await expect(page.getByRole("rowgroup", { name: "both" })).toBeVisible();
  await explorer.button("All namespaces").click();
  await expect(page.getByRole("option")).toHaveText(["All namespaces", given("NAMESPACE")]);
  await expect(page.locator("body")).not.toContainText(given("OTHER_NAMESPACE"));
  await page.keyboard.press("Escape");
  await explorer.button("Saved views").click();
  await expect(page.getByRole("dialog")).toContainText("Each namespace has its own saved views");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "both" }).click();
  await explorer.expectTotal(cliTotal("session/both"));

  for (const query of ["sources=session/secret", "sources=service/vault", "page=sessions", "page=services"]) {
    await page.goto(`${given("EXPLORER_URL")}?namespace=${given("OTHER_NAMESPACE")}&${query}`);
    await expect(page.getByRole("alert")).toContainText("may not");
  }
  await explorer.button("Saved views").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("may not");
});

test("a service opens over a period, and a saved view is shared within its namespace", async ({ page, explorer }) => {
  const total = cliTotal("session/both", "--keep-stack", "function=warm");
  await page.goto(`${given("EXPLORER_URL")}?namespace=${given("NAMESPACE")}&page=services`);
  await signIn(explorer, given("EDITOR_TOKEN"));
  await page.getByRole("link", { name: "checkout" }).click();
  await explorer.button("Last 24 hours").click();
  await explorer.button("Last 15 minutes").click();
  await explorer.expectTotal(cliTotal("session/both"));
  await explorer.row("Functions", "warm").click();
  await explorer.button("Keep its stacks").click();
  await explorer.button("Saved views").click();
  await page.getByLabel("Name of the view").fill("warm paths");
  await explorer.button("Save as").click();
  await expect(explorer.button("Delete warm paths")).toBeVisible();
  await page.keyboard.press("Escape");

  await page.getByRole("link", { name: "Sessions" }).click();
  await explorer.button("Sign out").click();
  await signIn(explorer, given("VIEWER_TOKEN"));
  await explorer.button("Saved views").click();
  await explorer.button(/^warm paths/).click();
  await explorer.expectTotal(total);
});
