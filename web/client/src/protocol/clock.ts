import { abs, max, trunc } from "../math.js";

/** This many milliseconds make a clock sample count as 1 ms less exact, so that a newer one displaces it in time. */
const clockAging = 2000;

/** Holds the round-trip time and the session's time: milliseconds on the gateway's clock since the session began. */
export interface Clock {
  /** From the caller's clock to the session's. */
  offset: number;
  rtt: number;
  /** Sets the clock from a welcome that took rtt to come. */
  synchronize(now: number, rtt: number, gatewayTime: number): void;
  sample(now: number, rtt: number, gatewayTime: number): void;
  /** Returns how long an ack that was asked for may take. */
  patience(): number;
  /** Returns the session's time, which never steps back. */
  time(now: number): number;
}

export function newClock(): Clock {
  let last = 0;
  let deviation = 0;
  // Of the sample that gave offset.
  let bestRTT = 0;
  let bestAt = 0;

  /** Takes the gateway's time from the quickest recent exchange, whose two halves can differ least. */
  const adjust = (now: number, rtt: number, gatewayTime: number) => {
    if (rtt <= bestRTT + (now - bestAt) / clockAging) {
      c.offset = gatewayTime + trunc(rtt / 2) - now;
      bestRTT = rtt;
      bestAt = now;
    }
  };
  const c: Clock = {
    offset: 0,
    rtt: 0,
    synchronize(now, rtt, gatewayTime) {
      c.rtt = bestRTT = rtt;
      deviation = rtt / 2;
      adjust(now, rtt, gatewayTime);
    },
    sample(now, rtt, gatewayTime) {
      deviation += (abs(rtt - c.rtt) - deviation) / 4;
      c.rtt += (rtt - c.rtt) / 8;
      adjust(now, rtt, gatewayTime);
    },
    patience: () => trunc(c.rtt + 4 * deviation) + 30,
    time(now) {
      last = max(last, now + c.offset);
      return last;
    },
  };
  return c;
}
