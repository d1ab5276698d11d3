import { never } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { laneDatagram } from "./frame.js";
import { newBatch, type Output, sendDatagram } from "./poll.js";
import { starved } from "./scheduler.js";

/** How long an ack waits for a batch to ride on. */
export const ackDelay = 250;
/** The pause after which a sender of Latest values checks that the last ones arrived. */
const quietAfter = 120;
/** How often a client that sends nothing measures the clock. */
export const clockInterval = 10_000;
const maxProbeGap = 500;

/** Decides when to send a probe: an empty datagram batch that asks for an ack at once, to find lost tails and acks. */
export class Prober {
  /** The last batch. */
  sentAt = 0;
  /** The first batch that asked for an ack, if none has come since. */
  askedAt = 0;
  asked = false;
  /** Latest values or receipts have gone since the last ask. */
  watching = false;
  unanswered = 0;
  measureAt = 0;

  // The peer frees removed keys once it has heard a floor above their batch.
  floorWanted = 0;
  floorHeard = 0;

  restart(now: number): void {
    this.asked = this.watching = false;
    this.unanswered = 0;
    this.sentAt = this.measureAt = now;
  }

  sent(now: number, asked: boolean, watched: boolean): void {
    this.sentAt = now;
    this.watching = !asked && (this.watching || watched);
    if (asked && !this.asked) {
      this.asked = true;
      this.askedAt = now;
    }
  }
}

export function probeAt(e: Endpoint): number {
  const p = e.prober;
  const { patience } = e.clock;
  if (p.asked) return p.askedAt + Math.min(patience << Math.min(p.unanswered, 4), Math.max(patience, maxProbeGap));
  const busy = e.lanes.some((l) => l.batches.length);
  if (busy && (!e.pacer.open || e.why)) return p.sentAt + patience;
  if (p.watching && e.lanes[laneDatagram].batches.length) return Math.min(p.measureAt, p.sentAt + quietAfter);
  if (busy || p.floorHeard < p.floorWanted || starved(e)) return Math.min(p.measureAt, p.sentAt + ackDelay + patience);
  return p.measureAt;
}

export function sendProbe(e: Endpoint, now: number, out: Output): void {
  if (e.prober.asked) e.prober.unanswered++;
  e.prober.asked = false;
  const c = newBatch(e, laneDatagram);
  c.batch.urgent = true;
  sendDatagram(e, now, c, out);
}

/** Returns when a lane will have gone too long without progress. */
export function stallAt(e: Endpoint): number {
  let at = never;
  for (const l of e.lanes) {
    if (l.sent) at = Math.min(at, l.progressAt + e.cfg.stallTimeout);
  }
  return at;
}
