// The client's end of a session as a state machine. Bytes, calls and the time go in; bytes, deliveries and the next
// deadline come out. It mirrors internal/protocol file by file, and docs/protocol.md specifies what it speaks.
//
// Every now is in whole milliseconds on one monotonic clock of the caller's choosing.

import type { CloseError, Counters, Message, Outcome, PeerEvent } from "../api.js";
import { SendLane } from "./batch.js";
import { SendBuffer, times } from "./buffer.js";
import { Clock } from "./clock.js";
import { drained, finish, phaseDone, phaseDraining, phaseOpen } from "./close.js";
import { type Config, never } from "./config.js";
import { laneDatagram } from "./frame.js";
import type { Limits, Welcome } from "./handshake.js";
import { type Item, messageCost, type Receipt } from "./item.js";
import type { KeyID } from "./keytable.js";
import { Pacer } from "./pacer.js";
import { Prober, probeAt, stallAt } from "./probe.js";
import { type Cost, Receiver } from "./receive.js";
import { Scheduler, sendable } from "./scheduler.js";
import { resendAll } from "./settle.js";

/** Takes what an Endpoint produces for the application. Its methods must not call the Endpoint. */
export interface Sink {
  /** Hands over a message. Pass cost to consume once the application has it. */
  message(m: Message, cost: Cost): void;
  /** Is message for an event, whose type may be one that this client does not know. */
  event(event: PeerEvent, cost: Cost): void;
  /** Asks for receipt to be called with outcome. */
  receipt(receipt: (outcome: Outcome) => void, outcome: Outcome): void;
}

/** After any call that takes an Endpoint, call poll if its deadline has come. */
export class Endpoint {
  readonly peer: Limits;
  readonly silenceTimeout: number;

  // The send buffer.
  buf = new SendBuffer();
  /** A tick from then on makes the buffer leave. */
  leaveAt = never;
  /** When to look for expired messages. */
  sweepAt = never;
  backlog = 0;
  readonly nextSequence = times(32, () => 0);
  readonly keys = new Map<KeyID, Item>();
  liveKeys = 0;

  // What is on its way.
  scheduler = new Scheduler();
  readonly lanes = times(laneDatagram + 1, () => new SendLane());
  // The peer's window. A message on a stream spends its whole cost as it starts, so that it can always finish.
  creditSpent = 0;
  creditReturned = 0;
  pacer = new Pacer(0);
  readonly prober = new Prober();
  loss = 0;

  readonly in = new Receiver();
  readonly clock: Clock;

  attached?: boolean;
  heardAt = 0;
  phase = phaseOpen;
  /** Why the session is closing or has closed. */
  why?: CloseError;
  /** The peer has closed too, so no answer will come. */
  answer?: boolean;
  closeAt = never;
  readonly counters: Counters = {
    messagesSent: 0,
    messagesReceived: 0,
    datagramBytes: 0,
    streamBytes: 0,
    bytesReceived: 0,
    replaced: 0,
    expired: 0,
    resent: 0,
    resumes: 0,
  };

  /** Makes an end with no connection. Synchronize its clock before it is attached. */
  constructor(
    readonly cfg: Config,
    welcome: Welcome,
    readonly sink: Sink,
  ) {
    this.peer = welcome.limits;
    this.silenceTimeout = welcome.silenceTimeout;
    this.clock = new Clock(welcome.start);
  }
}

/** Starts a connection. What the last one left unacknowledged goes again. */
export function attach(e: Endpoint, now: number): void {
  if (e.why) return;
  if (e.attached !== undefined) {
    e.counters.resumes++;
    resendAll(e);
  }
  e.attached = true;
  e.heardAt = now;
  e.pacer = new Pacer(now);
  e.prober.restart(now);
  e.in.restart(now);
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
  if ((e.pacer.open && sendable(e)) || drained(e)) return now;
  return Math.min(e.sweepAt, e.in.ackAt, probeAt(e), e.heardAt + e.silenceTimeout, stallAt(e), e.closeAt);
}

/** Reports whether a message of this size would stay within the backlog limit. */
export const fits = (e: Endpoint, size: number): boolean => e.backlog + size + messageCost <= e.cfg.maxBacklog;

export function resolve(e: Endpoint, receipt: Receipt, outcome: Outcome): void {
  if (receipt) e.sink.receipt(receipt, outcome);
}
