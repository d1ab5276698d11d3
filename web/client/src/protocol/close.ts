import { CloseError } from "../api.js";
import { appendAck } from "./ack.js";
import { items, newBuffer } from "./buffer.js";
import { never } from "./config.js";
import { type Endpoint, resolve } from "./endpoint.js";
import { flush } from "./flush.js";
import { laneControl } from "./frame.js";
import { closeFrame } from "./handshake.js";
import { phaseDone, phaseDraining, phaseFarewell, phaseLingering } from "./phase.js";
import type { Output } from "./poll.js";

/** How long a close waits for its answer, beyond a round trip. Closing any earlier could lose the close frame. */
export const lingerTime = 1000;
const undelivered = "closed before everything could be delivered";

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
  // A normal close tells the peer that it has everything, so it must not hide a loss.
  if (!e.why || (e.why.code === "normal" && !why.remote && !drained(e))) e.why = why;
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
    // A drained session keeps the reason that it has.
    abort(e, now, new CloseError("too-slow", undelivered));
  }
  if (e.phase === phaseFarewell) {
    // The last ack lets the peer resolve its receipts.
    appendAck(e, now, out);
    out.append(closeFrame(e.why)).mark(laneControl);
    e.phase = phaseLingering;
    e.closeAt = now + lingerTime + e.clock.patience();
    if (e.answer) finish(e);
  } else if (e.phase === phaseLingering && now >= e.closeAt) {
    finish(e);
  }
}

export function finish(e: Endpoint): void {
  if (e.backlog && e.why?.code === "normal") e.why = new CloseError("lost", undelivered);
  discard(e);
  e.phase = phaseDone;
  e.attached = false;
}

/** Empties the sending side, and resolves its receipts. */
function discard(e: Endpoint): void {
  for (const l of e.lanes) {
    for (const { receipt } of l.batches.splice(0).flatMap((b) => b.carried)) resolve(e, receipt, "unconfirmed");
    resolve(e, l.cut?.receipt, "unconfirmed");
    l.cut = undefined;
  }
  for (const it of items(e)) resolve(e, it.receipt, "unconfirmed");
  Object.assign(e, newBuffer());
  e.backlog = 0;
  e.leaveAt = e.sweepAt = never;
}
