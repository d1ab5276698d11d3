import { droppable, type Item, insert, join, type List, ranks } from "./item.js";

// A flow is a queue whose messages leave in order. Each stream lane has one, with the lane's number.
/** The first of five, one for each priority. */
export const flowDatagram = 38;
/** Holds keys that wait for their value on a stream to arrive. */
export const flowParked = 43;

export const times = <T>(length: number, make: () => T): T[] => Array.from({ length }, make);

const tallies = () => times(ranks, () => ({ messages: 0, bytes: 0 }));

/** Holds the unsent messages. They wait until the buffer leaves, and are then due until the link takes them. */
export class SendBuffer {
  readonly flows = times<{ due: List; waiting: List }>(flowParked + 1, () => ({ due: {}, waiting: {} }));
  nextOrder = 0;
  /** Items of a lower order are due. */
  dueBefore = 0;
  /** Includes waiting. */
  readonly queued = tallies();
  waiting = tallies();
  waitingBytes = 0;
  droppables = 0;

  listOf(it: Item): List {
    const flow = this.flows[it.flow];
    return it.order < this.dueBefore ? flow.due : flow.waiting;
  }

  /** Adds it to the tallies, or with a sign of -1 takes it out. */
  count(it: Item, sign: number): void {
    const size = sign * it.data.length;
    this.queued[it.rank].messages += sign;
    this.queued[it.rank].bytes += size;
    if (it.order >= this.dueBefore) {
      this.waiting[it.rank].messages += sign;
      this.waiting[it.rank].bytes += size;
      this.waitingBytes += size;
    }
    if (droppable(it.delivery)) this.droppables += sign;
  }

  /** Adds a new item at the back of its flow. */
  push(it: Item): void {
    it.order = this.nextOrder++;
    this.restore(it);
  }

  /** Adds an item that has had a place before. */
  restore(it: Item): void {
    insert(this.listOf(it), it);
    this.count(it, 1);
    it.queued = true;
  }

  remove(it: Item): void {
    join(this.listOf(it), it.prev, it.next);
    it.prev = it.next = undefined;
    this.count(it, -1);
    it.queued = false;
  }

  /**
   * Raises everything in a flow to at least rank. Ranks never rise towards the back of an ordered flow, so the walk
   * ends at the first that is high enough.
   */
  promote(flow: number, rank: number): void {
    const { due, waiting } = this.flows[flow];
    for (let it of [waiting.tail, due.tail]) {
      for (; it && it.rank > rank; it = it.prev) {
        this.count(it, -1);
        it.rank = rank;
        this.count(it, 1);
      }
    }
  }

  /** Makes everything due. */
  leave(): void {
    for (const { due, waiting } of this.flows) {
      if (waiting.head) {
        join(due, due.tail, waiting.head);
        due.tail = waiting.tail;
        join(waiting);
      }
    }
    this.dueBefore = this.nextOrder;
    this.waiting = tallies();
    this.waitingBytes = 0;
  }

  items(): Item[] {
    const all = [];
    for (const { due, waiting } of this.flows) {
      for (let it of [due.head, waiting.head]) {
        for (; it; it = it.next) all.push(it);
      }
    }
    return all;
  }
}
