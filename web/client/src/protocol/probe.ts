import { max, min } from "../math.js";
import { newBatch } from "./batch.js";
import { never } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { laneDatagram } from "./frame.js";
import { type Output, sendDatagram } from "./poll.js";
import { starved } from "./scheduler.js";

/** How long an ack waits for a batch to ride on. */
export const ackDelay = 250;
/** The pause after which a sender of Latest values checks that the last ones arrived. */
const quietAfter = 120;
/** How often a client that sends nothing measures the clock. */
export const clockInterval = 10_000;
const maxProbeGap = 500;

/** Decides when to send a probe: an empty datagram batch that asks for an ack at once, to find lost tails and acks. */
export interface Prober {
  /** Of the last batch. */
  lastSentAt: number;
  /** Of the first batch that asked for an ack, if none has come since. Otherwise never. */
  askedAt: number;
  /** Latest values or receipts have gone since the last ask. */
  watching: boolean;
  unanswered: number;
  measureAt: number;
}

export const newProber = (now: number): Prober => ({
  lastSentAt: now,
  askedAt: never,
  watching: false,
  unanswered: 0,
  measureAt: now,
});

export function noteSent(e: Endpoint, now: number, asked: boolean, watched: boolean): void {
  e.lastSentAt = now;
  e.watching = !asked && (e.watching || watched);
  if (asked) e.askedAt = min(e.askedAt, now);
}

export function probeAt(e: Endpoint): number {
  const patience = e.clock.patience();
  if (e.askedAt < never) return e.askedAt + min(patience << min(e.unanswered, 4), max(patience, maxProbeGap));
  const busy = e.lanes.some((l) => l.batches.length);
  if (busy && (!e.pacer.open() || e.why)) return e.lastSentAt + patience;
  if (e.watching && e.lanes[laneDatagram].batches.length) return min(e.measureAt, e.lastSentAt + quietAfter);
  if (busy || e.floorHeard < e.floorWanted || starved(e)) return min(e.measureAt, e.lastSentAt + ackDelay + patience);
  return e.measureAt;
}

export function sendProbe(e: Endpoint, now: number, out: Output): void {
  if (e.askedAt < never) e.unanswered++;
  e.askedAt = never;
  const c = newBatch(e, laneDatagram);
  c.batch.urgent = true;
  sendDatagram(e, now, c, out);
}

/** Returns when a lane will have gone too long without progress. */
export function stallAt(e: Endpoint): number {
  let at = never;
  for (const l of e.lanes) {
    if (l.sent) at = min(at, l.progressAt + e.cfg.stallTimeout);
  }
  return at;
}
