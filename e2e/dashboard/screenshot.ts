// Retakes docs/images/dashboard.png: the page of a session that is playing the demo.

import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { chromium } from "@playwright/test";
import config from "../playwright.config.js";
import { start } from "../support/server.js";

const path = fileURLToPath(new URL("../../docs/images/dashboard.png", import.meta.url));
const maxBytes = 300_000;

const demo = await start("./cmd/piggyback", "demo", "--addr=127.0.0.1:0", "--bots=1");
const browser = await chromium.launch(config.projects?.[0].use?.launchOptions);
try {
  const game = await browser.newPage({ viewport: { width: 900, height: 600 } });
  await game.goto(demo.url);
  const link = await game.locator('#my-session[href*="/sessions/"]').getAttribute("href");
  const page = await browser.newPage({
    viewport: { width: 1280, height: 872 },
    deviceScaleFactor: 1.25,
    colorScheme: "dark",
    reducedMotion: "reduce",
  });
  await page.goto(demo.url + link);
  await page.getByRole("button", { name: "Mobile" }).click();
  await page.mouse.move(0, 0);

  // Under the Flag policy what is off screen waits. Wander until the map is quiet enough to show that.
  await game.locator("#policy-flag").check();
  const longRides = page.locator("#flushes tr:nth-child(-n + 9):has([data-column=riders] .load):has(.late)");
  for (let round = 0; round < 4 || (round < 60 && (await longRides.count()) < 3); round++) {
    await game.locator("#stage").focus();
    await game.keyboard.press("dsaw"[Math.floor(round / 6) % 4], { delay: 600 });
    await game.locator("#chat-text").fill("over here");
    await game.keyboard.press("Enter");
    await game.waitForTimeout(2000);
  }
  await page.screenshot({ path });
} finally {
  await browser.close();
  await demo.stop();
}

const { size } = statSync(path);
console.log(`docs/images/dashboard.png: ${size} bytes (limit ${maxBytes})`);
if (size > maxBytes) process.exitCode = 1;
