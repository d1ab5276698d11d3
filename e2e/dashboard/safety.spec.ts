import { expect } from "@playwright/test";
import { test } from "./fixtures.js";

test("a name and a reason show as text, and a closed session stays readable", async ({ page, open, player }) => {
  const name = "<script>alert(1)</script>";
  await open("");
  const mallory = await player(name);
  await page.getByRole("link", { name }).click();
  await expect(page.locator("h1")).toHaveText(name);
  await mallory.script({ priority: "immediate" }, { do: "kick" });
  await expect(page.locator("#status")).toHaveText("Ended");
  for (const _ of ["as pushed", "as loaded"]) {
    await expect(page.locator("#verdict")).toContainText(/kicked\s*<b>cheating<\/b>/);
    await expect(page.locator('[data-cause="immediate"]')).toBeVisible();
    await expect(page.getByRole("button", { name: "Apply" })).toBeDisabled();
    await page.reload();
  }
});

test("the policy stops an inline script, and the controls another site", async ({ page, gateway, player, request }) => {
  const ada = await player("Ada");
  const session = `${gateway.url}/dashboard/sessions/${ada.id}`;
  await page.goto(session);
  await expect(page.addScriptTag({ content: "window.ran = true" })).rejects.toThrow(/Content.Security.Policy/);

  await page.goto(gateway.url.replace("127.0.0.1", "localhost"));
  await page.setContent(`<form method="post" action="${session}/link"><button name="loss" value="100">Go</button>`);
  const answer = page.waitForResponse(`${session}/link`);
  await page.getByRole("button").click();
  expect((await answer).status()).toBe(403);

  const foreign = await request.post(`${session}/link`, { form: { loss: 100 }, headers: { Host: "other.example" } });
  expect([foreign.status(), await foreign.text()]).toEqual([403, expect.stringContaining("Config.Hosts")]);
  expect(await (await request.get(`${session}/trace.json`)).json()).not.toHaveProperty("simulated");
});
