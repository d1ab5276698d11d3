import { CloseError } from "../api.js";
import { max, min } from "../math.js";
import { large } from "./batch.js";
import { flowDatagram, flowParked, items, promote, push, remove, waits } from "./buffer.js";
import { abort } from "./close.js";
import { hold, never } from "./config.js";
import { type Endpoint, resolve } from "./endpoint.js";
import { schedule } from "./flush.js";
import { laneReliable } from "./frame.js";
import {
  cost,
  datagramClass,
  deliveryLatest,
  deliveryOrdered,
  deliveryReliable,
  deliveryUnreliable,
  droppable,
  type Item,
  messageCost,
  newItem,
  type Options,
  rankNone,
  sequenced,
} from "./item.js";
import { setKey } from "./latest.js";

/** Added to a priority's hold. */
const defaultTTL = 1000;
/** Spaces the walks that look for expired messages. */
const sweepInterval = 50;

/** Throws if this size is above limit, or would not fit even an empty backlog. */
export function checkSize(e: Endpoint, size: number, limit = never): void {
  limit = min(limit, e.cfg.maxBacklog - messageCost);
  if (size > limit) throw new RangeError(`a message of ${size} bytes, and the limit is ${limit}`);
}

/** Queues a message, and keeps its data. */
export function send(e: Endpoint, now: number, o: Options): void {
  if (e.why) throw e.why;
  checkSize(e, o.data.length, e.peer.maxMessage);
  if (o.delivery === deliveryLatest) setKey(e, now, o);
  else enqueue(e, now, o);
}

function enqueue(e: Endpoint, now: number, o: Options): void {
  const { rank, delivery, channel, ttl, receipt } = o;
  const it = newItem(now, o);
  if (delivery === deliveryReliable || delivery === deliveryUnreliable) it.channel = 0;
  if (droppable(delivery) && !shed(e, cost(it))) {
    e.counters.expired++;
    resolve(e, receipt, "expired");
    return;
  }
  makeRoom(e, now, cost(it));
  if (sequenced(delivery)) it.number = e.nextSequence[channel]++;
  if (droppable(delivery)) {
    it.expires = now + (ttl || (rank === rankNone ? never : hold(e.cfg, rank) + defaultTTL));
    e.sweepAt = min(e.sweepAt, it.expires);
  }
  if (delivery === deliveryOrdered) {
    promote(e, channel, rank);
    const { cut } = e.lanes[channel];
    if (cut) cut.rank = min(cut.rank, rank);
  }
  it.flow = flowOf(it);
  push(e, it);
  e.backlog += cost(it);
  schedule(e, now, it, rank);
}

export function flowOf(it: Item): number {
  if (it.delivery === deliveryOrdered) return it.channel;
  if (it.onStream) return flowParked;
  return (datagramClass(it.delivery) && !large(it) ? flowDatagram : laneReliable) + it.rank;
}

/** Finds space in the backlog for n bytes, or closes the session and throws. */
export function makeRoom(e: Endpoint, now: number, n: number): void {
  if (!shed(e, n)) {
    abort(e, now, new CloseError("too-slow", `more than ${e.cfg.maxBacklog} bytes were unsent or unacknowledged`));
    throw e.why;
  }
}

/**
 * Drops Unreliable and Sequenced messages, the least urgent and the oldest first, and reports whether n more bytes
 * then fit the backlog.
 */
function shed(e: Endpoint, n: number): boolean {
  const { maxBacklog } = e.cfg;
  if (e.backlog + n <= maxBacklog) return true;
  // Dropping more than is needed spares the next send this walk.
  const target = maxBacklog - (maxBacklog >> 4) - n;
  for (let rank = rankNone; rank >= 0 && e.droppables; rank--) {
    for (const it of items(e)) {
      if (e.backlog > target && it.rank === rank && droppable(it.delivery)) expire(e, it);
    }
  }
  return e.backlog + n <= maxBacklog;
}

export function expire(e: Endpoint, it: Item): void {
  remove(e, it);
  e.backlog -= cost(it);
  e.counters.expired++;
  resolve(e, it.receipt, "expired");
}

/** Drops what has outlived its TTL, and with it its claim on a tick. */
export function sweep(e: Endpoint, now: number): void {
  e.sweepAt = never;
  if (!e.droppables) return;
  let leaveAt = never;
  for (const it of items(e)) {
    if (it.expires <= now) {
      expire(e, it);
      continue;
    }
    e.sweepAt = min(e.sweepAt, max(it.expires, now + sweepInterval));
    if (waits(e, it) && it.rank !== rankNone) {
      leaveAt = min(leaveAt, it.queuedAt + hold(e.cfg, it.rank));
    }
  }
  e.leaveAt = max(e.leaveAt, leaveAt);
}
