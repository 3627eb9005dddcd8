// `podprof view` with the user's own kubeconfig.
import { execFileSync } from "node:child_process";
import { answer } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";
import { given } from "./given.ts";

const inNamespace = () => ["-n", given("NAMESPACE")];
const kubectl = (...words: string[]) => execFileSync("kubectl", [...inNamespace(), ...words], { encoding: "utf8" });

test("the list shows sessions in a period, with the reason for a failure, and a click opens one", async ({
  page,
  view,
  explorer,
}) => {
  await view(inNamespace());
  const session = (name: string) => page.getByRole("rowgroup", { name, exact: true });
  await expect(session("both")).toContainText(/Succeeded.*checkout.*CPUOff-CPU/);
  const reason = kubectl("get", "prof/lost", "-o", 'jsonpath={.status.conditions[?(@.type=="Finished")].reason}');
  await expect(session("lost")).toContainText(new RegExp(`Failed.*${reason} \\S`));
  await expect(session("lost").getByRole("link")).toHaveCount(0);

  await explorer.button("Last 24 hours").click();
  await page.getByLabel("From").fill("2020-01-01T00:00");
  await page.getByLabel("To", { exact: true }).fill("2020-01-02T00:00");
  await explorer.button("Apply").click();
  await expect(page.getByRole("heading", { name: "No sessions in this period" })).toBeVisible();
  await page.goBack();

  await session("both").click();
  await explorer.expectTotal(answer("top", "session/both", ...inNamespace()));
});

test("filters suggest Kubernetes' attributes, and lanes by pod alone are refused", async ({ page, view, explorer }) => {
  await view(inNamespace(), "sources=session/both");
  const attributes = [
    "k8s.namespace.name",
    "k8s.deployment.name",
    "deployment.environment.name",
    "service.name",
    "k8s.pod.name",
    "service.instance.id",
  ];
  const where = [];
  await explorer.button("Filter").click();
  for (const attribute of attributes) {
    await page.getByLabel("Attribute").last().fill(attribute);
    await page.getByLabel("Value").last().focus();
    await page.getByRole("listbox").getByRole("option").first().click();
    where.push("--where", `${attribute}=${await page.getByLabel("Value").last().inputValue()}`);
    await explorer.button("Add condition").click();
  }
  await page.getByLabel("Attribute").last().blur();
  await explorer.button("Apply").click();
  await expect(explorer.chips()).toContainText(["Deployment is checkout", "Environment is <b>staging</b>"]);
  const narrowed = answer("top", "session/both", ...inNamespace(), ...where);
  expect(narrowed.total).toBeLessThan(answer("top", "session/both", ...inNamespace()).total);
  await explorer.expectTotal(narrowed);

  await explorer.tab("Flame chart").click();
  await expect(explorer.graph("Flame chart").getByRole("heading").first()).toHaveText(
    /Node node\d.*CPU \d|CPU \d.*Node node\d/,
  );
  await explorer.radio("Off-CPU").check();
  await explorer.pickKeys("Samples group by", ["k8s.pod.name"]);
  await expect(page.getByRole("alert")).toContainText(/overlap|at once|same time/);
});

