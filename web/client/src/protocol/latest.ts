import { type Endpoint, resolve } from "./endpoint.js";
import { schedule } from "./flush.js";
import { type Bytes, empty } from "./frame.js";
import { cost, deliveryLatest, Item, messageCost, type Receipt } from "./item.js";
import { keyOf, keySlack } from "./keytable.js";
import { flowOf, makeRoom, type Options } from "./send.js";

/** Gives a key a new value, or removes it. */
export function setKey(e: Endpoint, now: number, data: Bytes, o: Options): void {
  const id = keyOf(0, o.channel, o.key);
  const known = e.keys.get(id);
  const it = known ?? new Item(deliveryLatest, o.channel, o.key);
  const change = (o.remove ? 0 : 1) - (known && !it.removed ? 1 : 0);
  const { maxKeys } = e.peer;
  if (e.liveKeys + change > maxKeys || (!known && e.keys.size >= keySlack * maxKeys)) {
    throw new RangeError(`too many live keys: the gateway accepts ${maxKeys}`);
  }
  const growth = data.length + messageCost - (it.queued || it.number >= 0 ? cost(it) : 0);
  makeRoom(e, now, growth);
  e.backlog += growth;
  e.keys.set(id, it);
  e.liveKeys += change;

  if (it.queued) {
    // If it was on the link once, it may have arrived.
    resolve(e, it.receipt, it.again ? "unconfirmed" : "replaced");
    if (!it.again) e.counters.replaced++;
    e.buf.count(it, -1);
    it.rank = Math.min(it.rank, o.rank);
  } else {
    it.rank = o.rank;
    it.queuedAt = now;
  }
  it.data = data;
  it.at = now;
  it.removed = o.remove;
  it.receipt = o.receipt;
  it.number = -1;
  it.again = false;
  if (it.queued) {
    e.buf.count(it, 1);
    reflow(e, it);
  } else {
    it.flow = flowOf(it);
    e.buf.push(it);
  }
  schedule(e, now, it, o.rank);
}

/** Moves a queued key to the flow that now suits it. It keeps its order. */
export function reflow(e: Endpoint, it: Item): void {
  const flow = flowOf(it);
  if (flow !== it.flow) {
    e.buf.remove(it);
    it.flow = flow;
    e.buf.restore(it);
  }
}

/** Acts on the ack of a key's present value. */
export function keyArrived(e: Endpoint, it: Item): void {
  e.backlog -= cost(it);
  if (it.removed) {
    // The peer may forget the key once it hears that older batches are void.
    e.prober.floorWanted = it.number + 1;
    e.keys.delete(keyOf(0, it.channel, it.key));
  }
  it.data = empty;
  it.number = -1;
}

/** Queues a key's present value again, due and in its old place. */
export function keyLost(e: Endpoint, it: Item, receipt: Receipt): void {
  it.number = -1;
  it.again = true;
  it.receipt = receipt;
  e.buf.restore(it);
  e.counters.resent++;
}
