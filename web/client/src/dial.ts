// Makes connections: the race between the transports, the handshake on the winner, and the retries.

import { CloseError } from "./api.js";
import { explain, type Link } from "./link.js";
import type { Settings } from "./options.js";
import { Reader } from "./protocol/frame.js";
import { type Discovery, type Hello, helloFrame, parseWelcome, type Welcome } from "./protocol/handshake.js";
import { WebSocketLink } from "./websocket.js";
import { WebTransportLink } from "./webtransport.js";

/** How long WebTransport is left alone after it has failed. Chromium slows down a page that keeps failing. */
const failureMemory = 60_000;
/** After a change of network, a fetch can wait on a dead connection while a new WebSocket would work. */
const discoveryPatience = 1500;
const firstBackoff = 200;
const maxBackoff = 2000;

export const clock = (): number => Math.floor(performance.now());

const failures = new Map<string, { reason: string; until: number }>();

/** Makes "auto" go straight to WebSocket for a while. */
export function avoidWebTransport(url: string, reason: string): void {
  failures.set(url, { reason, until: clock() + failureMemory });
}

/** Returns why WebTransport is not worth trying, if it is not. */
function ruledOut(url: string, auto: boolean): string | undefined {
  if (typeof WebTransport === "undefined") return "this page has no WebTransport";
  if (!auto) return;
  if (globalThis.navigator?.vendor?.startsWith("Apple")) return "WebKit browsers default to WebSocket";
  const failure = failures.get(url);
  if (failure && clock() < failure.until) return failure.reason;
}

export interface Dial {
  url: string;
  settings: Settings;
  /** Makes each try's hello. */
  hello(): Hello | Promise<Hello>;
  /** Takes over a welcomed link, and sets its callbacks, before another frame is read. */
  accept(link: Link, welcome: Welcome, rtt: number, fallbackReason?: string): void;
  /** Reports whether a refusal is worth another try. */
  passing?(why: CloseError): boolean;
  /** How long to keep trying, and the code to give up with. */
  timeout: number;
  code: "unreachable" | "lost";
  signal?: AbortSignal;
}

/** Tries until a connection is accepted, with jittered exponential backoff. */
export function dial(d: Dial): Promise<void> {
  return new Promise((resolve, reject) => {
    let trouble = "no answer";
    let backoff = firstBackoff;
    let over = false;
    let cancel: (() => void) | undefined;

    const stop = () => {
      over = true;
      cancel?.();
      clearTimeout(timer);
      d.signal?.removeEventListener("abort", aborted);
    };
    const giveUp = (why: unknown) => {
      stop();
      reject(why);
    };
    const aborted = () => giveUp(d.signal?.reason);
    const ended = (failure?: string | CloseError) => {
      if (!failure) {
        stop();
        resolve();
      } else if (typeof failure === "string" || d.passing?.(failure)) {
        trouble = explain(failure);
        const pause = setTimeout(start, backoff * (0.5 + Math.random()));
        cancel = () => clearTimeout(pause);
        backoff = Math.min(2 * backoff, maxBackoff);
      } else {
        giveUp(failure);
      }
    };
    const start = async () => {
      try {
        const hello = helloFrame(await d.hello());
        if (!over) cancel = attempt(d, hello, ended);
      } catch (error) {
        giveUp(error);
      }
    };

    d.signal?.throwIfAborted();
    d.signal?.addEventListener("abort", aborted);
    const timer = setTimeout(() => giveUp(new CloseError(d.code, `${d.url}: ${trouble}`)), d.timeout);
    start();
  });
}

/**
 * Makes one try, and returns a function that abandons it. Unless it is abandoned, it calls ended once: with nothing if
 * a link was accepted, with a CloseError that is final, or with the trouble that may pass.
 */
