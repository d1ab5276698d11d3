import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { build } from "../support/server.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const running = new Set<Process>();

export interface Process {
  pid: number;
  /** The first group of the pattern that showed it to be ready. */
  address: string;
  output(): string;
  /** Resolves with its exit status, which is null if the signal ended it. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

async function launch(program: string, args: string[], ready: RegExp, env: object = {}): Promise<Process> {
  const child = spawn(program, args, { cwd: root, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(child, "close").finally(() => process.off("exit", kill));
  let output = "";
  const address = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output += text;
        const match = ready.exec(output);
        if (match) resolve(match[1]);
      });
    }
    closed.then(() => reject(new Error(`${program} ended before it was ready:\n${output}`)), reject);
  });
  const started: Process = {
    pid: child.pid as number,
    address,
    output: () => output,
    async stop(signal = "SIGTERM") {
      running.delete(started);
      child.kill(signal);
      return (await closed)[0];
    },
  };
  running.add(started);
  return started;
}

export async function killAll(): Promise<void> {
  await Promise.all([...running].map((p) => p.stop("SIGKILL")));
}

export const piggyback = (): string => build("./cmd/piggyback");
export const natsServer = (): string => build("github.com/nats-io/nats-server/v2");

/** Its address is its URL. */
export function startGateway(...flags: string[]): Promise<Process> {
  const ports = ["--addr=127.0.0.1:0", "--admin-addr=127.0.0.1:0", "--nats-listen=127.0.0.1:0"];
  return launch(piggyback(), ["serve", ...ports, ...flags], /is at (http:\S+) /);
}

/** Its address is host:port. Give that again to restart it. */
export function startNATS(address = "127.0.0.1:-1"): Promise<Process> {
  const [host, port] = address.split(":");
  return launch(natsServer(), ["-a", host, "-p", port], /client connections on (\S+)\n.*Server is ready/s);
}

export function startBackend(nats: string, script = "examples/node-backend/backend.js"): Promise<Process> {
  return launch(process.execPath, [script], /on NATS at (\S+)\n/, { NATS_URL: nats });
}
