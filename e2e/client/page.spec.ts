import { expect, open, state, test, transports } from "./fixtures.ts";

for (const [transport, over] of transports) {
  test(`a player kicked 100 times gets the last message and the reason each time ${over}`, async ({ page, server }) => {
    const stories = await page.evaluate(async (transport) => {
      const stories = [];
      for (let i = 0; i < 100; i++) {
        const s = await connect("/connect", { transport });
        const story: string[] = [];
        s.on("message", (m) => story.push(text(m)));
        s.on("suspend", () => story.push("suspended"));
        s.send("!kick", { priority: "immediate" });
        const { code, reason } = await next(s, "close");
        stories.push([...story, code, reason].join(", "));
      }
      return stories;
    }, transport);
    expect(stories).toEqual(Array(100).fill("last words, kicked, speed hack"));
    await expect.poll(() => state(server)).toMatchObject({ sessions: 0, opened: 100 });
  });

  test(`a page reloaded 50 times leaves no session, goroutine or error ${over}`, async ({ page, server }) => {
    const before = await state(server);
    for (let i = 0; i < 50; i++) {
      await page.evaluate(async (transport) => ask(await connect("/connect", { transport }), "hi"), transport);
      await page.reload();
    }
    await expect.poll(() => state(server)).toMatchObject({ sessions: 0, opened: 50 });
    expect(Object.values((await state(server)).closes)).toEqual(Array(50).fill("normal"));
    // The browser keeps up to six idle HTTP connections, each with a goroutine.
    await expect.poll(async () => (await state(server)).goroutines).toBeLessThanOrEqual(before.goroutines + 8);
    expect(server.output()).not.toMatch(/level=(WARN|ERROR)/);
  });
}

for (const stream of [true, false]) {
  test(`a leaving page says goodbye where beacons are blocked, ${stream ? "with" : "without"} an open stream`, async ({
    page,
    server,
  }) => {
    const id = await page.evaluate(async (stream) => {
      navigator.sendBeacon = () => true;
      const s = await connect("/connect", { transport: "webtransport" });
      s.send("hi", { delivery: stream ? "ordered" : "latest" });
      await next(s, "message");
      if (stream) s.send("last", { priority: "none" });
      return s.id;
    }, stream);
    await page.goto("about:blank");
    await expect.poll(async () => (await state(server)).closes[id]).toBe("normal");
  });
}

test("a leaving page says goodbye though its beacon and its last writes are lost", async ({ page, server }) => {
  const id = await page.evaluate(async () => {
    navigator.sendBeacon = () => true;
    const s = await connect("/connect", { transport: "webtransport" });
    WritableStreamDefaultWriter.prototype.write = async () => {};
    return s.id;
  });
  await page.goto("about:blank");
  await expect.poll(async () => (await state(server)).closes[id]).toBe("normal");
});

test("a tab whose timers run once a minute stays connected, and Immediate leaves at once", async ({ page, launch }) => {
  await open(page, (await launch()).url);
  const seen = await page.evaluate(async (transports) => {
    const native = setTimeout;
    Object.assign(globalThis, { setTimeout: (f: () => void, _: number, ...args: []) => native(f, 60_000, ...args) });
    return Promise.all(
      transports.map(async ([transport]) => {
        const s = await connect("/connect", { transport });
        const events: string[] = [];
        s.on("suspend", ({ reason }) => events.push(reason));
        await new Promise((resolve) => native(resolve, 6000)); // past the silence timeout
        const before = s.stats().bytesSent;
        const echo = ask(s, "now");
        return { events, leftAtOnce: s.stats().bytesSent > before, echo: await echo, state: s.state };
      }),
    );
  }, transports);
  expect(seen).toEqual(Array(2).fill({ events: [], leftAtOnce: true, echo: "now", state: "connected" }));
});

test("50 datagrams that arrive while the main thread stalls for 400 ms are all kept @firefox", async ({
  page,
  server,
}) => {
  const numbers = await page.evaluate(async (url) => {
    const s = await connect(url, { transport: "webtransport" });
    const burst = collect(s, 51);
    // The stall begins with whatever comes first: the word that announces the burst, or its first datagram.
    await ask(s, "!burst");
    for (const until = performance.now() + 400; performance.now() < until; );
    return (await burst).filter((m) => m.delivery === "unreliable").map((m) => m.data[0]);
  }, `${server.url}/connect`);
  expect(numbers.sort((a, b) => a - b)).toEqual(Array.from({ length: 50 }, (_, i) => i));
});
