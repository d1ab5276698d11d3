import type { ConnectOptions, Session } from "./api.js";
import { type Adopt, dial } from "./dial.js";
import { checkText, connectSettings, expect } from "./options.js";
import { newSession } from "./session.js";

export * from "./api.js";

/**
 * Opens a session with the gateway at url, which may be relative to the page. While the gateway is unreachable or
 * stopping it keeps trying, until the timeout. It rejects with a CloseError then, or at once if it is refused.
 */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Session> {
  const settings = connectSettings(options);
  const { token, params, signal } = options;
  const address = new URL(url, globalThis.location?.href).href.replace(/^ws/, "http");
  expect(/^http/.test(address), "url", "http or https");
  signal?.throwIfAborted();

  const hello = async () => ({
    token: checkText("token", typeof token === "function" ? await token() : token),
    params,
  });
  let giveUp!: () => void;
  return new Promise<Session>((resolve, reject) => {
    const begin: Adopt = (...first) => resolve(newSession(address, settings, first));
    const stop = dial(address, settings, hello, begin, reject);
    giveUp = () => {
      stop();
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", giveUp);
  }).finally(() => signal?.removeEventListener("abort", giveUp));
}
