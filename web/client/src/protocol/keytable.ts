import type { Endpoint } from "./endpoint.js";

/** A peer, a Latest channel and a key in one value. */
export type KeyID = number | string;

export function keyOf(from: number, channel: number, key: number): KeyID {
  const own = key * 32 + channel;
  // A number is quicker, but holds only 53 bits.
  return from < 0x10000 ? from * 2 ** 37 + own : `${from} ${own}`;
}

/** How many times the live keys either end's table may hold, since a removed key stays until the peer has heard. */
export const keySlack = 2;

/** Keeps a receiver's Latest keys from going backwards. */
export interface KeyTable {
  /** For each key, the lowest datagram batch that may still change it. */
  keyStates: Map<KeyID, number>;
  /** The same for the removed ones among them. */
  tombstones: Map<KeyID, number>;
  keyFloor: number;
}

export const newKeyTable = (): KeyTable => ({ keyStates: new Map(), tombstones: new Map(), keyFloor: 0 });

/**
 * Records a value that voids all batches before next, and reports whether it is news. A value from a stream is
 * always its key's newest.
 */
export function recordKey(e: Endpoint, id: KeyID, next: number, removed: boolean, fromStream: boolean): boolean {
  if (!fromStream && next <= (e.keyStates.get(id) ?? 0)) return false;
  e.keyStates.set(id, next);
  const wasRemoved = e.tombstones.delete(id);
  if (removed) e.tombstones.set(id, next);
  return !removed || !wasRemoved;
}

/** Frees the removed keys that no batch from floor on can predate. */
export function forget(e: Endpoint, floor: number): void {
  e.keyFloor = floor;
  for (const [id, next] of e.tombstones) {
    if (next <= floor) {
      e.keyStates.delete(id);
      e.tombstones.delete(id);
    }
  }
}
