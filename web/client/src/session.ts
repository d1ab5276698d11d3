// Drives the protocol over one connection after another.

import { CloseError, type Session, type Transport } from "./api.js";
import { type Adopt, avoidWebTransport, clock, dial, maxDelay } from "./dial.js";
import { newInbox } from "./inbox.js";
import { codeLeft, drop, type Link } from "./link.js";
import { min, trunc } from "./math.js";
import { checkCode, type Settings, sendOptions, whole } from "./options.js";
import { abort, close, lingerTime } from "./protocol/close.js";
import { never } from "./protocol/config.js";
import { attach, deadline, detach, fits, newEndpoint } from "./protocol/endpoint.js";
import { flush, tick } from "./protocol/flush.js";
import { rankImmediate } from "./protocol/item.js";
import { phaseDone } from "./protocol/phase.js";
import { Output, poll } from "./protocol/poll.js";
import { consume, receive } from "./protocol/receive.js";
import { checkSize, send } from "./protocol/send.js";
import { stats } from "./protocol/stats.js";

/** How long a connection that looks dead is given: after a busy spell, timers can run before what has arrived. */
const benefitOfDoubt = 200;

/** Makes the session that a first welcome announces. */
export function newSession(url: string, settings: Settings, first: Parameters<Adopt>): Session {
  let welcome = first[1];
  const { id } = welcome;
  const out = new Output();
  let link: Link | undefined;
  let epoch = 0;
  let stopDialing: (() => void) | undefined;
  /** Each reports whether it is still waiting. */
  let waiters: (() => unknown)[] = [];
  let timer: ReturnType<typeof setTimeout> | undefined;
  let timerAt = never;
  let woken = false;
  let over = false;
  /** Why the connection looks dead, and when that will be believed. */
  let doubt: { reason: string; until: number } | undefined;

  /** Runs once the application's own code has returned, so that a step is never split. */
  const wake = () => {
    if (woken) return;
    woken = true;
    queueMicrotask(() => {
      woken = false;
      run();
    });
  };
  /** Resolves with what condition returns, once a run finds it true. */
  const until = (condition: () => unknown) =>
    new Promise((resolve) => {
      waiters.push(() => !condition() || resolve(condition()));
      wake();
    });
  const inbox = newInbox(wake);
  const e = newEndpoint(settings, welcome, inbox.post);

  const tickAt = () => (settings.tick ? (trunc(e.leaveAt / settings.tick) + 1) * settings.tick : never);

  /**
   * Does all that is due. Every receive and send ends here, since a hidden tab's timers may run once a minute.
   * listening is true if the page has had a chance to read from the network since the last run.
   */
  const run = (listening?: boolean) => {
    const before = clock();
    inbox.dispatch((cost) => consume(e, before, cost));
    if (clock() >= tickAt() || (settings.tick && globalThis.document?.hidden)) tick(e, clock());
    transmit();
    if (listening && doubt && before >= doubt.until) {
      if (session.transport === "webtransport") avoidWebTransport(url, `WebTransport failed: ${doubt.reason}`);
      suspend(doubt.reason);
    }
    if (e.phase === phaseDone && !over) end();
    waiters = waiters.filter((waiting) => waiting());

    const now = clock();
    const at = doubt?.until ?? min(deadline(e, now), tickAt());
    // A timer that is early costs less than setting a new one for every packet.
    if (at < timerAt) {
      clearTimeout(timer);
      timerAt = at;
      timer = setTimeout(
        () => {
          timerAt = never;
          run(true);
        },
        min(Math.ceil(at - now), maxDelay),
      );
    }
  };

  /** Writes all that may be sent now. */
  const transmit = () => {
    const now = clock();
    let reason: string | undefined;
    while (deadline(e, now) <= now) {
      reason = poll(e, now, out);
      if (!out.length) break;
      link?.put(out);
    }
    doubt = reason ? (doubt ?? { reason, until: now + benefitOfDoubt }) : undefined;
  };

  const adopt: Adopt = (welcomed, greeting, rtt, fallbackReason) => {
    const now = clock();
    const { transport } = welcomed;
    if (greeting.id !== id) throw new CloseError("cannot-resume");
    url = greeting.resumeUrl || url;
    welcome = greeting;
    link = welcomed;
    session.transport = transport;
    session.fallbackReason = fallbackReason;
    e.clock.synchronize(now, rtt, welcome.time);
    attach(e, now);
    link.events = {
      onFrames(frames) {
        receive(e, clock(), frames);
        run(true);
      },
      onEnd: suspend,
    };
    if (epoch) inbox.post("resume", { transport });
  };

  const lose = (why: unknown) => {
    abort(e, clock(), why as CloseError);
    wake();
  };

  const suspend = (reason: string) => {
    const { secret, resumeTimeout } = welcome;
    const hello = () => ({ resume: { id, secret, epoch: ++epoch } });
    drop(link);
    link = doubt = undefined;
    detach(e);
    if (e.why || !resumeTimeout) return lose(new CloseError("lost", reason));
    inbox.post("suspend", { reason });
    stopDialing = dial(url, settings, hello, adopt, lose, resumeTimeout);
  };

  const end = () => {
    over = true;
    clearTimeout(timer);
    stopDialing?.();
    globalThis.removeEventListener?.("pagehide", leavePage);
    inbox.post("close", e.why);
    // The end that began the close hangs up. Doing so at once here could lose the answer.
    if (e.answer) setTimeout(drop, lingerTime, link);
    else drop(link);
  };

  /** Tells the gateway that the session is over, without a connection. */
  const beacon = () => globalThis.navigator?.sendBeacon?.(url, JSON.stringify({ id, secret: welcome.secret }));

  const leavePage = () => {
    session.flush();
    lose(new CloseError("normal"));
    transmit();
    // A page that is going cannot wait for an answer, and its last write may never leave.
    beacon();
    link?.hangUp(codeLeft);
    suspend("");
  };
  globalThis.addEventListener?.("pagehide", leavePage);

  const session: Session & { transport: Transport; fallbackReason: string | undefined } = {
    id,
    transport: "websocket",
    fallbackReason: undefined,
    get state() {
      return e.why ? "closed" : link ? "connected" : "suspended";
    },
    get rtt() {
      return e.clock.rtt;
    },
    get backlog() {
      return e.backlog;
    },
    now: () => e.start + e.clock.time(clock()),
    stats: () => stats(e, clock()),
    on: inbox.on,
    send(data, options) {
      const o = sendOptions(data, options);
      wake();
      send(e, clock(), o);
      if (o.rank === rankImmediate) transmit();
    },
    flush() {
      flush(e);
      transmit();
      wake();
    },
    tick() {
      tick(e, clock());
      transmit();
      wake();
    },
    async waitForRoom(size) {
      if (!e.why) checkSize(e, whole("size", size));
      await until(() => e.why || fits(e, size));
      if (e.why) throw e.why;
    },
    close({ code = "normal", reason = "" } = {}) {
      const why = new CloseError(checkCode(code), `${reason}`);
      if (!link && !e.why) beacon();
      close(e, clock(), why);
      session.flush();
      return until(() => over && e.why) as Promise<CloseError>;
    },
  };
  adopt(...first);
  return session;
}
