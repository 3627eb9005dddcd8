import { defineConfig } from "vitest/config";

export const outDir = process.env.PODPROF_WEB_OUTPUT ?? "../../build/explorer/web/dist";

// `npm run dev` forwards the API to a running `podprof view`, which only answers its own origin.
const server = process.env.PODPROF_SERVER ?? "http://127.0.0.1:7070";

export default defineConfig({
  base: "./",
  logLevel: "warn",
  build: {
    outDir,
    emptyOutDir: true,
    // The content security policy allows no inline script and no data: font.
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    license: { fileName: "licenses.txt" },
    rolldownOptions: { checks: { moduleLevelDirective: false, bundlerTimings: false } },
  },
  server: { proxy: { "/api": { target: server, changeOrigin: true, headers: { Origin: server } } } },
  test: { include: ["src/**/*.test.ts"], pool: "threads", isolate: false },
});
