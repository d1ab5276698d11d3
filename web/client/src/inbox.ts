import type { Events, Message, Outcome, PeerEvent } from "./api.js";
import { expect, oneOf } from "./options.js";
import type { Sink } from "./protocol/endpoint.js";
import type { Cost } from "./protocol/receive.js";

type Listener = (value: never) => void;

/** Something to tell the application: an event's name or a receipt, its value, and its share of the window. */
type Entry = [to: keyof Events | Listener, value: unknown, cost?: Cost];

const peerEvents = ["join", "leave", "gap"];

/** Calls listeners and receipts one at a time, in order, and never from within the protocol's own calls. */
export class Inbox implements Sink {
  /** Replaced and never changed, so that a listener may add and remove others. */
  private readonly listeners: Record<string, Listener[] | undefined> = {};
  private entries: Entry[] = [];
  private cursor = 0;
  /** What waits for a listener. The window bounds it. */
  private parked: Entry[] = [];

  post(...entry: Entry): void {
    this.entries.push(entry);
  }

  message(m: Message, cost: Cost): void {
    this.post("message", m, cost);
  }

  event(event: PeerEvent, cost: Cost): void {
    this.post(peerEvents.includes(event.type) ? event.type : () => {}, event, cost);
  }

  receipt(receipt: (outcome: Outcome) => void, outcome: Outcome): void {
    this.post(receipt, outcome);
  }

  on(name: string, listener: Listener): () => void {
    oneOf("event", name, ["message", "close", "suspend", "resume", ...peerEvents]);
    expect(typeof listener === "function", "listener", "a function");
    // The wrapper tells two additions of one function apart.
    const added: Listener = (value) => listener(value);
    this.listeners[name] = [...(this.listeners[name] ?? []), added];
    this.entries = this.parked.concat(this.entries.slice(this.cursor));
    this.parked = [];
    this.cursor = 0;
    return () => {
      this.listeners[name] = this.listeners[name]?.filter((other) => other !== added);
    };
  }

  /** Tells the application all that it listens for, and passes each message's cost to consume. */
  dispatch(consume: (cost: Cost) => void): void {
    while (this.cursor < this.entries.length) {
      const entry = this.entries[this.cursor++];
      const [to, value, cost] = entry;
      const listeners = typeof to === "string" ? (this.listeners[to] ?? []) : [to];
      // A page that listens for messages and not for joins has no use for them.
      if (!listeners.length && (to === "close" || (cost && !this.listeners.message?.length))) {
        this.parked.push(entry);
        continue;
      }
      if (cost) consume(cost);
      for (const listener of listeners) {
        try {
          listener(value as never);
        } catch (error) {
          reportError(error);
        }
      }
    }
    this.entries.length = this.cursor = 0;
  }

  get pending(): boolean {
    return this.entries.length > 0;
  }
}
