/** This many milliseconds make a clock sample count as 1 ms less exact, so that a newer one displaces it in time. */
const clockAging = 2000;

/** Holds the round-trip time and the session's time: milliseconds on the gateway's clock since the session began. */
export class Clock {
  /** From the caller's clock to the session's. */
  offset = 0;
  last = 0;
  // Of the sample that gave offset.
  bestRTT = 0;
  bestAt = 0;

  rtt = 0;
  deviation = 0;

  /** start is the Unix time of session time zero. */
  constructor(readonly start: number) {}

  /** Sets the clock from a welcome that took rtt to come. */
  synchronize(now: number, rtt: number, gatewayTime: number): void {
    this.rtt = this.bestRTT = rtt;
    this.deviation = rtt / 2;
    this.bestAt = now;
    this.adjust(now, rtt, gatewayTime);
  }

  sample(rtt: number): void {
    const diff = rtt - this.rtt;
    this.deviation += (Math.abs(diff) - this.deviation) / 4;
    this.rtt += diff / 8;
  }

  /** Takes the gateway's time from the quickest recent exchange, whose two halves can differ least. */
  adjust(now: number, rtt: number, gatewayTime: number): void {
    if (rtt <= this.bestRTT + (now - this.bestAt) / clockAging) {
      this.offset = gatewayTime + Math.floor(rtt / 2) - now;
      this.bestRTT = rtt;
      this.bestAt = now;
    }
  }

  /** How long an ack that was asked for may take. */
  get patience(): number {
    return Math.floor(this.rtt + 4 * this.deviation) + 30;
  }

  /** Returns the session's time, which never steps back. */
  time(now: number): number {
    this.last = Math.max(this.last, now + this.offset);
    return this.last;
  }
}
