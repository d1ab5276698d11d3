import { CloseError, type Message, type PeerEvent } from "../api.js";
import { min, times, trunc } from "../math.js";
import { deliveries, peerEvents, priorities } from "../names.js";
import { addSpan, noLane, raiseSpans, type Spans } from "./ack.js";
import { maxRun } from "./batch.js";
import { abort, closedByPeer } from "./close.js";
import { creditReserve, never } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import {
  type Bytes,
  flagAckNow,
  laneDatagram,
  laneEvents,
  laneReliable,
  malformed,
  maxVarint,
  Reader,
  typeAck,
  typeClose,
  typeExtension,
  unzigzag,
} from "./frame.js";
import { parseClose, parseJSON } from "./handshake.js";
import {
  datagramClass,
  deliveryEvent,
  deliveryLatest,
  deliveryOrdered,
  messageCost,
  ranks,
  sequenced,
} from "./item.js";
import { forget, type KeyTable, keyOf, keySlack, newKeyTable, recordKey } from "./keytable.js";
import { phaseDone, phaseDraining } from "./phase.js";
import { ackDelay } from "./probe.js";
import { admit, type SequenceTable } from "./sequence.js";
import { receiveAck } from "./settle.js";

/** Bounds an event's JSON. */
const maxEvent = 8 << 10;
const maxPeer = 0xffffff;

/** The bytes that a delivered message holds of the window: negative if it came in a datagram. */
export type Cost = number;

interface ReceiveLane {
  next: number;
  /** A message whose rest is yet to come. order is as deliver takes it. */
  cut?: { message: Message; delivery: number; order: number; filled: number };
}

/** The receiving side of a session. */
export interface Receiver extends Spans, KeyTable {
  inLanes: ReceiveLane[];
  sequences: SequenceTable[];

  // The window. Streams are held to it by credit. Datagrams can be lost, which would leak credit, so a full receiver
  // drops them instead.
  started: number;
  consumed: number;
  reported: number;
  datagramCost: number;

  ackAt: number;
  /** Of the last batch to arrive, which the ack times. */
  newestLane: number;
  newestAt: number;
}

export const newReceiver = (): Receiver => ({
  inLanes: times(laneDatagram, () => ({ next: 0 })),
  sequences: times(32, () => new Map()),
  spans: [],
  spanFloor: 0,
  started: 0,
  consumed: 0,
  reported: 0,
  datagramCost: 0,
  newestAt: 0,
  newestLane: noLane,
  ackAt: never,
  ...newKeyTable(),
});

export function restartReceiver(e: Endpoint, now: number): void {
  e.newestLane = noLane;
  // Spare the peer a resend of what has arrived.
  if (e.inLanes.some((l) => l.next)) e.ackAt = now;
}

/** Takes whole frames from the connection, and keeps no reference to them. Malformed bytes close the session. */
export function receive(e: Endpoint, now: number, data: Bytes): void {
  if (!e.attached) return;
  e.heardAt = now;
  e.counters.bytesReceived += data.length;
  try {
    for (const r = new Reader(data); r.left && e.phase !== phaseDone; ) receiveFrame(e, now, r.byte(), r.frameBody());
  } catch (why) {
    if (!(why instanceof CloseError)) throw why;
    abort(e, now, why);
  }
}

function receiveFrame(e: Endpoint, now: number, type: number, r: Reader): void {
  const lane = type & ~flagAckNow;
  if (type === typeClose) closedByPeer(e, now, parseClose(r));
  else if (e.phase > phaseDraining || (type & (flagAckNow | typeExtension)) === typeExtension) return;
  else if (type === typeAck) receiveAck(e, now, r);
  else if (lane > laneDatagram) malformed(`unexpected frame type ${type}`);
  else {
    e.ackAt = type & flagAckNow ? now : min(e.ackAt, now + ackDelay);
    r.what = `a batch on lane ${lane}`;
    if (lane === laneDatagram) receiveDatagram(e, now, r);
    else receiveStream(e, now, lane, r);
  }
}

function receiveDatagram(e: Endpoint, now: number, r: Reader): void {
  const number = r.varint(maxVarint - 1);
  const floor = number - r.varint(number);
  if (r.left && e.datagramCost > e.cfg.window) return;
  const expected = e.spans[0]?.end ?? e.spanFloor;
  raiseFloor(e, floor);
  if (!addSpan(e, number)) return;
  if (number > expected) e.ackAt = now;
  if (number >= expected) {
    e.newestLane = laneDatagram;
    e.newestAt = now;
  }
  receiveRuns(e, now, laneDatagram, number, r);
}

function raiseFloor(e: Endpoint, floor: number): void {
  raiseSpans(e, floor);
  if (floor > e.keyFloor) forget(e, floor);
}

