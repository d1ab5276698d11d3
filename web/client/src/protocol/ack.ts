import { batchSize, never } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { laneDatagram, type Reader, typeAck, Writer } from "./frame.js";
import type { Output } from "./poll.js";

/** Bounds the runs of datagram batches that a receiver remembers. */
const maxSpans = 16;
export const noLane = 0xff;
const maxAck = 640;

/** The batch numbers from start up to, but not including, end. */
interface Span {
  start: number;
  end: number;
}

/** Which datagram batches have arrived. */
export class Spans {
  /** Batches below it are void. */
  floor = 0;
  /** Lowest first. */
  list: Span[] = [];

  /** One more than the highest number that has arrived. */
  get end(): number {
    return this.list.at(-1)?.end ?? this.floor;
  }

  /** Records a batch, and reports false if it is a repeat or void. */
  add(n: number): boolean {
    const { list } = this;
    let i = list.length;
    while (i && list[i - 1].start > n) i--;
    const below = i ? list[i - 1].end : -1;
    if (n < this.floor || n < below) return false;
    if (below === n) list[--i].end++;
    else list.splice(i, 0, { start: n, end: n + 1 });
    if (list[i + 1]?.start === n + 1) list[i].end = list.splice(i + 1, 1)[0].end;
    if (list.length > maxSpans) this.raise(list[1].start);
    return true;
  }

  raise(floor: number): void {
    this.floor = floor;
    this.list = this.list.filter((span) => span.end > floor);
    if (this.list[0]?.start < floor) this.list[0].start = floor;
  }
}

/** Adds an ack if one is owed and has a ride, or can wait no longer. */
export function sendAck(e: Endpoint, now: number, out: Output): void {
  const last = out.chunks.at(-1);
  const early = now < e.in.ackAt;
  if (e.in.ackAt === never || (!last && early)) return;
  appendAck(e, now, out);
  // An ack that is due stays off streams, where a loss would hold it up.
  if (last && (last.lane === laneDatagram ? out.length - last.start <= batchSize : early)) last.end = out.length;
  else out.mark(laneDatagram);
  e.in.ackAt = never;
}

export function appendAck(e: Endpoint, now: number, out: Output): void {
  const { datagrams, lanes, consumed, newestLane, newestAt } = e.in;
  const w = new Writer(maxAck).varint(e.clock.time(now)).varint(consumed).byte(newestLane);
  if (newestLane !== noLane) w.varint(now - newestAt);
  w.byte(datagrams.list.length);
  let above = 0;
  for (const { start, end } of [...datagrams.list].reverse()) {
    w.varint(above ? above - end : end).varint(end - start);
    above = start;
  }
  lanes.forEach(({ next }, lane) => {
    if (next) w.byte(lane).varint(next);
  });
  out.frame(typeAck, w.bytes());
  e.in.reported = consumed;
  e.in.newestLane = noLane;
}

/** A decoded ack frame. */
export interface Ack {
  time: number;
  consumed: number;
  newestLane: number;
  held: number;
  /** Highest first. */
  spans: Span[];
  /** For each lane that it speaks of, one more than the highest batch. */
  next: number[];
}

/** It also fails on an ack that covers what was never sent. */
export function parseAck(e: Endpoint, r: Reader): Ack {
  r.what = "an ack";
  const time = r.varint();
  const consumed = r.varint(e.creditSpent);
  const newestLane = r.byte();
  const held = newestLane === noLane ? 0 : r.varint();
  const count = r.byte();
  const spans: Span[] = [];
  const next: number[] = [];
  if (count > maxSpans) r.fail();
  for (let i = 0, start = 0; i < count; i++) {
    const end = i ? start - r.varint(start) : r.varint(e.lanes[laneDatagram].nextNumber);
    start = end - r.varint(end);
    spans.push({ start, end });
    next[laneDatagram] ??= end;
  }
  while (r.left) {
    const lane = r.byte();
    next[lane] = r.varint((lane < laneDatagram && e.lanes[lane].nextNumber) || r.fail());
  }
  return { time, consumed, newestLane, held, spans, next };
}
