// Drives the protocol over one connection after another.

import {
  CloseError,
  type Code,
  type Events,
  type SendOptions,
  type Session,
  type State,
  type Stats,
  type Transport,
} from "./api.js";
import { avoidWebTransport, clock, dial } from "./dial.js";
import { Inbox } from "./inbox.js";
import type { Link } from "./link.js";
import { checkCode, payload, type Settings, sendOptions, whole } from "./options.js";
import { abort, close, lingerTime, phaseDone } from "./protocol/close.js";
import { never } from "./protocol/config.js";
import { attach, deadline, detach, Endpoint, fits } from "./protocol/endpoint.js";
import { flush, tick } from "./protocol/flush.js";
import type { Limits, Welcome } from "./protocol/handshake.js";
import { rankImmediate } from "./protocol/item.js";
import { Output, poll } from "./protocol/poll.js";
import { consume, receive } from "./protocol/receive.js";
import { checkSize, largest, send } from "./protocol/send.js";
import { stats } from "./protocol/stats.js";

/** How long a connection that looks dead is given: after a busy spell, timers can run before what has arrived. */
const benefitOfDoubt = 200;

export const limitsOf = ({ maxMessage, maxKeys, window }: Settings): Limits => ({ maxMessage, maxKeys, window });

export class ClientSession implements Session {
  readonly id: string;
  transport!: Transport;
  fallbackReason: string | undefined;

  readonly #settings: Settings;
  readonly #inbox = new Inbox();
  readonly #out = new Output();
  readonly #e: Endpoint;
  /** Aborted when the session is over. */
  readonly #life = new AbortController();
  readonly #closed: Promise<CloseError>;
  /** Where to resume. */
  #url: string;
  #welcome: Welcome;
  #epoch = 0;
  #link?: Link;
  /** Each reports whether its wait for room is over. */
  #waiters: (() => boolean)[] = [];

  #timer?: ReturnType<typeof setTimeout>;
  #timerAt = never;
  #woken = false;
  /** Why the connection looks dead, and when that will be believed. */
  #doubt?: { reason: string; until: number };

