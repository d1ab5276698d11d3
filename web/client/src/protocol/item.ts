import type { Outcome } from "../api.js";
import type { Bytes } from "./frame.js";

// A rank is a priority counted from zero.
export const rankImmediate = 0;
export const rankMedium = 2;
export const rankLow = 3;
export const rankNone = 4;
export const ranks = 5;

export const deliveryOrdered = 0;
export const deliveryReliable = 1;
export const deliveryReliableSequenced = 2;
export const deliveryUnreliable = 3;
export const deliverySequenced = 4;
export const deliveryLatest = 5;
/** Carries a PeerEvent as JSON. */
export const deliveryEvent = 6;

/** Added to a message's size in the backlog and the window, so that empty messages are bounded too. */
export const messageCost = 16;
/** Bounds insert's walk, so that moving many keys stays linear. */
const maxPlaceSearch = 128;

export type Receipt = ((outcome: Outcome) => void) | undefined;

/** An unsent message. A Latest key keeps one item for as long as it lives. */
export interface Item {
  prev?: Item;
  next?: Item;
  readonly delivery: number;
  channel: number;
  readonly key: number;
  data: Bytes;
  receipt?: Receipt;
  /** Its place among all that was ever queued. */
  order: number;
  /** When send was called. */
  at: number;
  /** Like at, but a replacement keeps it. */
  queuedAt: number;
  /** A sequenced message's number. For a key, the unacknowledged datagram batch with its present value, or -1. */
  number: number;
  rank: number;
  flow: number;
  expires: number;
  queued?: boolean;
  removed?: boolean;
  /** A key's present value has been sent before. */
  again?: boolean;
  /** A value of this key is in flight on a stream. */
  onStream?: boolean;
}

/** What the sender says of a message. The values must be valid, and a removal has no data. */
export type Options = Pick<Item, "data" | "rank" | "delivery" | "channel" | "key" | "removed" | "receipt"> & {
  ttl: number;
};

export const newItem = (now: number, o: Options): Item => ({
  order: 0,
  at: now,
  queuedAt: now,
  number: -1,
  flow: 0,
  expires: Infinity,
  ...o,
});

export const cost = (it: Item | Options): number => it.data.length + messageCost;

export const sequenced = (d: number): boolean => d === deliverySequenced || d === deliveryReliableSequenced;

export const droppable = (d: number): boolean => d === deliveryUnreliable || d === deliverySequenced;

export const datagramClass = (d: number): boolean => droppable(d) || d === deliveryLatest;

/** A queue of items, oldest first. */
export interface List {
  head?: Item;
  tail?: Item;
}

/** Makes two items neighbours. A missing one stands for that end of the list. */
export function join(l: List, first?: Item, second?: Item): void {
  if (first) first.next = second;
  else l.head = second;
  if (second) second.prev = first;
  else l.tail = first;
}

/** Puts it in the place that its order gives it. */
export function insert(l: List, it: Item): void {
  let after = l.tail;
  for (let n = 0; after && after.order > it.order && n < maxPlaceSearch; n++) after = after.prev;
  join(l, it, after ? after.next : l.head);
  join(l, after, it);
}
