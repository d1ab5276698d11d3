import { min } from "../math.js";
import { sendAck } from "./ack.js";
import { type Carried, carry, type Encoder, large, newBatch, packetOverhead } from "./batch.js";
import { flowDatagram, remove } from "./buffer.js";
import { pollClose } from "./close.js";
import type { Endpoint } from "./endpoint.js";
import { type Bytes, empty, flagAckNow, laneDatagram, Writer } from "./frame.js";
import { cost, deliveryLatest, type Item } from "./item.js";
import { phaseDraining } from "./phase.js";
import { noteSent, probeAt, sendProbe, stallAt } from "./probe.js";
import { affordable, charge, newScheduler, pick, sendable } from "./scheduler.js";
import { expire, sweep } from "./send.js";

/** Ends a poll, so that what is sent meanwhile can go ahead of the rest. */
const pollBytes = 32 << 10;

/** What to write. WebSocket sends it as one message; WebTransport sends each chunk as a datagram or on its stream. */
export class Output extends Writer {
  chunks: { lane: number; start: number; end: number }[] = [];

  constructor() {
    // Past pollBytes come at most two batches, a probe, two acks and a close.
    super(pollBytes + 8192);
  }

  /** Gives the bytes after the last chunk to a lane. */
  mark(lane: number): void {
    const last = this.chunks.at(-1);
    if (lane !== laneDatagram && last?.lane === lane) last.end = this.length;
    else this.chunks.push({ lane, start: last?.end ?? 0, end: this.length });
  }
}

/** Runs the timers and fills out with what may be sent now. If the connection is dead, it returns why instead. */
export function poll(e: Endpoint, now: number, out: Output): string | undefined {
  out.length = 0;
  out.chunks = [];
  if (now >= e.sweepAt) sweep(e, now);
  if (e.attached && e.phase <= phaseDraining) {
    if (now >= e.heardAt + e.silenceTimeout) return "the connection fell silent";
    if (now >= stallAt(e)) return "a stream stopped making progress";
    sendDue(e, now, out);
    if (now >= probeAt(e)) sendProbe(e, now, out);
    sendAck(e, now, out);
  }
  pollClose(e, now, out);
  e.counters.bytesSent += out.length;
}

/** Gives the flows their turns while the pacer allows. A turn is at most a batch; datagram flows fill one together. */
function sendDue(e: Endpoint, now: number, out: Output): void {
  let datagram: Encoder | undefined;
  while (out.length < pollBytes) {
    const ready = sendable(e);
    if (!ready) {
      Object.assign(e, newScheduler(min(e.noneCredit, 0)));
      break;
    }
    if (!e.pacer.open() || now < e.pacer.readyAt()) break;
    const [flow, rank] = pick(e, ready);
    if (flow < flowDatagram) {
      charge(e, ready, rank, streamTurn(e, now, flow, rank, out));
      continue;
    }
    datagram ??= newBatch(e, laneDatagram);
    const before = datagram.body.length;
    const full = fillDatagram(e, now, flow, datagram);
    charge(e, ready, rank, datagram.body.length - before);
    if (full) {
      sendDatagram(e, now, datagram, out);
      datagram = undefined;
    }
  }
  if (datagram) sendDatagram(e, now, datagram, out);
}

/** Returns a flow's first due message that has not expired, and drops those before it. */
function nextDue(e: Endpoint, now: number, flow: number): Item | undefined {
  const { due } = e.flows[flow];
  while (due.head && due.head.expires <= now) expire(e, due.head);
  return due.head;
}

/** Moves a flow's due messages into c, and reports whether c filled. */
function fillDatagram(e: Endpoint, now: number, flow: number, c: Encoder): boolean {
  for (let it = nextDue(e, now, flow); it; it = nextDue(e, now, flow)) {
    if (e.pacer.enough(now, c.body.length) || !c.add(it)) return true;
    const what = dequeue(e, it);
    carry(c.batch, what);
    if (what.key) it.number = c.batch.number;
    else e.backlog -= cost(it);
  }
  return false;
}

/** Takes it out of the buffer, and returns what its batch has to carry. */
function dequeue(e: Endpoint, it: Item): Carried {
  const { receipt } = it;
  remove(e, it);
  it.receipt = undefined;
  return { key: it.delivery === deliveryLatest ? it : undefined, receipt };
}

export function sendDatagram(e: Endpoint, now: number, c: Encoder, out: Output): void {
  c.finish();
  transmit(e, now, laneDatagram, out);
}

/** Sends one batch on a stream lane, and returns its size. */
function streamTurn(e: Endpoint, now: number, lane: number, rank: number, out: Output): number {
  const l = e.lanes[lane];
  if (l.sent === l.batches.length) {
    const c = newBatch(e, lane);
    fillStream(e, now, lane, c);
    c.batch.rank = rank;
    c.finish();
    e.backlog += c.body.length;
  }
  const size = l.batches[l.sent].body.length;
  l.sentBytes += size;
  transmit(e, now, lane, out);
  return size;
}

function fillStream(e: Endpoint, now: number, lane: number, c: Encoder): void {
  const l = e.lanes[lane];
  /** Follows a part of a message into c: rest is what it has yet to send. */
  const added = (what: Carried, rank: number, rest: Bytes) => {
    e.backlog += rest.length;
    l.cut = rest.length ? { ...what, rank, data: rest } : undefined;
    if (l.cut) return;
    carry(c.batch, what);
    if (what.key) c.batch.urgent = true; // its next value waits for this ack
  };
  if (l.cut) {
    e.backlog -= l.cut.data.length;
    added(l.cut, l.cut.rank, c.fill(l.cut.data));
  }
  while (!l.cut) {
    const it = nextDue(e, now, lane);
    const rest = it && affordable(e, it) && c.add(it, large(it));
    if (!rest) return;
    added(dequeue(e, it), it.rank, rest);
    e.creditSpent += cost(it);
    e.backlog -= cost(it);
    it.onStream = true;
    it.data = empty;
  }
}

/** Puts a lane's first unsent batch on the link. */
function transmit(e: Endpoint, now: number, lane: number, out: Output): void {
  const l = e.lanes[lane];
  if (!l.sent) l.progressAt = now;
  const b = l.batches[l.sent++];
  b.sentAt = now;
  b.weight = b.body.length + packetOverhead;
  b.resolved = e.pacer.resolved;
  const ask = e.pacer.sent(now, b.weight) || b.urgent || !!e.why || l.sentBytes >= e.pacer.limit();
  noteSent(e, now, ask, lane === laneDatagram && b.carried.length > 0);
  out.frame(ask ? lane | flagAckNow : lane, b.body).mark(lane);
}
