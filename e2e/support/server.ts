import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const built = new Set<string>();

/** Builds a Go main package, such as "./cmd/piggyback", once per run, and returns the binary's path. */
export function build(pkg: string): string {
  const binary = join(root, ".tools", "e2e", basename(pkg));
  if (!built.has(pkg)) {
    execFileSync("go", ["build", "-o", binary, pkg], { cwd: root, stdio: "inherit" });
    built.add(pkg);
  }
  return binary;
}

export interface Server {
  /** The origin of the first URL that it printed, such as "http://127.0.0.1:41234". */
  url: string;
  /** All that it has printed so far, on stdout and stderr. */
  output(): string;
  /** Signals it (default SIGTERM), and resolves when it has gone. After 10 s it is killed. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** Builds and starts a Go program, and waits for it to print its URL. Ask it for the address 127.0.0.1:0. */
export async function start(pkg: string, ...args: string[]): Promise<Server> {
  const child = spawn(build(pkg), args, { cwd: root, stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(child, "close").finally(() => process.off("exit", kill));
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output += text;
        const match = /https?:\/\/[\w.:[\]-]+:\d+(?=\D)/.exec(output);
        if (match) resolve(match[0]);
      });
    }
    closed.then(() => reject(new Error(`${pkg} ended without printing a URL:\n${output}`)), reject);
  });
  return {
    url,
    output: () => output,
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      const timer = setTimeout(kill, 10_000);
      await closed;
      clearTimeout(timer);
    },
  };
}
