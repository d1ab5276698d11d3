import type { Page } from "@playwright/test";
import { expect, test } from "./fixtures.ts";

const row = (page: Page, number: number) => page.getByRole("row").filter({ hasText: new RegExp(`^#${number}(?!\\d)`) });
const click = (page: Page, name: string) => page.getByRole("button", { name }).click();

for (const [transport, tag] of [
  ["webtransport", " @firefox"],
  ["websocket", ""],
]) {
  test(`a None message waits, then rides out with a High one, over ${transport}${tag}`, async ({ open }) => {
    const page = await open(`/lab?transport=${transport}`);
    await click(page, "Send a None message");
    await expect(page.locator("#lane-none")).toHaveText(/#1 · [\d.]+ s/); // longer than any hold
    await expect(row(page, 1).locator(".story")).toHaveText("Waiting for a ride");
    await expect(row(page, 1).locator(".back")).toBeEmpty();

    await click(page, "Send a High message");
    await expect(row(page, 1).locator(".story")).toHaveText("Rode out with #2 (High)");
    for (const n of [1, 2]) await expect(row(page, n).locator(".back")).toHaveText(/\d m?s/);
    await expect(page.getByRole("status")).toContainText("That is piggybacking");
  });
}

test("a message with any options returns, or the lab says why not", async ({ open }) => {
  const page = await open("/lab");
  const send = () => page.getByRole("button", { name: "Send", exact: true }).click();
  await page.getByLabel("Text").fill("<i>hi</i>");
  await page.getByLabel("Channel", { exact: true }).fill("31");
  const deliveries = ["ordered", "reliable", "reliable-sequenced", "unreliable", "sequenced", "latest"];
  for (const [n, delivery] of deliveries.entries()) {
    await page.getByLabel("Delivery").selectOption(delivery);
    await send();
    await expect(row(page, n + 1).locator(".back")).toHaveText(/\d m?s/);
    await expect(row(page, n + 1)).toContainText("<i>hi</i>");
  }
  await page.getByLabel("Remove the key").check();
  await send();
  await expect(row(page, 7)).toContainText("(removal)High Latest 31, key 7");
  await expect(row(page, 7).locator(".back")).toHaveText(/\d m?s/);

  await click(page, "Replace a value");
  await expect(row(page, 9).locator(".story")).toHaveText("Replaced, never sent");
  await expect(row(page, 10).locator(".story")).toHaveText("Left after the hold");
  await click(page, "Let one expire");
  await expect(row(page, 11).locator(".story")).toHaveText("Expired, never sent");

  await page.getByLabel("Delivery").selectOption("ordered");
  await page.getByLabel("Extra bytes").fill("2000000");
  await send();
  await expect(page.locator("#refusal")).toContainText("Not sent");
  await page.getByLabel("Extra bytes").fill("100000");
  await page.getByLabel("Priority").selectOption("none");
  await send();
  await expect(row(page, 12).locator(".story")).toHaveText("Left with a full buffer");
  await expect(row(page, 12).locator(".back")).toHaveText(/\d m?s/);
});
