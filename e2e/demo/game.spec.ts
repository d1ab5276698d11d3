import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, placeOf, test } from "./fixtures.ts";

// Canvases are drawn in software here, so small ones are quicker.
test.use({ viewport: { width: 900, height: 760 } });

const often = { intervals: [50] };

async function walkSeen(walker: Page, name: string, watcher: Page): Promise<void> {
  const from = await placeOf(watcher, name);
  const key = from.x < 2000 ? "d" : "ArrowLeft"; // towards the middle, so that it stays in view
  const walked = async () => {
    await walker.keyboard.press(key, { delay: 100 });
    return ((await placeOf(watcher, name)).x - from.x) * (key === "d" ? 1 : -1);
  };
  await expect.poll(walked, often).toBeGreaterThan(10);
}

for (const [transport, shown, tag] of [
  ["webtransport", "WebTransport", " @firefox"],
  ["websocket", "WebSocket", ""],
]) {
  test(`two players see each other move and chat over ${transport}, and the dashboard shows it${tag}`, async ({
    open,
    browserName,
  }) => {
    const markup = "<script>alert(1)</script>";
    const ada = await open(`/?transport=${transport}&name=Ada`);
    const bob = await open(`/?transport=${transport}&name=${encodeURIComponent(markup)}`);
    for (const page of [ada, bob]) await expect(page.locator("#status")).toHaveText(new RegExp(`${shown} RTT \\d+ ms`));

    await walkSeen(ada, "Ada", bob);
    await walkSeen(bob, markup, ada);

    for (const [page, line] of [
      [ada, "hello <b>there</b>"],
      [bob, "wasd ✓"],
    ] as const) {
      await page.keyboard.press("Enter");
      await page.keyboard.type(line);
      await page.keyboard.press("Enter");
    }
    for (const page of [ada, bob]) {
      await expect(page.getByRole("log")).toContainText("Ada hello <b>there</b>");
      await expect(page.getByRole("log")).toContainText(`${markup} wasd ✓`);
      await expect(page.locator("#scores li")).toHaveCount(2);
    }

    const links = await Promise.all([ada, bob].map((page) => page.locator("#my-session").getAttribute("href")));
    const dashboard = await open("/dashboard");
    for (const [n, name] of ["Ada", markup].entries()) {
      const row = dashboard.locator(`[data-session="${links[n]?.split("/").pop()}"]`);
      await expect(row).toContainText(name);
      await expect(row).toContainText(new RegExp(transport, "i"));
    }
    await dashboard.goto(new URL(`${links[0]}`, dashboard.url()).href);
    await expect(dashboard.locator('[data-cause="tick"]').first()).toBeVisible();
    for (const channel of ["positions", "chat", "movement and firing"]) {
      await expect(dashboard.locator("body")).toContainText(channel);
    }

    // Firefox can drop a leaving page's last words, and its player then stays until the resume timeout.
    if (browserName === "chromium") {
      await bob.goto("about:blank");
      await expect(ada.locator("#nearby li")).toHaveText([/^Ada at/]);
    }
  });
}

test("the policy and the number of bots change while it runs", async ({ open }) => {
  const page = await open("/");
  const known = async () => Number(await page.locator("#known").textContent());
  await expect.poll(known, often).toBeGreaterThan(0);
  expect(await known()).toBeLessThan(60);

  await page.getByLabel("Bots").fill("3");
  await page.getByLabel("Flag").check();
  await page.keyboard.down("d"); // a viewer who moves makes the rest of the map leave
  await expect(page.locator("#known")).toHaveText("124"); // 120 drones, the bots and the player
  await page.keyboard.up("d");

  await page.getByLabel("Exact").check();
  await expect.poll(known, often).toBeLessThan(60);
  await page.getByLabel("Bots").fill("0");
  await expect(page.locator("#scores li")).toHaveCount(1);
});

test("an answer about the bots does not undo a policy that awaits its own", async ({ open }) => {
  const page = await open("/");
  await expect(page.locator("#scores li")).toHaveCount(1);
  await page.getByLabel("Flag").evaluate((radio: HTMLInputElement) => {
    radio.checked = true; // sends nothing, so no answer comes
  });
  await page.getByLabel("Bots").fill("3");
  await expect(page.locator("#scores li")).toHaveCount(4);
  await expect(page.getByLabel("Flag")).toBeChecked();
});

test("a player who holds a key walks on after a resume", async ({ open, demo, request }) => {
  const page = await open("/?name=Walker&transport=websocket");
  const x = async () => (await placeOf(page, "Walker")).x;
  const from = await x();
  const session = await page.locator("#my-session").getAttribute("href");
  await page.keyboard.down("d");
  await expect.poll(x, often).toBeGreaterThan(from);
  await request.post(`${demo.url}${session}/cut`);
  await expect.poll(x, often).toBeGreaterThan((await x()) + 300); // further than what was on its way
});

test("the browser code in docs/interest.md reads the demo's entities", async ({ open }) => {
  const manual = readFileSync(new URL("../../docs/interest.md", import.meta.url), "utf8");
  const page = await open("/lab");
  await page.evaluate(`import("/static/piggyback.js").then(async ({ connect }) => {
    const s = await connect("/connect", { params: { name: "Reader" } });
    ${/```js\n([^`]*)```/.exec(manual)?.[1]}
    s.send(Int8Array.of(0, 127, 0), { channel: 1 }); // moving brings values without the description
    globalThis.read = () => [...entities.values()].map((e) => [new TextDecoder().decode(e.description), e.state.length]);
  })`);
  await expect.poll(() => page.evaluate("read()"), often).toContainEqual(['{"name":"Reader","kind":"player"}', 7]);
});

test("a page at localhost may reach WebTransport at an IP address", async ({ open, demo }) => {
  const page = await open("/lab");
  await page.goto(`${demo.url.replace("127.0.0.1", "localhost")}/lab?transport=webtransport`);
  await expect(page.locator("#transport")).toHaveText("WebTransport");
});

test("a refusal is explained", async ({ open }) => {
  const page = await open(`/?name=${"x".repeat(33)}`);
  await expect(page.getByRole("alert")).toContainText("Could not connect: a name has 1 to 32 characters");
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true });

  test("a drag moves and a tap fires", async ({ open, context }) => {
    const page = await open("/?name=Thumb");
    await expect(page.getByText("Drag to move")).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    const from = await placeOf(page, "Thumb");
    const screen = await context.newCDPSession(page);
    await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: 100, y: 250 }] });
    await screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [{ x: 100, y: 330 }] });
    await expect.poll(async () => (await placeOf(page, "Thumb")).y, often).toBeGreaterThan(from.y + 50);
    await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    // A round is reloaded in 700 ms, so one look can miss it.
    await expect(async () => {
      await page.touchscreen.tap(100, 250);
      await page.locator("#ammo .spent").first().waitFor({ timeout: 1000 });
    }).toPass();
  });
});