function receiveStream(e: Endpoint, now: number, lane: number, r: Reader): void {
  const l = e.inLanes[lane];
  const number = r.varint();
  if (number > l.next) malformed(`lane ${lane} skipped batch ${l.next}`);
  if (number < l.next) return; // sent again after a resume
  l.next++;
  e.newestLane = lane;
  e.newestAt = now;
  const { cut } = l;
  if (cut) {
    const { data } = cut.message;
    const part = r.take(data.length - cut.filled);
    data.set(part, cut.filled);
    cut.filled += part.length;
    if (cut.filled < data.length) return;
    l.cut = undefined;
    deliver(e, now, cut.message, cut.delivery, cut.order, true);
  }
  receiveRuns(e, now, lane, number, r);
}

function carries(lane: number, delivery: number, channel: number): boolean {
  if (lane < laneReliable) return delivery === deliveryOrdered && channel === lane;
  if (lane < laneEvents) return delivery !== deliveryOrdered && delivery <= deliveryLatest;
  return lane === laneEvents ? delivery === deliveryEvent : datagramClass(delivery);
}

/** Decodes and delivers the messages of a batch. */
function receiveRuns(e: Endpoint, now: number, lane: number, number: number, r: Reader): void {
  const stream = lane !== laneDatagram;
  for (let time = 0; r.left; ) {
    const tag = r.byte();
    const shape = r.byte();
    const stamp = r.varint();
    const delivery = tag >> 5;
    const channel = tag & 31;
    const from = stamp % 2 ? r.varint(maxPeer) : 0;
    let order = sequenced(delivery) ? r.varint(maxVarint - maxRun) : 0;
    time += unzigzag(trunc(stamp / 2));
    if (shape >> 5 >= ranks || time < 0 || time > maxVarint) r.fail();
    if (!carries(lane, delivery, channel))
      malformed(`lane ${lane} cannot carry delivery ${delivery} on channel ${channel}`);
    const latest = delivery === deliveryLatest;
    const limit = delivery === deliveryEvent ? maxEvent : e.cfg.maxMessage;

    for (let count = shape & 31; count >= 0; count--, order++) {
      let key = 0;
      if (latest) {
        key = r.varint(0xffffffff);
        order = stream ? r.varint() : number + 1;
        if (stream) raiseFloor(e, order - r.varint(order));
      }
      let size = r.varint(0x7fffffff);
      const removed = latest && !size;
      if (latest && size) size--;
      if (size > limit) throw new CloseError("too-large", `a message of ${size} bytes, and the limit is ${limit}`);
      if (stream ? removed : size > r.left) r.fail();
      if (stream) {
        e.started += size + messageCost;
        if (e.started - e.consumed > e.cfg.window) malformed("more than the window was sent");
      }
      const data = r.take(size);
      const message: Message = {
        data,
        delivery: deliveries[delivery],
        priority: priorities[shape >> 5],
        channel,
        key,
        removed,
        from,
        sentAt: e.start + time,
      };
      if (data.length < size) {
        message.data = new Uint8Array(size);
        message.data.set(data);
        e.inLanes[lane].cut = { message, delivery, order, filled: data.length };
      } else {
        deliver(e, now, message, delivery, order, stream);
      }
    }
  }
}

/**
 * Hands a whole message to the sink, unless a newer one came first. order is a sequenced message's number, or a
 * Latest value's version: the datagram batches before it are older.
 */
function deliver(e: Endpoint, now: number, m: Message, delivery: number, order: number, stream: boolean): void {
  const bytes = m.data.length + messageCost;
  const cost = stream ? bytes : -bytes;
  if (!stream) e.datagramCost += bytes;
  let fresh = true;
  let event: PeerEvent | undefined;
  if (delivery === deliveryEvent) {
    event = parseJSON(m.data);
    if (!event?.type) malformed("an event does not parse");
    fresh = peerEvents.includes(event.type); // a later gateway may know more types
  } else if (sequenced(delivery)) {
    fresh = admit(e.sequences[m.channel], m.from, order);
  } else if (delivery === deliveryLatest) {
    fresh = recordKey(e, keyOf(m.from, m.channel, m.key), order, m.removed, stream);
    if (e.keyStates.size > keySlack * e.cfg.maxKeys) {
      throw new CloseError("too-many-keys", `more than ${e.cfg.maxKeys} live keys`);
    }
  }
  if (fresh) e.sink(event?.type ?? "message", event ?? m, cost);
  else consume(e, now, cost);
}

/** Returns a delivered message's share of the window. */
export function consume(e: Endpoint, now: number, cost: Cost): void {
  if (cost < 0) {
    e.datagramCost += cost;
    return;
  }
  e.consumed += cost;
  if (e.consumed - e.reported >= creditReserve) e.ackAt = min(e.ackAt, now);
}
