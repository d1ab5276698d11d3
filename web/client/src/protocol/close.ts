import { CloseError } from "../api.js";
import { appendAck } from "./ack.js";
import { SendBuffer } from "./buffer.js";
import { never } from "./config.js";
import { type Endpoint, resolve } from "./endpoint.js";
import { flush } from "./flush.js";
import { laneControl } from "./frame.js";
import { closeFrame } from "./handshake.js";
import type { Output } from "./poll.js";

/** How long a close waits for its answer, beyond a round trip. Closing any earlier could lose the close frame. */
export const lingerTime = 1000;

export const phaseOpen: number = 0;
/** Delivering what was sent before the close. */
export const phaseDraining = 1;
/** The close frame goes with the next poll. */
const phaseFarewell = 2;
/** Waiting for the peer's answer. */
const phaseLingering = 3;
/** The session is over, and its connection can go. */
export const phaseDone = 4;

/** Ends the session once the peer has everything that was sent before. */
export function close(e: Endpoint, now: number, why: CloseError): void {
  if (e.why) return;
  flush(e);
  e.phase = phaseDraining;
  e.why = why;
  e.closeAt = now + e.cfg.closeTimeout;
  if (!e.attached) finish(e);
}

/** Ends the session now, and drops what it holds. */
export function abort(e: Endpoint, now: number, why: CloseError): void {
  if (e.phase > phaseDraining) return;
  e.why ??= why;
  discard(e);
  e.phase = phaseFarewell;
  e.closeAt = now;
  if (!e.attached) finish(e);
}

export function closedByPeer(e: Endpoint, now: number, why: CloseError): void {
  if (e.phase === phaseLingering) {
    finish(e);
  } else {
    abort(e, now, why);
    e.answer = true;
  }
}

/** Reports whether a closing session has nothing left to deliver. */
export const drained = (e: Endpoint): boolean => e.phase === phaseDraining && !e.backlog;

export function pollClose(e: Endpoint, now: number, out: Output): void {
  if (!e.why) return;
  if (e.phase === phaseDraining && (drained(e) || now >= e.closeAt)) {
    // "normal" would hide the loss.
    if (!drained(e) && e.why.code === "normal") {
      e.why = new CloseError("too-slow", "closed before everything could be delivered");
    }
    abort(e, now, e.why);
  }
  if (e.phase === phaseFarewell) {
    // The last ack lets the peer resolve its receipts.
    appendAck(e, now, out);
    out.append(closeFrame(e.why)).mark(laneControl);
    e.phase = phaseLingering;
    e.closeAt = now + lingerTime + e.clock.patience;
    if (e.answer) finish(e);
  } else if (e.phase === phaseLingering && now >= e.closeAt) {
    finish(e);
  }
}

export function finish(e: Endpoint): void {
  discard(e);
  e.phase = phaseDone;
  e.attached = false;
}

/** Empties the sending side, and resolves its receipts. */
function discard(e: Endpoint): void {
  for (const l of e.lanes) {
    for (const b of l.batches.splice(0)) {
      e.pacer.release(b);
      for (const c of b.carried) resolve(e, c.receipt, "unconfirmed");
    }
    resolve(e, l.cut?.receipt, "unconfirmed");
    l.cut = undefined;
    l.sent = 0;
  }
  for (const it of e.buf.items()) resolve(e, it.receipt, "unconfirmed");
  e.buf = new SendBuffer();
  e.keys.clear();
  e.backlog = e.liveKeys = 0;
  e.leaveAt = e.sweepAt = never;
}
