import type { ConnectOptions, Session } from "./api.js";
import { dial } from "./dial.js";
import { checkToken, connectSettings, expect } from "./options.js";
import { ClientSession, limitsOf } from "./session.js";

export * from "./api.js";

/**
 * Opens a session with the gateway at url, which may be relative to the page. While the gateway is unreachable or
 * stopping it keeps trying, until the timeout. It rejects with a CloseError then, or at once if it is refused.
 */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Session> {
  const settings = connectSettings(options);
  const { token, params, signal } = options;
  const address = new URL(url, globalThis.location?.href).href.replace(/^ws/, "http").replace(/#.*/, "");
  expect(/^https?:/.test(address), "url", "http or https");
  let session!: ClientSession;
  await dial({
    url: address,
    settings,
    hello: async () => ({
      token: checkToken(typeof token === "function" ? await token() : token),
      params,
      limits: limitsOf(settings),
    }),
    accept(link, welcome, rtt, fallbackReason) {
      session = new ClientSession(address, settings, welcome);
      session.adopt(link, welcome, rtt, fallbackReason);
    },
    passing: (why) => why.code === "shutdown",
    timeout: settings.timeout,
    code: "unreachable",
    signal,
  });
  return session;
}
