import { max } from "../math.js";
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
export interface Spans {
  /** Batches below it are void. */
  spanFloor: number;
  /** Highest first. */
  spans: Span[];
}

export const covers = (spans: Span[], n: number): boolean => spans.some(({ start, end }) => start <= n && n < end);

/** Records a batch, and reports false if it is a repeat or void. */
export function addSpan(e: Endpoint, n: number): boolean {
  if (n < e.spanFloor || covers(e.spans, n)) return false;
  const start = e.spans.find((span) => span.end === n)?.start ?? n;
  const end = e.spans.find((span) => span.start === n + 1)?.end ?? n + 1;
  e.spans = [
    ...e.spans.filter((span) => span.start > end),
    { start, end },
    ...e.spans.filter((span) => span.end < start),
  ];
  if (e.spans.length > maxSpans) raiseSpans(e, e.spans[maxSpans - 1].start);
  return true;
}

export function raiseSpans(e: Endpoint, floor: number): void {
  e.spanFloor = max(e.spanFloor, floor);
  e.spans = e.spans.filter((span) => span.end > floor);
  for (const span of e.spans) span.start = max(span.start, floor);
}

/** Adds an ack if one is owed and has a ride, or can wait no longer. */
export function sendAck(e: Endpoint, now: number, out: Output): void {
  const last = out.chunks.at(-1);
  const early = now < e.ackAt;
  if (e.ackAt === never || (!last && early)) return;
  appendAck(e, now, out);
  // An ack that is due stays off streams, where a loss would hold it up.
  if (last && (last.lane === laneDatagram ? out.length - last.start <= batchSize : early)) last.end = out.length;
  else out.mark(laneDatagram);
  e.ackAt = never;
}

export function appendAck(e: Endpoint, now: number, out: Output): void {
  const w = new Writer(maxAck).varint(e.clock.time(now)).varint(e.consumed).byte(e.newestLane);
  if (e.newestLane !== noLane) w.varint(now - e.newestAt);
  w.byte(e.spans.length);
  e.spans.forEach(({ start, end }, i) => {
    w.varint(i ? e.spans[i - 1].start - end : end).varint(end - start);
  });
  e.inLanes.forEach(({ next }, lane) => {
    if (next) w.byte(lane).varint(next);
  });
  out.frame(typeAck, w.copy());
  e.reported = e.consumed;
  e.newestLane = noLane;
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
