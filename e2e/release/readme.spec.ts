import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { freePort, root, start } from "../support/server.js";

const read = (path) => readFileSync(join(root, path), "utf8").replace(/^\s+/gm, "");

test("the README's server and client are the example, and it runs", async ({ context, request }) => {
  const readme = read("README.md");
  expect(read("examples/hello/main.go")).toContain(/```go\n([^`]+)```/.exec(readme)[1]);
  expect(readme).toContain(read("examples/hello/main.js"));

  const server = await start("./examples/hello", `--addr=127.0.0.1:${await freePort()}`);
  try {
    await expect(() => request.get(server.url)).toPass();
    const [a, b] = [await context.newPage(), await context.newPage()];
    await Promise.all([a.goto(server.url), b.goto(server.url)]);
    await expect(async () => {
      await a.mouse.move(0, 0);
      await a.mouse.move(30, 40);
      await expect(b.locator("#pointer")).toHaveText(/Player [12]: 30, 40/, { timeout: 500 });
    }).toPass();
    await b.getByLabel("Say").fill("<b>hello</b>");
    await b.keyboard.press("Enter");
    await expect(a.locator("#chat")).toHaveText(/Player [12]: <b>hello<\/b>/);
  } finally {
    await server.stop();
  }
});
