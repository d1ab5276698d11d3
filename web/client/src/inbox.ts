import type { Events } from "./api.js";
import { peerEvents } from "./names.js";
import { expect, oneOf } from "./options.js";
import type { Sink } from "./protocol/endpoint.js";
import type { Cost } from "./protocol/receive.js";

const events = ["message", "close", "suspend", "resume", ...peerEvents];

type Listener = (value: never) => void;

/** Something to tell the application: an event's name or a receipt, its value, and its share of the window. */
type Entry = [to: string | Listener, value: unknown, cost?: Cost];

export interface Inbox {
  post: Sink;
  on(name: keyof Events, listener: Listener): () => void;
  /** Tells the application all that it listens for, and passes each message's cost to consume. */
  dispatch(consume: (cost: Cost) => void): void;
}

/** Calls listeners and receipts one at a time, in order, and never from within the protocol's own calls. */
export function newInbox(wake: () => void): Inbox {
  /** The lists are replaced and never changed, so that a listener may add and remove others. */
  const listeners: Record<string, Listener[]> = {};
  for (const name of events) listeners[name] = [];
  let entries: Entry[] = [];
  let cursor = 0;
  /** What waits for a listener. The window bounds it. */
  const parked: Entry[] = [];

  return {
    post(...entry) {
      if (entries.push(entry) === 1) wake();
    },
    on(name, listener) {
      oneOf("event", name, events);
      expect(typeof listener === "function", "listener", "a function");
      // A function may be added twice, and each undo is for one of them.
      const added: Listener = (value) => listener(value);
      listeners[name] = [...listeners[name], added];
      entries = parked.splice(0).concat(entries.slice(cursor));
      cursor = 0;
      wake();
      return () => {
        listeners[name] = listeners[name].filter((other) => other !== added);
      };
    },
    dispatch(consume) {
      while (cursor < entries.length) {
        const entry = entries[cursor++];
        const [to, value, cost] = entry;
        const called = typeof to === "string" ? listeners[to] : [to];
        // A page that listens for messages and not for joins has no use for them.
        if (!called.length && (to === "close" || (cost && !listeners.message.length))) {
          parked.push(entry);
          continue;
        }
        if (cost) consume(cost);
        for (const listener of called) {
          try {
            listener(value as never);
          } catch (error) {
            reportError(error);
          }
        }
      }
      entries.length = cursor = 0;
    },
  };
}
