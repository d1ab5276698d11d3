// The client's end of a session as a state machine. Bytes, calls and the time go in; bytes, deliveries and the next
// deadline come out. It mirrors internal/protocol file by file, and docs/protocol.md specifies what it speaks.
//
// Every now is in whole milliseconds on one monotonic clock of the caller's choosing.

import type { CloseError, Outcome, Stats } from "../api.js";
import { max, min, times } from "../math.js";
import { newLane, type SendLane } from "./batch.js";
import { newBuffer, type SendBuffer } from "./buffer.js";
import { type Clock, newClock } from "./clock.js";
import { drained, finish } from "./close.js";
import { type Config, never } from "./config.js";
import { laneDatagram } from "./frame.js";
import type { Limits, Welcome } from "./handshake.js";
import { type Item, messageCost, type Receipt } from "./item.js";
import type { KeyID } from "./keytable.js";
import { newPacer, type Pacer } from "./pacer.js";
import { phaseDone, phaseDraining, phaseOpen } from "./phase.js";
import { newProber, type Prober, probeAt, stallAt } from "./probe.js";
import { type Cost, newReceiver, type Receiver, restartReceiver } from "./receive.js";
import { newScheduler, type Scheduler, sendable } from "./scheduler.js";
import { resendAll } from "./settle.js";

/**
 * Takes what an Endpoint produces for the application, and must not call the Endpoint. to is the name of an event, or
 * a function to call with value. Pass cost, if there is one, to consume once the application has the value.
 */
export type Sink = (to: string | ((value: never) => void), value: unknown, cost?: Cost) => void;

/** After any call that takes an Endpoint, call poll if its deadline has come. */
export interface Endpoint extends SendBuffer, Scheduler, Prober, Receiver {
  readonly cfg: Config;
  readonly peer: Limits;
  readonly sink: Sink;
  readonly silenceTimeout: number;
  /** The Unix time of session time zero. */
  readonly start: number;
  readonly clock: Clock;
  readonly counters: Pick<Stats, "bytesSent" | "bytesReceived" | "replaced" | "expired">;

  /** A tick from then on makes the buffer leave. */
  leaveAt: number;
  /** When to look for expired messages. */
  sweepAt: number;
  backlog: number;
  readonly nextSequence: number[];
  readonly ownKeys: Map<KeyID, Item>;
  liveKeys: number;

  // What is on its way.
  readonly lanes: SendLane[];
  // The peer's window. A message on a stream spends its whole cost as it starts, so that it can always finish.
  creditSpent: number;
  creditReturned: number;
  pacer: Pacer;
  loss: number;
  // The peer frees removed keys once it has heard a floor above their batch.
  floorWanted: number;
  floorHeard: number;

  attached?: boolean;
  heardAt: number;
  phase: number;
  /** Why the session is closing or has closed. */
  why?: CloseError;
  /** The peer has closed too, so no answer will come. */
  answer?: boolean;
  closeAt: number;
}

/** Makes an end with no connection. Synchronize its clock before it is attached. */
export const newEndpoint = (cfg: Config, { limits, silenceTimeout, start }: Welcome, sink: Sink): Endpoint => ({
  cfg,
  peer: limits,
  sink,
  silenceTimeout,
  start,
  clock: newClock(),
  counters: { bytesSent: 0, bytesReceived: 0, replaced: 0, expired: 0 },
  leaveAt: never,
  sweepAt: never,
  closeAt: never,
  backlog: 0,
  liveKeys: 0,
  creditSpent: 0,
  creditReturned: 0,
  loss: 0,
  heardAt: 0,
  phase: phaseOpen,
  nextSequence: times(32, () => 0),
  ownKeys: new Map(),
  lanes: times(laneDatagram + 1, newLane),
  pacer: newPacer(0),
  floorWanted: 0,
  floorHeard: 0,
  ...newBuffer(),
  ...newScheduler(0),
  ...newProber(0),
  ...newReceiver(),
});

/** Starts a connection. What the last one left unacknowledged goes again. */
export function attach(e: Endpoint, now: number): void {
  if (e.why) return;
  resendAll(e);
  e.attached = true;
  e.heardAt = now;
  e.pacer = newPacer(now);
  Object.assign(e, newProber(now));
  restartReceiver(e, now);
}

/** Ends the connection. A session that was closing ends with it. */
export function detach(e: Endpoint): void {
  if (e.why) finish(e);
  e.attached = false;
}

/** Returns when poll next has something to do: now or earlier, a later time, or never. */
export function deadline(e: Endpoint, now: number): number {
  if (e.phase === phaseDone) return never;
  if (e.phase > phaseDraining) return e.closeAt;
  if (!e.attached) return e.sweepAt;
  if (drained(e)) return now;
  const sendAt = e.pacer.open() && sendable(e) ? max(now, e.pacer.readyAt()) : never;
  return min(sendAt, e.sweepAt, e.ackAt, probeAt(e), e.heardAt + e.silenceTimeout, stallAt(e), e.closeAt);
}

/** Reports whether the backlog is at most half full, which leaves the game room, and this size fits it. */
export const fits = (e: Endpoint, size: number): boolean =>
  e.backlog + max(e.backlog, size + messageCost) <= e.cfg.maxBacklog;

export function resolve(e: Endpoint, receipt: Receipt, outcome: Outcome): void {
  if (receipt) e.sink(receipt, outcome);
}
