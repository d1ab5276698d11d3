import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { launch, root, type Server } from "../support/server.js";

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();

// Each player shows a card, and the higher one wins.
const game = `
import { connect, type Message, type Session } from "piggyback-client";

const query = new URLSearchParams(location.search);
const card = Number(query.get("card"));
const session: Session = await connect("/connect", { params: { room: "table" } });
session.on("join", () => session.send(Uint8Array.of(card), { delivery: "latest", key: 1 }));
session.on("message", (m: Message) => {
  if (!m.removed) document.title = card > m.data[0] ? "won" : "lost";
});
// @ts-expect-error: the types must know the priorities
export const wrong = () => session.send("", { priority: "urgent" });
`;

test("the binary and the npm package install in an empty folder, and play a round", async ({ context }) => {
  test.setTimeout(240_000); // with a cold build cache
  const [dist, folder] = [mkdtempSync(join(tmpdir(), "dist")), mkdtempSync(join(tmpdir(), "game"))];
  const platform = run(root, "go", "env", "GOOS", "GOARCH").split("\n");
  let server: Server | undefined;
  try {
    const tarball = run(root, "scripts/dist.sh", dist, platform.join("/"));
    copyFileSync(join(dist, `piggyback-${platform.join("-")}`), join(folder, "piggyback"));
    expect(run(folder, "go", "version", "-m", "piggyback")).toContain("CGO_ENABLED=0");
    expect(run(folder, "./piggyback", "version")).toMatch(/^piggyback \S+, wire protocol 1/);

    writeFileSync(join(folder, "package.json"), `{ "type": "module" }`);
    run(folder, "npm", "install", "--offline", "--no-audit", join(dist, tarball));
    writeFileSync(join(folder, "game.ts"), game);
    writeFileSync(join(folder, "index.html"), `<!doctype html><script type="module" src="game.js"></script>`);
    const tool = (name) => join(root, "node_modules/.bin", name);
    run(folder, tool("tsc"), "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "game.ts");
    run(folder, tool("esbuild"), "game.ts", "--bundle", "--format=esm", "--outfile=game.js", "--log-level=error");

    const flags = ["serve", "--dev", "--pages=.", "--addr=127.0.0.1:0", "--admin-addr=off"];
    server = await launch("./piggyback", flags, { cwd: folder });
    const [high, low] = [await context.newPage(), await context.newPage()];
    await high.goto(`${server.url}/?card=9`);
    await low.goto(`${server.url}/?card=4`);
    await expect(high).toHaveTitle("won");
    await expect(low).toHaveTitle("lost");
    expect(await server.stop()).toBe(0);
  } finally {
    await server?.stop();
    for (const path of [dist, folder]) rmSync(path, { recursive: true });
  }
});
