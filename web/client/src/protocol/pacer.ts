import { abs, max, min, trunc } from "../math.js";
import type { Batch } from "./batch.js";
import { never } from "./config.js";

/** How long, in milliseconds, data may queue on a steady path. */
const targetDelay = 22;
/** Bounds what an unsteady path adds to that. */
const maxJitter = 250;
const initialWindow = 16384;
const minWindow = 2048;
const maxWindow = 2 << 20;
/** Keeps the packets' own headers to a tenth of the link. */
const minDatagram = 512;
/** Bounds the memory that tiny unacknowledged batches can hold. */
const maxBatches = 4096;
/** How often the path's own delay is measured afresh. */
const epochLength = 4000;
/** How long a session counts as limited after its window was full. */
const limitedFor = 1000;
/** How many milliseconds of a limited session's rate leave together. */
const burstTime = 5;
/** This many rounds without a queue let the window double in each round. */
const calmRounds = 3;

/**
 * Bounds the bytes in flight, so that a backlog stays in the send buffer, where it can be reordered and replaced. It
 * heeds delay and ignores loss: a radio link loses packets without being full, and the transport's congestion control
 * turns real overload into delay.
 */
export interface Pacer {
  inFlight: number;
  batches: number;
  /** All the bytes that have arrived. */
  resolved: number;
  limit(): number;
  open(): boolean;
  limited(now: number): boolean;
  /**
   * Reports whether a datagram of this size should take no further message. On a narrow link a full one takes so long
   * to cross that urgent messages would age behind it.
   */
  enough(now: number, size: number): boolean;
  /** Returns when the next batch may go, if the window is open. */
  readyAt(): number;
  target(): number;
  /** Counts a batch, and reports whether the window needs its ack soon. */
  sent(now: number, weight: number): boolean;
  /** Takes a batch off the path, once. */
  release(b: Batch): void;
  /** Takes the RTT of a batch, and the bytes that arrived meanwhile. */
  sample(now: number, sentAt: number, rtt: number, flight: number): void;
}

export function newPacer(start: number): Pacer {
  let window = initialWindow;
  let sinceAsk = 0;
  let limitedAt = -never;
  /** Spreads a limited session's window over a round trip. A burst would queue behind itself, like a full link. */
  let nextAt = start;
  let lastRTT = -1;
  /** The mean difference between one RTT and the next. */
  let jitter = 0;

  // A round times batches that were sent after it began. It holds the least RTT and the largest window that they gave.
  let roundAt = start;
  let roundRTT = never;
  let roundWindow = 0;
  let roundCount = 0;
  // Consecutive rounds with no queue, and with too long a one.
  let calm = calmRounds;
  let late = 0;

  // The path's own delay is the least RTT of this epoch and the last.
  let epochAt = start;
  let least = never;
  let lastLeast = never;
  let epochWindow = 0;
  /** If set, it stands in for the window for a round, to see the path empty. */
  let drain = 0;
  /** The window before the first of the late rounds. */
  let doubted = 0;

  const base = () => min(least, lastLeast);
  // A little jitter is only packets of different sizes. Much of it would pass for a queue, and shut the window.
  const target = () => targetDelay + trunc(min((jitter * jitter) / 6, maxJitter));
  const limit = () => drain || window;
  const open = () => p.inFlight < limit() && p.batches < maxBatches;
  const limited = (now: number) => now - limitedAt < limitedFor;

  const endRound = (now: number) => {
    const delay = roundRTT - base();
    if (drain) {
      if (late && delay > target()) {
        // So the queue was not ours: the path is longer.
        least = roundRTT;
        lastLeast = never;
        epochAt = now;
        window = max(window, doubted);
        calm = calmRounds;
      }
      drain = late = 0;
      return;
    }
    calm = delay > target() / 2 ? 0 : calm + 1;
    if (!late) doubted = window;
    late = delay > 2 * target() ? late + 1 : 0;
    if (delay > target()) window = roundWindow;
    if (late >= 2 || delay > base() + 4 * target()) {
      drain = minWindow;
    } else if (!late && now - epochAt >= epochLength) {
      // A window that has not been used says nothing of the path as it is now.
      window = min(window, max(epochWindow, initialWindow));
      if (limited(now)) drain = max((trunc((window * base()) / (base() + target())) * 7) >> 3, minWindow);
      epochAt = now;
      lastLeast = least;
      least = never;
      epochWindow = 0;
    }
  };

  const p: Pacer = {
    inFlight: 0,
    batches: 0,
    resolved: 0,
    limit,
    open,
    limited,
    target,
    enough: (now, size) => limited(now) && size > max(limit() >> 3, minDatagram),
    readyAt: () => trunc(nextAt),
    sent(now, weight) {
      p.inFlight += weight;
      p.batches++;
      sinceAsk += weight;
      if (!open()) limitedAt = now;
      // A little faster than the window allows, so that acks set the pace.
      if (limited(now) && base() < never) nextAt = max(nextAt, now - burstTime) + (0.8 * weight * base()) / limit();
      const pressed = limited(now) || p.inFlight >= (limit() * 3) >> 2;
      if (open() && (!pressed || sinceAsk < limit() >> 4)) return false;
      sinceAsk = 0;
      return true;
    },
    release(b) {
      p.inFlight -= b.weight;
      b.weight = 0;
    },
    sample(now, sentAt, rtt, flight) {
      if (lastRTT >= 0) jitter += (min(abs(rtt - lastRTT), jitter + targetDelay * 2) - jitter) / 16;
      lastRTT = rtt;
      least = min(least, rtt);

      // The window that would have met the target.
      let fit = 2 * flight;
      if (calm < calmRounds || rtt - base() > target() / 2) {
        fit = min(fit, trunc((flight * (base() + target())) / max(rtt, 1)));
      }
      fit = min(max(fit, minWindow), maxWindow);
      window = max(window, fit);
      epochWindow = max(epochWindow, fit);
      if (sentAt < roundAt) return;
      roundWindow = max(roundWindow, fit);
      roundRTT = min(roundRTT, rtt);
      // One late sample is jitter. A round in which all were late is a queue.
      if (++roundCount < 3) return;
      endRound(now);
      roundAt = now;
      roundRTT = never;
      roundWindow = roundCount = 0;
    },
  };
  return p;
}
