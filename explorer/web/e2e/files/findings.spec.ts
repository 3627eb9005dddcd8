import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { BUILD, capture, PROGRAMS } from "../support/cli.ts";
import { expect, test } from "../support/test.ts";

function recordRegexCompilation(file: string): string {
  const command = ["sh", "-c", 'timeout 2 "$0" regex-compilation || true', `${BUILD}/workloads/causes`];
  execFileSync(`${PROGRAMS}/podprof-agent`, ["record", "--frequency", "997", "-o", file, "--", ...command], {
    stdio: "pipe",
  });
  return file;
}

test("the first finding leads the page, and its evidence is a click away", async ({ page, view, explorer }, info) => {
  await view(recordRegexCompilation(info.outputPath("regex.pb.gz")));
  await expect(page.getByRole("region", { name: "Findings" })).toContainText("compiling regular expressions");
  await page.getByRole("button", { name: "1 finding" }).click();
  await page.screenshot({ path: info.outputPath("findings.png") });
  await page.getByRole("button", { name: "Show the evidence" }).click();
  expect(await explorer.parameter("selected")).toContain("regcomp");
});

// eslint-disable-next-line no-empty-pattern -- Playwright wants the fixtures named, and this takes none.
test("the protocol's own client goes from a finding to its cause", async ({}, info) => {
  const source = recordRegexCompilation(info.outputPath("regex.pb.gz"));
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: `${PROGRAMS}/podprof`, args: ["mcp"] }));
  async function call(name: string, given: Record<string, unknown>): Promise<string> {
    const { content, isError } = await client.callTool({ name, arguments: given });
    const text = (content as { text: string }[])[0]?.text ?? "";
    expect(isError, text).toBe(false);
    return text;
  }
  interface Rows {
    findings: { id: string; function: string }[];
    functions: { name: string }[];
  }
  const rows = async (name: string, given: Record<string, unknown>) => JSON.parse(await call(name, given)) as Rows;
  try {
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["list_targets", "list_sessions", "explain"]));
    expect(names).not.toContain("capture");

    const [finding] = (await rows("explain", { source })).findings;
    expect(finding?.id).toBe("regex-compilation");
    expect(await call("callees", { source, function: finding?.function })).toContain("regcomp");
    expect(await call("callers", { source, function: finding?.function })).toContain("main");
    expect((await rows("top", { source, limit: 3 })).functions).toHaveLength(3);
    const changes = await rows("compare", { base: capture("split"), source: capture("regressed") });
    expect(changes.functions[0]?.name).toContain("warm");
  } finally {
    await client.close();
  }
});
