// Builds report.html, the template of `podprof export --format html`: one file with its script, style and font inside.
import { createHash } from "node:crypto";
import { defineConfig, type Plugin } from "vite";
import { outDir } from "./vite.config.ts";

/** `kReportDataMarker` of assets.h. */
const DATA_MARKER = "@PODPROF_REPORT_DATA@";

const hashSource = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

function page(script: string, style: string): string {
  const policy = `default-src 'none'; script-src ${hashSource(script)}; style-src ${hashSource(style)}; font-src data:`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>podprof</title>
<style>${style}</style>
<div id="root"></div>
<noscript>This report needs JavaScript. For a flame graph without it, use podprof export --format svg.</noscript>
<script type="application/json" id="report">${DATA_MARKER}</script>
<script>${script}</script>
</html>
`;
}

const oneFile: Plugin = {
  name: "one-file",
  enforce: "post",
  generateBundle(_options, bundle) {
    let script = "";
    let style = "";
    for (const [name, file] of Object.entries(bundle)) {
      if (file.type === "chunk") script += file.code.replace(/<(\/script|!--)/gi, "\\x3C$1");
      else style += Buffer.from(file.source).toString();
      Reflect.deleteProperty(bundle, name);
    }
    this.emitFile({ type: "asset", fileName: "report.html", source: page(script, style) });
  },
};

export default defineConfig({
  logLevel: "warn",
  publicDir: false,
  plugins: [oneFile],
  build: {
    outDir,
    emptyOutDir: false,
    assetsInlineLimit: Infinity,
    cssCodeSplit: false,
    modulePreload: false,
    reportCompressedSize: false,
    rolldownOptions: {
      input: "src/report/main.tsx",
      output: { format: "iife", comments: { legal: true } },
      checks: { moduleLevelDirective: false, bundlerTimings: false },
    },
  },
});
