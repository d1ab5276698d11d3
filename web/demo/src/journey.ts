// Follows the lab's messages from the send buffer to the gateway and back.

import type { Delivery, Message, Outcome, Priority, Session } from "/static/piggyback.js";

export const priorities: Priority[] = ["immediate", "high", "medium", "low", "none"];

export interface Draft {
  text: string;
  priority: Priority;
  delivery: Delivery;
  channel: number;
  key?: number;
  remove?: boolean;
  ttl?: number;
  /** Bytes added to the text. */
  padding?: number;
}

/** Times are those of performance.now. */
export interface Journey extends Draft {
  number: number;
  sentAt: number;
  leftAt?: number;
  backAt?: number;
  /** The more urgent message that made the buffer leave. */
  rodeWith?: Journey;
  /** Set if no priority made it leave. */
  forcedBy?: "flush" | "full";
  outcome?: Outcome;
}

/** The client's default: this many waiting bytes make the buffer leave. */
const flushBytes = 64 * 1024;
const maxFinished = 100;
const maxWaiting = 200;

export class Tracker {
  /** Oldest first. */
  readonly journeys: Journey[] = [];
  private count = 0;

  constructor(private readonly session: Session) {
    session.on("message", (m) => this.returned(m));
  }

  get waiting(): Journey[] {
    return this.journeys.filter((j) => j.leftAt === undefined);
  }

  /** Throws what Session.send throws. */
  send(draft: Draft): void {
    this.look();
    if (draft.priority === "none" && this.waiting.length >= maxWaiting) {
      throw new RangeError(`the lab follows ${maxWaiting} waiting messages; flush the buffer first`);
    }
    const { text, padding = 0, ...options } = draft;
    const journey: Journey = { ...draft, number: this.count + 1, sentAt: performance.now() };
    const receipt = (outcome: Outcome) => {
      journey.outcome = outcome;
      if (outcome === "acknowledged") this.look();
      journey.leftAt ??= performance.now();
    };
    // The number in front tells which message has come back.
    this.session.send(`${journey.number} ${text}${" ".repeat(padding)}`, { ...options, receipt });
    this.count++;
    this.journeys.push(journey);
    if (this.journeys.length - this.waiting.length > maxFinished) {
      this.journeys.splice(
        this.journeys.findIndex((j) => j.leftAt !== undefined),
        1,
      );
    }
    this.look();
  }

  flush(): void {
    this.look();
    for (const journey of this.waiting) journey.forcedBy = "flush";
    this.session.flush();
    this.look();
  }

  /** Notices a departure. A buffer leaves whole, so it has once its queues are empty. */
  look(): void {
    if (this.session.stats().queues.every((queue) => !queue.messages)) this.depart(this.waiting);
  }

  private depart(together: Journey[]): void {
    const rank = (j: Journey) => priorities.indexOf(j.priority);
    const [driver] = together.toSorted((a, b) => rank(a) - rank(b));
    const bytes = together.reduce((sum, j) => sum + (j.remove ? 0 : j.text.length + (j.padding ?? 0)), 0);
    for (const journey of together) {
      journey.leftAt = performance.now();
      if (bytes >= flushBytes) journey.forcedBy ??= "full";
      if (rank(journey) > rank(driver) && !journey.forcedBy) journey.rodeWith = driver;
    }
  }

  private returned(m: Message): void {
    this.look();
    const number = Number.parseInt(new TextDecoder().decode(m.data.subarray(0, 16)), 10);
    const journey = this.journeys.findLast((j) =>
      m.removed ? j.remove && j.channel === m.channel && j.key === m.key : j.number === number,
    );
    if (!journey) return;
    // On a slow link the first message can be back before the last has left.
    journey.leftAt ??= performance.now();
    journey.backAt = performance.now();
  }
}
