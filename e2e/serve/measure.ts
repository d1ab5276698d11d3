// Measures what docs/bridge.md reports, on Linux:  node --import tsx e2e/serve/measure.ts hop|cost|idle
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "../support/server.js";
import { killAll, piggyback, startBackend, startGateway, startNATS } from "./processes.js";

type Figures = Record<string, number>;
type Layout = "one gateway" | "two gateways" | "backend";
type Parts = Record<string, Server[]> & { gateway: Server[] };

const runs = 3;
const seconds = 6;

async function arrange(layout: Layout): Promise<Parts> {
  if (layout === "one gateway") return { gateway: [await startGateway("--dev")] };
  const nats = await startNATS();
  const gateway = (...flags: string[]) => startGateway("--dev", "--nats", nats.url, ...flags);
  if (layout === "two gateways") return { gateway: [await gateway(), await gateway()], nats: [nats] };
  const backend = [await startBackend(nats.url, "e2e/serve/echo.js")];
  return { gateway: [await gateway("--backend=all")], nats: [nats], backend };
}

function sum(processes: Server[], file: string, read: (text: string) => number): number {
  return processes.reduce((total, p) => total + read(readFileSync(`/proc/${p.pid}/${file}`, "utf8")), 0);
}

/** User and system time, in microseconds. The kernel counts hundredths of a second. */
const cpu = (processes: Server[]): number =>
  sum(processes, "stat", (text) => {
    const fields = text.slice(text.lastIndexOf(")")).split(" ");
    return (Number(fields[12]) + Number(fields[13])) * 10_000;
  });

const kibibytes = (processes: Server[]): number =>
  sum(processes, "status", (text) => Number(/VmRSS:\s*(\d+)/.exec(text)?.[1]));

/** Runs `piggyback load`, and samples the servers once all its clients are sending. */
async function measure(layout: Layout, clients: number, flags: string): Promise<Figures> {
  const parts = await arrange(layout);
  const empty = kibibytes(parts.gateway);
  const args = `load --json --url=${parts.gateway.map((g) => g.url)} --clients=${clients} --duration=${seconds + 3}s ${flags}`;
  const load = spawn(piggyback(), args.split(" "));
  const output = load.stdout.toArray();
  const closed = once(load, "close");
  await new Promise((resolve) => {
    load.stderr.on("data", (text) => `${text}`.includes(` ${clients}/`) && resolve(0));
    closed.then(resolve);
  });
  await sleep(1000);
  const began = performance.now();
  const before = Object.values(parts).map(cpu);
  await sleep(seconds * 1000);
  const playerSeconds = (clients * (performance.now() - began)) / 1000;
  const figures: Figures = { "KiB a player": (kibibytes(parts.gateway) - empty) / clients };
  for (const [i, [name, processes]] of Object.entries(parts).entries()) {
    figures[`${name} µs/s a player`] = (cpu(processes) - before[i]) / playerSeconds;
  }
  const [status] = await closed;
  const report = (await output).join("");
  if (status !== 0) throw new Error(`piggyback ${args} failed:\n${report}`);
  const { latencyMs, sentPerSecond } = JSON.parse(report);
  await killAll();
  return {
    ...figures,
    "sent/s": sentPerSecond,
    "p50 ms": latencyMs.p50,
    "p99 ms": latencyMs.p99,
    "load average": loadavg()[0],
  };
}

const layouts: Layout[] = ["one gateway", "two gateways", "backend"];
const suites: Record<string, [Layout, number, string][]> = {
  hop: layouts.map((layout) => [layout, 2, "--transport=websocket --priority=immediate --rate=200"]),
  cost: [
    ["one gateway", 200, "--transport=webtransport --delivery=latest"],
    ...layouts.map((layout): [Layout, number, string] => [layout, 200, "--transport=websocket --delivery=latest"]),
  ],
  idle: ["websocket", "webtransport"].map((transport) => ["one gateway", 2000, `--transport=${transport} --rate=0`]),
};

const suite = suites[process.argv[2]];
if (!suite) throw new Error(`name one of: ${Object.keys(suites).join(", ")}`);
// The cases take turns, so that a busy minute does not fall on one of them.
const results: Figures[][] = suite.map(() => []);
for (let run = 0; run < runs; run++) {
  for (const [i, test] of suite.entries()) results[i].push(await measure(...test));
}
for (const [i, test] of suite.entries()) {
  console.log(test.join(", "));
  for (const name of Object.keys(results[i][0])) {
    const [least, median, most] = results[i].map((r) => Number(r[name].toPrecision(3))).sort((a, b) => a - b);
    console.log(`  ${name}: ${median} (${least}–${most})`);
  }
}
