import { batchSize } from "./config.js";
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
export class Batch {
  body: Bytes = empty;
  readonly carried: Carried[] = [];
  messages = 0;
  rank = 0;
  /** A receipt waits for its ack. */
  urgent?: boolean;

  // Set each time that it is sent.
  sentAt = 0;
  /** What it adds to the bytes in flight; 0 once it has left the path. */
  weight = 0;
  /** The pacer's total at that time. */
  resolved = 0;

  constructor(
    readonly number: number,
    readonly floor: number,
  ) {}

  carry(c: Carried): void {
    if (c.key || c.receipt) this.carried.push(c);
    if (c.receipt) this.urgent = true;
  }
}

/** The sending side of a lane. */
export class SendLane {
  /** Unacknowledged, oldest first. */
  batches: Batch[] = [];
  /** How many of them this connection has carried, and their bytes. */
  sent = 0;
  sentBytes = 0;
  nextNumber = 0;
  progressAt = 0;
  /** A large message whose first part has been sent. */
  cut?: Carried & { rest: Bytes; rank: number };

  /** The lowest batch number that is not resolved. */
  get floor(): number {
    return this.nextNumber - this.batches.length;
  }
}

/** Builds a lane's next batch. Like neighbours share a run. */
export class Encoder extends Writer {
  readonly batch: Batch;

  // The open run.
  countAt = 0;
  count = 0;
  tag = 0;
  rank = 0;
  time = 0;
  sequence = 0;

  constructor(
    readonly owner: SendLane,
    lane: number,
    /** From the caller's clock to the session's. */
    readonly offset: number,
  ) {
    super(batchSize + maxBatchOverhead);
    this.batch = new Batch(owner.nextNumber, owner.floor);
    this.varint(owner.nextNumber);
    if (lane === laneDatagram) this.varint(owner.batches.length);
  }

  get room(): number {
    return batchSize - frameHeader - this.length;
  }

  /**
   * Appends it, and returns the part of its data that did not fit. Unless cut is set it adds all, or nothing and
   * returns undefined. A Latest value on a stream takes its version from the datagram lane.
   */
  add(it: Item, cut?: boolean, datagrams?: SendLane): Bytes | undefined {
    const start = this.length;
    const tag = (it.delivery << 5) | it.channel;
    const time = Math.max(it.at + this.offset, 0);
    const joins =
      this.count > 0 &&
      this.count < maxRun &&
      tag === this.tag &&
      it.rank === this.rank &&
      time >= this.time &&
      time < this.time + runSpan &&
      (!sequenced(it.delivery) || it.number === this.sequence);
    if (!joins) {
      this.byte(tag)
        .byte(it.rank << 5)
        .varint(zigzag(time - this.time) * 2);
      if (sequenced(it.delivery)) this.varint(it.number);
    }
    let size = it.data.length;
    if (it.delivery === deliveryLatest) {
      this.varint(it.key);
      if (datagrams) this.varint(datagrams.nextNumber).varint(datagrams.batches.length);
      if (!it.removed) size++;
    }
    const { room } = this.varint(size);
    if (room < (cut ? 1 : it.data.length)) {
      this.length = start;
      return;
    }

    if (joins) {
      this.data[this.countAt]++;
      this.count++;
    } else {
      this.countAt = start + 1;
      this.count = 1;
      this.tag = tag;
      this.rank = it.rank;
      this.time = time;
    }
    this.sequence = it.number + 1;
    this.batch.messages++;
    return this.fill(it.data);
  }

  /** Appends as much of data as fits, and returns the rest. */
  fill(data: Bytes): Bytes {
    const { room } = this;
    const fits = data.length <= room;
    this.append(fits ? data : data.subarray(0, room));
    return fits ? empty : data.subarray(room);
  }

  /** Ends the batch, and gives it to its lane. */
  finish(): void {
    this.batch.body = this.bytes();
    this.owner.batches.push(this.batch);
    this.owner.nextNumber++;
  }
}
