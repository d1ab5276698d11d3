import { max } from "../math.js";
import { batchSize } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { type Bytes, empty, frameHeader, laneDatagram, Writer, zigzag } from "./frame.js";
import { deliveryLatest, type Item, type Receipt, sequenced } from "./item.js";

/** The most that a batch adds to one message: the frame's header, the batch's, the run's and the message's own. */
const maxBatchOverhead = 56;
/** How many messages share one run's header. */
export const maxRun = 32;
/** The number of milliseconds whose messages share a run's time. */
const runSpan = 4;
/** Stands for the IP, UDP and QUIC headers, which the link carries too. */
export const packetOverhead = 54;

/** Reports whether it might not fit a batch of its own. */
export const large = (it: Item): boolean => it.data.length > batchSize - maxBatchOverhead;

/** A message whose fate someone wants to know. */
export interface Carried {
  /** Set for a Latest value. */
  key?: Item;
  receipt: Receipt;
}

/** A frame of messages, kept until it is acknowledged or lost. */
export interface Batch {
  readonly number: number;
  readonly floor: number;
  body: Bytes;
  readonly carried: Carried[];
  rank: number;
  /** A receipt waits for its ack. */
  urgent?: boolean;

  // Set each time that it is sent.
  sentAt: number;
  /** What it adds to the bytes in flight; 0 once it has left the path. */
  weight: number;
  /** The pacer's total at that time. */
  resolved: number;
}

export function carry(b: Batch, c: Carried): void {
  if (c.key || c.receipt) b.carried.push(c);
  if (c.receipt) b.urgent = true;
}

/** The sending side of a lane. */
export interface SendLane {
  /** Unacknowledged, oldest first. */
  readonly batches: Batch[];
  /** How many of them this connection has carried, and their bytes. */
  sent: number;
  sentBytes: number;
  nextNumber: number;
  progressAt: number;
  /** A large message whose first part has been sent, and the rest of its data. */
  cut?: Carried & { rank: number; data: Bytes };
}

export const newLane = (): SendLane => ({ batches: [], sent: 0, sentBytes: 0, nextNumber: 0, progressAt: 0 });

/** Builds a lane's next batch. Like neighbours share a run. */
export interface Encoder {
  readonly batch: Batch;
  readonly body: Writer;
  /**
   * Appends it, and returns the part of its data that did not fit. Unless cut is set it adds all, or nothing and
   * returns undefined.
   */
  add(it: Item, cut?: boolean): Bytes | undefined;
  /** Appends as much of data as fits, and returns the rest. */
  fill(data: Bytes): Bytes;
  /** Ends the batch, and gives it to its lane. */
  finish(): void;
}

export function newBatch(e: Endpoint, lane: number): Encoder {
  const l = e.lanes[lane];
  const datagrams = e.lanes[laneDatagram];
  const body = new Writer(batchSize + maxBatchOverhead);
  const batch: Batch = {
    number: l.nextNumber,
    floor: l.nextNumber - l.batches.length,
    body: empty,
    carried: [],
    rank: 0,
    sentAt: 0,
    weight: 0,
    resolved: 0,
  };
  // The open run: where its header starts, and what it says.
  let runAt = 0;
  let runTime = 0;
  let sequence = 0;

  const room = () => batchSize - frameHeader - body.length;
  const fill = (data: Bytes) => {
    const rest = data.length > room() ? data.subarray(room()) : empty;
    body.append(rest.length ? data.subarray(0, room()) : data);
    return rest;
  };

  body.varint(l.nextNumber);
  if (l === datagrams) body.varint(l.batches.length);
  return {
    batch,
    body,
    fill,
    add(it, cut) {
      const start = body.length;
      const tag = (it.delivery << 5) | it.channel;
      const time = max(it.at + e.clock.offset, 0);
      const shape = body.data[runAt + 1];
      const joins =
        runAt &&
        tag === body.data[runAt] &&
        it.rank === shape >> 5 &&
        (shape & 31) < maxRun - 1 &&
        time >= runTime &&
        time < runTime + runSpan &&
        (!sequenced(it.delivery) || it.number === sequence);
      if (!joins) {
        body
          .byte(tag)
          .byte(it.rank << 5)
          .varint(zigzag(time - runTime) * 2);
        if (sequenced(it.delivery)) body.varint(it.number);
      }
      let size = it.data.length;
      if (it.delivery === deliveryLatest) {
        body.varint(it.key);
        // On a stream, a value takes its version from the datagram lane.
        if (l !== datagrams) body.varint(datagrams.nextNumber).varint(datagrams.batches.length);
        if (!it.removed) size++;
      }
      body.varint(size);
      if (room() < (cut ? 1 : it.data.length)) {
        body.length = start;
        return;
      }

      if (joins) {
        body.data[runAt + 1]++;
      } else {
        runAt = start;
        runTime = time;
      }
      sequence = it.number + 1;
      return fill(it.data);
    },
    finish() {
      batch.body = body.copy();
      l.batches.push(batch);
      l.nextNumber++;
    },
  };
}