test("the form finds one process, shows the YAML, and creates a session whose phase is live", async ({
  page,
  view,
  explorer,
}) => {
  await view(inNamespace());
  await page.getByRole("link", { name: "New profile" }).click();
  await expect(page.getByLabel("Frequency")).toHaveValue("50");
  await expect(page.getByRole("combobox", { name: "Duration" })).toHaveValue("1m");
  const pods = page.getByRole("radio", { name: /^(checkout-|cart$)/ });
  await expect(pods).toHaveCount(3);
  for (const [filter, value, count] of [
    ["Application", "checkout", 2],
    ["Instance", "cart", 1],
    ["Node IP", given("NODE_IP"), 1],
    ["Node name", "node2", 1],
  ] as const) {
    await page.getByLabel(filter).fill(value);
    await expect(pods).toHaveCount(count);
    await page.getByLabel(filter).fill("");
    await page.getByLabel(filter).blur();
  }

  await pods
    .and(page.getByLabel(/^checkout-/))
    .first()
    .check();
  await expect(page.getByRole("radio", { name: /^split \[/ })).toBeVisible();
  await explorer.radio("cart").check();
  // It must not start the session, and leave the form.
  await page.getByLabel("Application").press("Enter");
  await page.getByLabel("Application").blur();
  await explorer.button("Find processes").click();
  await page.getByRole("radio", { name: /^split \[/ }).check({ timeout: 90_000 });
  await page.getByRole("checkbox", { name: "Off-CPU" }).check();
  await page.getByLabel("Frequency").fill("199");
  await page.getByLabel("Name", { exact: true }).fill("by-form");
  await page.getByRole("combobox", { name: "Duration" }).fill("soon");
  await expect(page.getByRole("alert")).toContainText("duration", { ignoreCase: true });
  await page.getByRole("combobox", { name: "Duration" }).fill("10m");
  await expect(page.getByLabel("YAML", { exact: true })).toContainText(/kind: ProfileSession[^]*duration: 10m/);
  await explorer.button("Start profiling").click();

  const session = page.getByRole("rowgroup", { name: "by-form" });
  await expect(session).toContainText("Running", { timeout: 90_000 });
  expect(JSON.parse(kubectl("get", "prof/by-form", "-o", "jsonpath={.spec}"))).toMatchObject({
    types: ["cpu", "off-cpu"],
    frequency: 199,
    target: { pods: ["cart"], containers: ["main"], processes: { pids: [expect.any(Number)] } },
  });
  await explorer.button("Stop", session).click();
  await expect(session).toContainText("Succeeded", { timeout: 90_000 });
  await session.getByRole("link").click();
  await explorer.expectTotal(answer("top", "session/by-form", ...inNamespace()));
});

test("the form keeps what was typed, takes any pid, and starts one session for a double click", async ({
  page,
  view,
  explorer,
}) => {
  await view(inNamespace(), "page=new");
  await explorer.radio("cart").check();
  await page.getByLabel("Another process in main").fill("31999");
  await page.getByRole("combobox", { name: "Duration" }).fill("1s");
  await page.getByLabel("Name", { exact: true }).fill("both");
  await expect(page.getByLabel("YAML", { exact: true })).toContainText(/name: both[^]*31999/);
  await explorer.button("Start profiling").click();
  await expect(page.getByRole("alert")).toContainText("already exists");
  await page.getByLabel("Name", { exact: true }).fill("");
  await expect(page.getByRole("alert")).toBeHidden();
  await explorer.button("Start profiling").dblclick();

  const session = page.getByRole("rowgroup").filter({ hasText: "process 31999" });
  await expect(session).toContainText(/NoSamples No process/, { timeout: 90_000 });
  await expect(session).toHaveCount(1);
  await page.goBack();
  await expect(page.getByRole("combobox", { name: "Duration" })).toHaveValue("1s");
});

test("an open session can be stopped, and shows its new run when it is opened again", async ({
  page,
  view,
  explorer,
}) => {
  const spec = { duration: "continuous", window: "2s", target: { pods: ["cart"] }, output: { store: "minio" } };
  const session = { apiVersion: "podprof.dev/v1alpha1", kind: "ProfileSession", metadata: { name: "again" }, spec };
  execFileSync("kubectl", [...inNamespace(), "apply", "-f", "-"], { input: JSON.stringify(session) });
  await view(inNamespace());
  const row = page.getByRole("rowgroup", { name: "again" });
  await row.getByRole("link").click({ timeout: 90_000 });
  await explorer.button("Stop").click();
  await expect(page.getByText("Live", { exact: true })).toBeHidden({ timeout: 90_000 });
  await explorer.expectTotal(answer("top", "session/again", ...inNamespace()));

  await page.getByRole("link", { name: "Sessions" }).click();
  kubectl("patch", "prof/again", "--type=merge", "-p", '{"spec":{"stop":false,"duration":"2s","frequency":499}}');
  await expect(row).toContainText(/Succeeded(?!.*Continuous)/, { timeout: 90_000 });
  kubectl("wait", "prof/again", "--for=jsonpath={.status.run}=2");
  kubectl("wait", "prof/again", "--for=condition=Finished", "--timeout=90s");
  await row.getByRole("link").click();
  await explorer.expectTotal(answer("top", "session/again", ...inNamespace()));

  kubectl("delete", "prof/again");
  await explorer.button("Refresh").click();
  await explorer.button("Back to the sessions").click();
  await expect(page.getByRole("heading", { name: "Sessions" })).toBeVisible();
});

test("a firing opens with its limits on the chart, and compares with the calm before", async ({
  page,
  view,
  explorer,
}, info) => {
  await view(["-n", given("OTHER_NAMESPACE")]);
  const recorder = page.getByRole("rowgroup", { name: "night", exact: true });
  await expect(recorder).toContainText(/Firing 1 Manual.*<b>slow<\/b>/);
  await page.screenshot({ path: info.outputPath("sessions.png") });
  await recorder.getByRole("link", { name: "Firing 1", exact: true }).click();
  await expect(explorer.graph()).toBeVisible();
  await expect(page.locator(".plot-limit")).toBeVisible();
  await expect(page.locator(".plot-throttled").first()).toBeVisible();
  await expect(page.locator(".plot-event.firing")).toHaveCount(1);
  await expect(page.getByRole("region", { name: "Findings" })).toContainText("by its CPU limit of 40m");
  await page.screenshot({ path: info.outputPath("firing.png") });
  await page.goBack();
  await recorder.getByRole("link", { name: /calm before/ }).click();
  await expect(explorer.tab("Compare")).toHaveAttribute("aria-selected", "true");
  await expect(explorer.graph()).toBeVisible();
});

test("a namespace that does not exist is named, and a deleted pod does not stay chosen", async ({
  page,
  view,
  explorer,
}) => {
  await view(inNamespace(), "namespace=nowhere");
  await expect(page.getByRole("heading", { name: /perhaps no namespace “nowhere”/ })).toBeVisible();

  kubectl("run", "brief", "--image=localhost/podprof-workloads:dev", "--", "sleep", "inf");
  kubectl("wait", "pod/brief", "--for=condition=Ready", "--timeout=90s");
  await view(inNamespace(), "page=new");
  await explorer.radio("brief").check();
  await expect(explorer.button("Start profiling")).toBeEnabled();
  kubectl("delete", "pod/brief", "--now");
  await expect(explorer.button("Start profiling")).toBeDisabled({ timeout: 90_000 });
});

test("a service counts once under two sessions, and is live only while one of them runs", async ({
  page,
  view,
  explorer,
}) => {
  const start = (name: string, target: object) => {
    const spec = { duration: "continuous", window: "2s", frequency: 499, target, output: { store: "minio" } };
    const session = { apiVersion: "podprof.dev/v1alpha1", kind: "ProfileSession", metadata: { name }, spec };
    execFileSync("kubectl", [...inNamespace(), "apply", "-f", "-"], { input: JSON.stringify(session) });
  };
  const twins = ["twin-a", "twin-b"];
  for (const name of twins) start(name, { pods: ["cart"] });
  kubectl("run", "naps", "--image=localhost/podprof-workloads:dev", "--", "sh", "-c", "while sleep 0.05; do :; done");
  start("other", { pods: ["naps"] });
  const stored = (name: string) => Number(kubectl("get", `prof/${name}`, "-o", "jsonpath={.status.artifacts.total}"));
  for (const name of twins) await expect.poll(() => stored(name), { timeout: 90_000 }).toBeGreaterThanOrEqual(6);
  for (const name of twins) kubectl("patch", `prof/${name}`, "--type=merge", "-p", '{"spec":{"stop":true}}');
  for (const name of twins) kubectl("wait", `prof/${name}`, "--for=condition=Finished", "--timeout=90s");

  await view(inNamespace(), "page=services");
  await explorer.button("Last 24 hours").click();
  await explorer.button("Any time").click();
  const summed = page.waitForResponse("**/api/functions");
  await page.getByRole("link", { name: "cart" }).click();
  const { total } = (await (await summed).json()) as { total: number };
  const [one = 0, other = 0] = twins.map((name) => answer("top", `session/${name}`, ...inNamespace()).total);
  expect(total).toBeGreaterThan(0.7 * Math.max(one, other));
  expect(total).toBeLessThan(0.8 * (one + other));
  await explorer.settled();
  await expect(page.getByText("Live", { exact: true })).toBeHidden();

  await explorer.pickKeys("Source", ["naps"]);
  await expect(page.getByText("Live", { exact: true })).toBeVisible();
  expect(await explorer.parameter("sources")).toBe("service/naps");
  kubectl("delete", "prof", "other", ...twins);
  kubectl("delete", "pod/naps", "--now");
});
