import { defineConfig } from "@playwright/test";
import { browserOptions } from "./e2e/support/browser.ts";

export default defineConfig({
  outputDir: "../../build/web-test-results",
  forbidOnly: true,
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 30_000 },
  reporter: [["list"], ["./e2e/support/noSkips.ts"]],
  use: {
    launchOptions: browserOptions(),
    viewport: { width: 1440, height: 900 },
    timezoneId: "UTC",
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "captures", testDir: "e2e/support", testMatch: "record.setup.ts" },
    { name: "files", testDir: "e2e/files", dependencies: ["captures"] },
    // tests/cluster/test_explorer_page.py runs these on the test cluster's network.
    { name: "cluster", testDir: "e2e/cluster" },
    { name: "bench", testDir: "e2e/bench" },
  ],
});
