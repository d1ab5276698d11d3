// Builds static/piggyback.js, and fails if it has outgrown its budget.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { minify } from "terser";

const maxGzipped = 12_000;
const path = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Lists the members that a source file's interfaces and classes declare. */
function members(file) {
  const source = readFileSync(path(`src/${file}`), "utf8").replace(/\/\*[\s\S]*?\*\//g, "");
  return source.match(/(interface|class) [\s\S]*?^\}/gm).flatMap((type) => type.match(/\w+(?=\??[:(<])/g));
}

const { outputFiles } = await build({
  entryPoints: [path("src/index.ts")],
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  // The platform has these names too, so terser would keep them. The client uses them on its own objects only.
  mangleProps:
    /^(append|body|end|events|expires|fill|finish|floor|frame|head|left|mark|next|number|offset|open|order|ownKeys|put|release|sample|take|target|waiting|weight)$/,
  tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
  write: false,
});
const { code } = await minify(outputFiles[0].text, {
  module: true,
  ecma: 2022,
  compress: { passes: 3, pure_getters: true, unsafe_arrows: true, lhs_constants: false },
  // Terser keeps the platform's names. These files declare the public API, JSON on the wire, and newer platform names.
  mangle: { properties: { reserved: ["api.ts", "protocol/handshake.ts", "webtransport.ts"].flatMap(members) } },
});
writeFileSync(path("../../static/piggyback.js"), code);

const gzipped = gzipSync(code, { level: 9 }).length;
console.log(`static/piggyback.js: ${code.length} bytes, ${gzipped} gzipped (limit ${maxGzipped})`);
if (gzipped > maxGzipped) {
  console.error("The client is over its size limit.");
  process.exitCode = 1;
}
