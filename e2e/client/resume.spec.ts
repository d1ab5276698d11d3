import { expect, open, state, test, transports } from "./fixtures.ts";

for (const [transport, over] of transports) {
  test(`a purchase whose ack is cut off is bought once ${over}`, async ({ page, server }) => {
    const seen = await page.evaluate(async (transport) => {
      let deaf = false;
      tap((direction, _, bytes) => (deaf && direction === "incoming" ? new Uint8Array() : bytes));
      const s = await connect("/connect", { transport });
      const events: string[] = [];
      s.on("suspend", () => events.push(s.state));
      s.on("resume", () => events.push(s.state));
      const resumed = next(s, "resume");
      deaf = true;
      s.send("!buy", { priority: "immediate" });
      await next(s, "suspend");
      deaf = false;
      const unacknowledged = s.backlog > 0;
      await resumed;
      return { events, unacknowledged, purchases: await ask(s, "!purchases") };
    }, transport);
    expect(seen).toEqual({ events: ["suspended", "connected"], unacknowledged: true, purchases: "1" });
    expect((await state(server)).opened).toBe(1);
  });

  test(`a resume at a gateway that does not hold the session says so ${over}`, async ({ page, launch }) => {
    const stranger = await launch("-origins", "*");
    await open(page, (await launch("-resume-url", `${stranger.url}/connect`)).url);
    const seen = await page.evaluate(async (transport) => {
      const s = await connect("/connect", { transport });
      s.send("!cut");
      const { code, reason } = await next(s, "close");
      return { code, reason };
    }, transport);
    expect(seen).toEqual({ code: "cannot-resume", reason: expect.stringContaining("can't resume") });
    expect((await state(stranger)).opened).toBe(0);
  });
}

test("10,000 numbered messages each way survive 20 cuts and changes of transport @firefox", async ({
  page,
  server,
}) => {
  const seen = await page.evaluate(async () => {
    const s = await connect("/connect", { fallbackDelay: 4000 });
    const native = WebTransport;
    const used = [s.transport];
    const echoes = collect(s, 10_000);
    for (let cut = 0; cut < 20; cut++) {
      Object.assign(globalThis, { WebTransport: cut % 2 ? native : undefined });
      for (let i = 0; i < 500; i++) {
        s.send(`${cut * 500 + i}`, { priority: i % 100 ? "high" : "immediate" });
        if (i === 250) s.send("!cut");
      }
      used.push((await next(s, "resume")).transport);
    }
    const numbers = (await echoes).map((m) => Number(text(m)));
    return { used, misplaced: numbers.filter((n, i) => n !== i).length, after: await ask(s, "no repeats") };
  });
  const used = Array.from({ length: 21 }, (_, i) => (i % 2 ? "websocket" : "webtransport"));
  expect(seen).toEqual({ used, misplaced: 0, after: "no repeats" });
  expect((await state(server)).opened).toBe(1);
});

test("streams stop while datagrams flow: it is noticed, and resumed on WebSocket", async ({ page, server }) => {
  const seen = await page.evaluate(async () => {
    let stopped = false;
    tap((direction, path, bytes) => (stopped && direction === "outgoing" && path === "stream" ? undefined : bytes));
    const s = await connect("/connect", { fallbackDelay: 4000, stallTimeout: 3000 });
    const before = s.transport;
    const suspended = next(s, "suspend");
    stopped = true;
    s.send("stuck");
    s.send("datagram", { delivery: "latest" });
    const echoes = (await collect(s, 2)).map(text);
    return { before, echoes, ...(await suspended), after: s.transport };
  });
  expect(seen).toEqual({
    before: "webtransport",
    echoes: ["datagram", "stuck"],
    reason: "a stream stopped making progress",
    after: "websocket",
  });
  expect((await state(server)).opened).toBe(1);
});

test("after the certificate has rotated, resumed and new connections succeed @firefox", async ({ page, launch }) => {
  await open(page, (await launch("-rotating")).url);
  const seen = await page.evaluate(async () => {
    const s = await connect("/rotating", { transport: "webtransport" });
    await fetch("/rotate", { method: "POST" });
    s.send("!cut");
    await next(s, "resume");
    return [await ask(s, "resumed"), await ask(await connect("/rotating", { transport: "webtransport" }), "new")];
  });
  expect(seen).toEqual(["resumed", "new"]);
});
