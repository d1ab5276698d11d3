// Builds the dashboard's script and style sheet, which the Go package embeds.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const licence = readFileSync(new URL("../../node_modules/morphdom/LICENSE", import.meta.url), "utf8");

await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["src/main.ts", "styles/main.css"],
  entryNames: "dashboard.min",
  outdir: "assets",
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  banner: { js: `/*! Includes morphdom.\n${licence.trim()}\n*/` },
});
