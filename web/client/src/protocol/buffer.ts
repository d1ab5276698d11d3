import { times } from "../math.js";
import type { Endpoint } from "./endpoint.js";
import { cost, droppable, type Item, insert, join, type List } from "./item.js";

// A flow is a queue whose messages leave in order. Each stream lane has one, with the lane's number.
/** The first of five, one for each priority. */
export const flowDatagram = 38;
/** Holds keys that wait for their value on a stream to arrive. */
export const flowParked = 43;

/** Holds the unsent messages. They wait until the buffer leaves, and are then due until the link takes them. */
export interface SendBuffer {
  flows: { due: List; waiting: List }[];
  nextOrder: number;
  /** Items of a lower order are due. */
  dueBefore: number;
  waitingBytes: number;
  /** The waiting items' part of the backlog. */
  waitingCost: number;
  /** How many items may expire. */
  droppables: number;
}

export const newBuffer = (): SendBuffer => ({
  flows: times(flowParked + 1, () => ({ due: {}, waiting: {} })),
  nextOrder: 0,
  dueBefore: 0,
  waitingBytes: 0,
  waitingCost: 0,
  droppables: 0,
});

export const waits = (e: Endpoint, it: Item): boolean => it.order >= e.dueBefore;

const listOf = (e: Endpoint, it: Item): List => (waits(e, it) ? e.flows[it.flow].waiting : e.flows[it.flow].due);

/** Adds it to the tallies, or with a sign of -1 takes it out. */
export function count(e: Endpoint, it: Item, sign: number): void {
  if (waits(e, it)) {
    e.waitingBytes += sign * it.data.length;
    e.waitingCost += sign * cost(it);
  }
  if (droppable(it.delivery)) e.droppables += sign;
  it.queued = sign > 0;
}

/** Adds a new item at the back of its flow. */
export function push(e: Endpoint, it: Item): void {
  it.order = e.nextOrder++;
  restore(e, it);
}

/** Adds an item that has had a place before. */
export function restore(e: Endpoint, it: Item): void {
  insert(listOf(e, it), it);
  count(e, it, 1);
}

export function remove(e: Endpoint, it: Item): void {
  join(listOf(e, it), it.prev, it.next);
  it.prev = it.next = undefined;
  count(e, it, -1);
}

/**
 * Raises everything in a flow to at least rank. Ranks never rise towards the back of an ordered flow, so the walk
 * ends at the first that is high enough.
 */
export function promote(e: Endpoint, flow: number, rank: number): void {
  const { due, waiting } = e.flows[flow];
  for (let it of [due.tail, waiting.tail]) {
    for (; it && it.rank > rank; it = it.prev) it.rank = rank;
  }
}

/** Makes everything due. */
export function leave(e: Endpoint): void {
  for (const { due, waiting } of e.flows) {
    if (waiting.head) {
      join(due, due.tail, waiting.head);
      due.tail = waiting.tail;
      join(waiting);
    }
  }
  e.dueBefore = e.nextOrder;
  e.waitingBytes = e.waitingCost = 0;
}

export function items(e: Endpoint): Item[] {
  const all = [];
  for (const { due, waiting } of e.flows) {
    for (let it of [due.head, waiting.head]) {
      for (; it; it = it.next) all.push(it);
    }
  }
  return all;
}