  constructor(url: string, settings: Settings, welcome: Welcome) {
    this.id = welcome.id;
    this.#url = url;
    this.#settings = settings;
    this.#welcome = welcome;
    this.#e = new Endpoint(settings, welcome, this.#inbox);
    const { signal } = this.#life;
    this.#closed = new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason)));
    globalThis.addEventListener?.("pagehide", () => this.#leavePage(), { signal });
  }

  get state(): State {
    return this.#e.why ? "closed" : this.#link ? "connected" : "suspended";
  }

  get rtt(): number {
    return this.#e.clock.rtt;
  }

  get backlog(): number {
    return this.#e.backlog;
  }

  now(): number {
    return this.#e.clock.start + this.#e.clock.time(clock());
  }

  stats(): Stats {
    return stats(this.#e, clock());
  }

  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void {
    this.#wake();
    return this.#inbox.on(name, listener);
  }

  send(data: unknown, options: SendOptions = {}): void {
    const o = sendOptions(options);
    this.#wake();
    send(this.#e, clock(), payload(data, o.remove), o);
    if (o.rank === rankImmediate) this.#transmit();
  }

  flush(): void {
    flush(this.#e);
    this.#transmit();
    this.#wake();
  }

  tick(): void {
    tick(this.#e, clock());
    this.#transmit();
    this.#wake();
  }

  waitForRoom(size = largest(this.#e)): Promise<void> {
    const e = this.#e;
    return new Promise((resolve, reject) => {
      checkSize(e, whole("size", size));
      this.#waiters.push(() => {
        if (e.why) reject(e.why);
        else if (fits(e, size)) resolve();
        else return false;
        return true;
      });
      this.#wake();
    });
  }

  close({ code = "normal", reason = "" }: { code?: Code; reason?: string } = {}): Promise<CloseError> {
    const why = new CloseError(checkCode(code), `${reason}`);
    if (this.state === "suspended") this.#beacon();
    close(this.#e, clock(), why);
    this.flush();
    return this.#closed;
  }

  /** Takes over a link that has just been welcomed. */
  adopt(link: Link, welcome: Welcome, rtt: number, fallbackReason?: string): void {
    const e = this.#e;
    const now = clock();
    if (welcome.id !== this.id) throw new CloseError("cannot-resume", "the gateway answered with another session");
    this.#url = new URL(welcome.resumeUrl || this.#url, this.#url).href;
    this.#welcome = welcome;
    this.#link = link;
    this.transport = link.transport;
    this.fallbackReason = fallbackReason;
    e.clock.synchronize(now, rtt, welcome.time);
    attach(e, now);
    link.onFrames = (frames) => {
      receive(e, clock(), frames);
      this.#run(true);
    };
    link.onEnd = (reason) => {
      this.#suspend(reason);
      this.#run();
    };
    if (this.#epoch) this.#inbox.post("resume", { transport: link.transport });
  }

  /** Runs once the application's own code has returned, so that a step is never split. */
  #wake(): void {
    if (this.#woken) return;
    this.#woken = true;
    queueMicrotask(() => {
      this.#woken = false;
      this.#run();
    });
  }

  /**
   * Does all that is due. Every receive and send ends here, since a hidden tab's timers may run once a minute.
   * listening is true if the page has had a chance to read from the network since the last run.
   */
  #run(listening?: boolean): void {
    const e = this.#e;
    const before = clock();
    this.#inbox.dispatch((cost) => consume(e, before, cost));

    const interval = this.#settings.tick;
    const tickAt = () => (interval < never ? (Math.floor(e.leaveAt / interval) + 1) * interval : never);
    if (clock() >= tickAt() || (interval < never && globalThis.document?.hidden)) tick(e, clock());
    this.#transmit();
    if (listening && this.#doubt && before >= this.#doubt.until) {
      if (this.transport === "webtransport") avoidWebTransport(this.#url, `WebTransport failed: ${this.#doubt.reason}`);
      this.#suspend(this.#doubt.reason);
    }
    if (e.phase === phaseDone && !this.#life.signal.aborted) this.#end();
    this.#waiters = this.#waiters.filter((over) => !over());
    if (this.#inbox.pending) this.#wake();

    const now = clock();
    const at = this.#doubt?.until ?? Math.min(deadline(e, now), tickAt());
    // A timer that is early costs less than setting a new one for every packet.
    if (at < this.#timerAt) {
      clearTimeout(this.#timer);
      this.#timerAt = at;
      this.#timer = setTimeout(
        () => {
          this.#timerAt = never;
          this.#run(true);
        },
        Math.ceil(at - now),
      );
    }
  }

  /** Writes all that may be sent now. */
  #transmit(): void {
    const now = clock();
    let reason: string | undefined;
    while (deadline(this.#e, now) <= now) {
      reason = poll(this.#e, now, this.#out);
      if (!this.#out.length) break;
      this.#link?.write(this.#out);
    }
    this.#doubt = reason ? (this.#doubt ?? { reason, until: now + benefitOfDoubt }) : undefined;
  }

  #suspend(reason: string): void {
    const e = this.#e;
    const { id, secret, resumeTimeout } = this.#welcome;
    this.#link?.close();
    this.#link = this.#doubt = undefined;
    detach(e);
    if (!resumeTimeout) abort(e, clock(), new CloseError("lost", reason));
    if (e.why) return;
    this.#inbox.post("suspend", { reason });
    dial({
      url: this.#url,
      settings: this.#settings,
      hello: () => ({ limits: limitsOf(this.#settings), resume: { id, secret, epoch: ++this.#epoch } }),
      accept: (...welcomed) => this.adopt(...welcomed),
      timeout: resumeTimeout,
      code: "lost",
      signal: this.#life.signal,
    }).catch((why) => {
      abort(e, clock(), why);
      this.#run();
    });
  }

  #end(): void {
    const link = this.#link;
    this.#link = undefined;
    clearTimeout(this.#timer);
    this.#life.abort(this.#e.why);
    this.#inbox.post("close", this.#e.why);
    // The end that began the close hangs up. Doing so here could lose the answer.
    if (link && this.#e.answer) setTimeout(() => link.close(), lingerTime);
    else link?.close();
  }

  #leavePage(): void {
    this.flush();
    abort(this.#e, clock(), new CloseError("normal", "the page was closed"));
    this.#transmit();
    // A page that is going cannot wait for an answer, and its last write may never leave.
    this.#beacon();
    this.#suspend("");
    this.#run();
  }

  /** Tells the gateway that the session is over, without a connection. */
  #beacon(): void {
    const { id, secret } = this.#welcome;
    globalThis.navigator?.sendBeacon?.(this.#url, JSON.stringify({ id, secret }));
  }
}
