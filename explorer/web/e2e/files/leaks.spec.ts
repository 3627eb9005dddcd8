import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { formatValue } from "../../src/format/units.ts";
import { answer, BUILD, PROGRAMS } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";

/** Four readings of a Go program that leaks between them. */
async function readings(place: (name: string) => string): Promise<string[]> {
  execFileSync("/usr/bin/go", ["build", "-o", place("leaks"), `${BUILD}/../tests/workloads/go/leaks.go`]);
  const program = spawn(place("leaks"), ["leak"]);
  const lines = createInterface(program.stdout)[Symbol.asyncIterator]();
  const files = ["1", "2", "3", "4"].map((name) => place(`${name}.pb.gz`));
  try {
    await lines.next();
    for (const file of files) {
      program.stdin.write("\n");
      await lines.next();
      const flags = ["--type", "heap,goroutines", "--duration", "100ms", "--pid", String(program.pid)];
      execFileSync(`${PROGRAMS}/podprof-agent`, ["record", ...flags, "-o", file], { stdio: "pipe" });
    }
  } finally {
    program.kill();
  }
  return files;
}

test("levels show their last reading, and a leak leads to its flame graph", async ({ page, view, explorer }, info) => {
  test.slow();
  const files = await readings((name) => info.outputPath(`windows/${name}`));
  const last = answer("top", ...files.slice(-1));
  await view(info.outputPath("windows"));
  await explorer.expectTotal(last);
  await expect(explorer.radio("Heap")).toBeChecked();

  await explorer.tab("Leaks").click();
  const leaked = answer("top", ...files, "--keep-stack", "inlinedBlock").total;
  await expect(explorer.rows("Leaks")).toHaveText([/main\.inlinedBlock leaks\.go:\d+/]);
  await expect(explorer.rows("Leaks")).toContainText(formatValue(leaked, "bytes"));
  await explorer.radio("Goroutines").click();
  await expect(explorer.rows("Leaks")).toHaveText([/main\.forgotten.*100400/]);
  await page.screenshot({ path: info.outputPath("leaks.png") });
  await explorer.rows("Leaks").click();
  await expect(explorer.graph()).toBeVisible();
  expect(await explorer.parameter("selected")).toBe("main.forgotten");
});