function attempt(d: Dial, hello: Uint8Array<ArrayBuffer>, ended: (failure?: string | CloseError) => void): () => void {
  const { url, settings } = d;
  const auto = settings.transport === "auto";
  const links = new Set<Link>();
  const discovery = new AbortController();
  let over = false;
  let fallbackTimer: ReturnType<typeof setTimeout> | undefined;
  let fallbackReason: string | undefined;
  let socket: Link | undefined;
  let winner: Link | undefined;
  /** Whether WebTransport was tried, so that its losing says something about the network. */
  let raced = false;

  const endRace = () => {
    discovery.abort();
    clearTimeout(fallbackTimer);
    for (const link of links) {
      if (over || link !== winner) link.close();
    }
  };
  const cancel = () => {
    over = true;
    clearTimeout(timer);
    endRace();
  };
  const end = (failure?: string | CloseError) => {
    if (over) return;
    cancel();
    ended(failure);
  };
  const failed = (reason: string) => {
    // Whichever was preferred this time, the next try gives the other its chance.
    if (winner && winner !== socket) avoidWebTransport(url, `WebTransport failed: ${reason}`);
    else failures.delete(url);
    end(fallbackReason ? `${fallbackReason}, and ${reason}` : reason);
  };
  const timer = setTimeout(failed, settings.timeout / 2, "no answer");

  const enter = (link: Link) => {
    links.add(link);
    link.onEnd = (reason) => {
      links.delete(link);
      if (link !== socket && !winner) fallBack(`WebTransport failed: ${reason}`);
      else if (winner || !links.size) failed(reason);
    };
    link.onOpen = () => {
      winner = link;
      endRace();
      if (link !== socket) fallbackReason = undefined;
      const sentAt = clock();
      link.onFrames = (frames) => {
        const r = new Reader(frames);
        try {
          const welcome = parseWelcome(r);
          if (raced && fallbackReason) avoidWebTransport(url, fallbackReason);
          d.accept(link, welcome, Math.max(clock() - sentAt - welcome.held, 0), fallbackReason);
        } catch (why) {
          return end(why as CloseError);
        }
        links.clear();
        end();
        link.onFrames?.(r.take());
      };
      link.greet(hello);
    };
    return link;
  };

  /** Starts the WebSocket, if that is allowed and it has not started. */
  const fallBack = (reason?: string) => {
    if (over || winner) return;
    if (settings.transport === "webtransport") return end(reason);
    fallbackReason = reason;
    if (socket) {
      if (!links.size) failed("the WebSocket failed too");
      return;
    }
    try {
      socket = enter(new WebSocketLink(url));
    } catch (error) {
      end(new CloseError("unreachable", explain(error)));
    }
  };
  const fallBackAfter = (delay: number, reason: string) => {
    clearTimeout(fallbackTimer);
    if (auto && !socket) fallbackTimer = setTimeout(fallBack, delay, reason);
  };
  /** Acts on WebTransport being impossible, which another try would not change. */
  const without = (reason: string) => (auto ? fallBack(reason) : end(new CloseError("unreachable", reason)));

  const begin = async () => {
    if (over) return;
    if (settings.transport === "websocket") return fallBack();
    const reason = ruledOut(url, auto);
    if (reason) return without(reason);
    fallBackAfter(discoveryPatience, "discovery did not answer");
    let step = "discovery";
    try {
      // Certificates rotate, so every try asks again.
      const response = await fetch(url, { cache: "no-store", signal: discovery.signal });
      if (!response.ok) throw `status ${response.status}`;
      const found: Discovery = await response.json();
      if (over || winner) return;
      if (!found.webtransport) return without("the gateway offers no WebTransport");
      step = "WebTransport";
      raced = true;
      enter(new WebTransportLink(found.webtransport, found.certificateHashes));
      fallBackAfter(settings.fallbackDelay, "WebTransport did not connect in time: UDP may be blocked");
    } catch (error) {
      // A page learns nothing from a fetch that CORS has blocked. The WebSocket is told why.
      fallBack(`${step} failed: ${explain(error)}`);
    }
  };
  // The caller gets cancel before anything can end.
  queueMicrotask(begin);
  return cancel;
}
