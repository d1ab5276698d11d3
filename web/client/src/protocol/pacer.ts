import type { Batch } from "./batch.js";
import { never } from "./config.js";

/** How long, in milliseconds, data may queue along the path. */
export const targetDelay = 50;
const initialWindow = 16 << 10;
const minWindow = 3 << 10;
const maxWindow = 2 << 20;
/** Bounds the memory that tiny unacknowledged batches can hold. */
const maxBatches = 4096;
/** How often the path's own delay is measured afresh. */
const epochLength = 4000;

/**
 * Bounds the bytes in flight, so that a backlog stays in the send buffer, where it can be reordered and replaced. It
 * heeds delay and ignores loss: a radio link loses packets without being full, and the transport's congestion control
 * turns real overload into delay.
 */
export class Pacer {
  window = initialWindow;
  inFlight = 0;
  batches = 0;
  sinceAsk = 0;
  /** All the bytes that have left the path. */
  resolved = 0;
  limitedAt = -never;

  // A round lasts a round trip. It holds the least delay and the largest window that its samples gave.
  roundAt: number;
  roundDelay = never;
  roundWindow = 0;
  roundCount = 0;

  // The path's own delay is the least RTT of this epoch and the last.
  epochAt: number;
  least = never;
  lastLeast = never;
  epochWindow = 0;
  /** Halves the window for a round, so that an epoch sees no queue of ours. */
  draining = false;

  constructor(now: number) {
    this.roundAt = this.epochAt = now;
  }

  get limit(): number {
    return this.draining ? this.window >> 1 : this.window;
  }

  get open(): boolean {
    return this.inFlight < this.limit && this.batches < maxBatches;
  }

  /** Counts a batch, and reports whether the window needs its ack soon. */
  sent(weight: number): boolean {
    this.inFlight += weight;
    this.batches++;
    this.sinceAsk += weight;
    if (this.open && (this.inFlight < (this.limit * 3) >> 2 || this.sinceAsk < this.limit >> 3)) return false;
    this.sinceAsk = 0;
    return true;
  }

  /** Takes a batch off the path, once. */
  release(b: Batch): void {
    if (b.weight) {
      this.inFlight -= b.weight;
      this.batches--;
      b.weight = 0;
    }
  }

  /** Takes the RTT of a batch, and the bytes that left the path meanwhile. */
  sample(now: number, sentAt: number, rtt: number, flight: number): void {
    this.least = Math.min(this.least, rtt);
    const base = Math.min(this.least, this.lastLeast);
    const delay = rtt - base;
    // The window that would have met the target, or twice a flight that met no queue.
    let fit = 2 * flight;
    if (delay > targetDelay / 4) fit = Math.min(fit, Math.floor((flight * (base + targetDelay)) / rtt));
    const window = Math.min(Math.max(fit, minWindow), maxWindow);
    this.window = Math.max(this.window, window);
    this.epochWindow = Math.max(this.epochWindow, window);
    this.roundWindow = Math.max(this.roundWindow, window);
    this.roundDelay = Math.min(this.roundDelay, delay);

    // One late sample is jitter. A round in which all were late is a queue.
    if (++this.roundCount < 3 || sentAt < this.roundAt) return;
    if (this.roundDelay > targetDelay) this.window = this.roundWindow;
    this.roundAt = now;
    this.roundDelay = never;
    this.roundWindow = this.roundCount = 0;
    this.draining = false;
    if (now - this.epochAt >= epochLength) {
      // A window that has not been used says nothing of the path as it is now.
      this.window = Math.min(this.window, Math.max(this.epochWindow, initialWindow));
      this.draining = now - this.limitedAt < epochLength / 4;
      this.epochAt = now;
      this.lastLeast = this.least;
      this.least = never;
      this.epochWindow = 0;
    }
  }
}
