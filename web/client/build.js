// Builds static/piggyback.js, and fails if it has outgrown its budget.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const maxGzipped = 12_000;
const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(path, "utf8");

/** Lists the names that TypeScript source declares as members. */
const members = (source) => source.replace(/\/\*[\s\S]*?\*\//g, "").match(/\w+(?=\??[:(<])/g);

/** Lists the names that others rely on: the platform's, the public API's, and those in JSON on the wire. */
function reservedNames() {
  const files = execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--listFilesOnly"], {
    cwd: root,
    encoding: "utf8",
  });
  const platform = files.split(/\r?\n/).filter((file) => /lib\.[\w.]+\.d\.ts$/.test(file));
  const interfaces = ["protocol/handshake.ts", "webtransport.ts"].flatMap((file) =>
    read(`${root}web/client/src/${file}`).match(/interface \w+ \{[\s\S]*?^\}/gm),
  );
  return new Set([...platform.map(read), read(`${root}web/client/src/api.ts`), ...interfaces].flatMap(members));
}

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: ["web/client/src/index.ts"],
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  mangleProps: /./,
  reserveProps: new RegExp(`^(${[...reservedNames()].join("|")})$`),
  write: false,
});
const [{ contents }] = outputFiles;
writeFileSync(`${root}static/piggyback.js`, contents);

const gzipped = gzipSync(contents, { level: 9 }).length;
console.log(`static/piggyback.js: ${contents.length} bytes, ${gzipped} gzipped (limit ${maxGzipped})`);
if (gzipped > maxGzipped) {
  console.error("The client is over its size limit.");
  process.exitCode = 1;
}
