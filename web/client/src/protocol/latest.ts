import { min } from "../math.js";
import { count, push, remove, restore } from "./buffer.js";
import { type Endpoint, resolve } from "./endpoint.js";
import { schedule } from "./flush.js";
import { empty } from "./frame.js";
import { cost, type Item, newItem, type Options, type Receipt } from "./item.js";
import { keyOf, keySlack } from "./keytable.js";
import { flowOf, makeRoom } from "./send.js";

/** Gives a key a new value, or removes it. */
export function setKey(e: Endpoint, now: number, o: Options): void {
  const id = keyOf(0, o.channel, o.key);
  const known = e.ownKeys.get(id);
  const it = known ?? newItem(now, o);
  const live = e.liveKeys + (o.removed ? 0 : 1) - (known && !it.removed ? 1 : 0);
  const { maxKeys } = e.peer;
  if (live > maxKeys || (!known && e.ownKeys.size >= keySlack * maxKeys)) {
    throw new RangeError(`more than ${maxKeys} live keys`);
  }
  const growth = cost(o) - (it.queued || it.number >= 0 ? cost(it) : 0);
  makeRoom(e, now, growth);
  e.backlog += growth;
  e.ownKeys.set(id, it);
  e.liveKeys = live;

  const replacing = it.queued;
  if (replacing) {
    // If it was on the link once, it may have arrived.
    resolve(e, it.receipt, it.again ? "unconfirmed" : "replaced");
    if (!it.again) e.counters.replaced++;
    count(e, it, -1);
    it.rank = min(it.rank, o.rank);
  } else {
    it.rank = o.rank;
    it.queuedAt = now;
  }
  it.at = now;
  it.data = o.data;
  it.removed = o.removed;
  it.receipt = o.receipt;
  it.number = -1;
  it.again = false;
  if (replacing) {
    count(e, it, 1);
    reflow(e, it);
  } else {
    it.flow = flowOf(it);
    push(e, it);
  }
  schedule(e, now, it, o.rank);
}

/** Moves a queued key to the flow that now suits it. It keeps its order. */
export function reflow(e: Endpoint, it: Item): void {
  const flow = flowOf(it);
  if (flow !== it.flow) {
    remove(e, it);
    it.flow = flow;
    restore(e, it);
  }
}

/** Acts on the ack of a key's present value. */
export function keyArrived(e: Endpoint, it: Item): void {
  e.backlog -= cost(it);
  if (it.removed) {
    // The peer may forget the key once it hears that older batches are void.
    e.floorWanted = it.number + 1;
    e.ownKeys.delete(keyOf(0, it.channel, it.key));
  }
  it.data = empty;
  it.number = -1;
}

/** Queues a key's present value again, due and in its old place. */
export function keyLost(e: Endpoint, it: Item, receipt: Receipt): void {
  it.number = -1;
  it.again = true;
  it.receipt = receipt;
  restore(e, it);
}
