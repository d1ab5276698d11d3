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
export class KeyTable {
  /** For each key, the lowest datagram batch that may still change it. */
  readonly states = new Map<KeyID, number>();
  readonly removed = new Set<KeyID>();
  floor = 0;

  /**
   * Records a value that voids all batches before next, and reports whether it is news. A value from a stream is
   * always its key's newest.
   */
  set(id: KeyID, next: number, removed: boolean, fromStream: boolean): boolean {
    if (!fromStream && next <= (this.states.get(id) ?? -1)) return false;
    this.states.set(id, next);
    const wasRemoved = this.removed.delete(id);
    if (removed) this.removed.add(id);
    return !removed || !wasRemoved;
  }

  /** Frees the removed keys that no batch from floor on can predate. */
  forget(floor: number): void {
    this.floor = floor;
    for (const id of this.removed) {
      if ((this.states.get(id) as number) <= floor) {
        this.states.delete(id);
        this.removed.delete(id);
      }
    }
  }
}
