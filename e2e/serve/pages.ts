import { type BrowserContext, expect, type Page, test } from "@playwright/test";
import { killAll, natsServer, piggyback } from "./processes.js";

/** Builds outside any test's time, ends each test's processes, and fails a test whose page throws. */
export function useProcesses(): void {
  let errors: Error[];
  test.beforeAll(() => {
    test.setTimeout(300_000);
    piggyback();
    natsServer();
  });
  test.beforeEach(({ context, browserName }) => {
    errors = [];
    // Firefox counts as errors the WebSockets that lose their race.
    if (browserName !== "firefox") context.on("weberror", (thrown) => errors.push(thrown.error()));
  });
  test.afterEach(async () => {
    await killAll();
    expect(errors).toEqual([]);
  });
}

export async function open(context: BrowserContext, url: string): Promise<Page> {
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Opens the chat example, and asks to join it. */
export async function enter(context: BrowserContext, url: string, name: string): Promise<Page> {
  const page = await open(context, url);
  await page.getByLabel("Your name").fill(name);
  await page.getByRole("button", { name: "Join" }).click();
  return page;
}

export async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel("Message").fill(text);
  await page.getByLabel("Message").press("Enter");
}
