// The build renames properties. This checks that it keeps those that a page uses.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as built from "../../../static/piggyback.js";
import { connectSettings } from "../src/options.ts";
import { browser } from "./browser.ts";

/** Uses every option, and returns all that the page is shown. */
async function observe(t, connect) {
  const { gateway, open, pass } = browser(t, connect);
  const { s } = await open({ ...connectSettings({}), token: "t", params: { room: "hall" } });
  const seen = [Object.keys(s), gateway.link.hello];
  s.on("message", (m) => seen.push({ ...m, sentAt: typeof m.sentAt }));
  const receipt = (outcome) => seen.push(outcome);
  s.send(null, { priority: "low", delivery: "latest", channel: 3, key: 7, remove: true, receipt });
  s.send("stale", { priority: "none", delivery: "unreliable", ttl: 5, receipt });
  gateway.send("news");
  await pass(100);
  seen.push(s.stats());
  const closing = s.close({ code: 1001, reason: "done" });
  await pass(100);
  t.mock.timers.reset();
  return [...seen, gateway.heard, { ...(await closing) }];
}

test("the built client shows a page what the source does", async (t) => {
  assert.deepEqual(await observe(t, built.connect), await observe(t));
});
