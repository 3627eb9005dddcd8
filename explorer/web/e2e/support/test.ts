import { test as base, expect } from "@playwright/test";
import { Explorer } from "./explorer.ts";
import { type Server, startServer } from "./server.ts";

interface Fixtures {
  /** Starts `podprof view` with these arguments, and opens its page. */
  view: (words: string | string[], query?: string) => Promise<Server>;
  explorer: Explorer;
  watchdog: undefined;
}

/** The page shows a refused request itself, and the test cluster's explorer is on plain HTTP. */
const HARMLESS = /^(Failed to load resource|The Cross-Origin-Opener-Policy header has been ignored)/;

export const test = base.extend<Fixtures>({
  view: async ({ page }, provide, info) => {
    const servers: Server[] = [];
    await provide(async (words, query) => {
      const server = await startServer([words].flat(), info.outputPath("config"));
      servers.push(server);
      await page.goto(server.address(query));
      return server;
    });
    for (const server of servers) await server.stop();
  },

  explorer: ({ page }, provide) => provide(new Explorer(page)),

  // Every test also shows that the page throws nothing, keeps to its security policy, and asks no other host.
  watchdog: [
    async ({ page }, provide) => {
      const problems: string[] = [];
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("dialog", (dialog) => problems.push(`a script opened a dialog: ${dialog.message()}`));
      page.on("console", (message) => {
        if (message.type() === "error" && !HARMLESS.test(message.text())) problems.push(message.text());
      });
      page.on("request", (request) => {
        const { protocol, host } = new URL(request.url());
        const elsewhere =
          protocol.startsWith("http") && !request.isNavigationRequest() && host !== new URL(page.url()).host;
        if (elsewhere) problems.push(`asked ${request.url()}`);
      });
      await provide(undefined);
      expect(problems).toEqual([]);
    },
    { auto: true },
  ],
});

export { expect };
