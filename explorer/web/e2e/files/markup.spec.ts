import { readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { answer, capture, chainTo, podprof } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";

const FUNCTION = "</script><img src=x onerror=alert(1)>";
const THREAD = "<img src=y>";
const POD = "<img src=z>";

/** Kubernetes allows no such pod name, but a file from elsewhere may hold one: here the host's label is made into it. */
function withPodLabel(): string {
  const entry = (text: string) => `\x32${String.fromCharCode(text.length)}${text}`;
  const profile = gunzipSync(readFileSync(capture("markup"))).toString("latin1");
  const file = test.info().outputPath("<img src=w>.pprof");
  writeFileSync(
    file,
    profile.replace(entry("host.name"), entry("k8s.pod.name")).replace(entry(hostname()), entry(POD)),
    "latin1",
  );
  return file;
}

test("function, thread, pod and view names that look like HTML stay text", async ({ page, view, explorer }) => {
  const file = withPodLabel();
  const expectNoMarkup = () => expect(page.locator("img")).toHaveCount(0);
  await view(file, "sumBy=k8s.pod.name");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("<img src=w>.pprof");
  await expect(page.getByRole("list", { name: "Series" })).toContainText(POD);
  await explorer.pointAt(chainTo(answer("tree", file).root, FUNCTION));
  await expect(explorer.tooltip()).toContainText(FUNCTION);
  await explorer.click();
  await expect(explorer.region("Selected function")).toContainText(THREAD);
  await expect(explorer.row("Back traces", FUNCTION)).toBeVisible();
  await expectNoMarkup();
  await explorer.button("Keep its stacks").click();
  await explorer.expectTotal(answer("top", file, "--keep-stack", "onerror"));

  await explorer.tab("Threads").click();
  await explorer.row("Threads", THREAD).click();
  await expect(explorer.chips().first()).toContainText("<img src=y");
  await explorer.button("Filter").click();
  await page.getByLabel("Attribute").last().fill("k8s.pod.name");
  await page.getByLabel("Value").last().focus();
  await expect(page.getByRole("listbox")).toContainText(POD);
  await expectNoMarkup();
  await explorer.button("Close").click();

  await explorer.tab("Flame chart").click();
  await explorer.pickKeys("Samples group by", ["k8s.pod.name", "thread.name"]);
  await expect(explorer.graph("Flame chart").getByRole("heading")).toContainText([POD]);
  await explorer.button("Saved views").click();
  await page.getByLabel("Name of the view").fill(THREAD);
  await explorer.button("Save as").click();
  await expect(explorer.button(`Delete ${THREAD}`)).toBeVisible();
  await expectNoMarkup();
});

test("such names stay text in the HTML export", async ({ page, explorer }) => {
  const report = test.info().outputPath("report.html");
  podprof("export", withPodLabel(), "--group-by", "k8s.pod.name", "-o", report);
  await page.goto(pathToFileURL(report).href);
  await expect(explorer.row("Functions", FUNCTION)).toContainText(POD);
  await expect(page.locator("img")).toHaveCount(0);
});
