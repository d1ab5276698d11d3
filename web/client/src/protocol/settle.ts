import { max } from "../math.js";
import { covers, parseAck } from "./ack.js";
import { type Batch, packetOverhead, type SendLane } from "./batch.js";
import { never } from "./config.js";
import { type Endpoint, resolve } from "./endpoint.js";
import { laneDatagram, type Reader } from "./frame.js";
import { keyArrived, keyLost, reflow } from "./latest.js";
import { clockInterval } from "./probe.js";

/** Settles the batches that an ack speaks of, and times the newest. */
export function receiveAck(e: Endpoint, now: number, r: Reader): void {
  const a = parseAck(e, r);
  e.creditReturned = max(e.creditReturned, a.consumed);

  let timed: Batch | undefined;
  a.next.forEach((next, lane) => {
    for (const l = e.lanes[lane]; l.batches[0]?.number < next; ) {
      const b = l.batches[0];
      const arrived = lane !== laneDatagram || covers(a.spans, b.number);
      if (l.sent) {
        if (lane === a.newestLane && b.number === next - 1) timed = b;
        if (arrived) e.pacer.resolved += b.body.length + packetOverhead;
      }
      e.askedAt = never;
      e.unanswered = 0;
      l.progressAt = now;
      if (lane === laneDatagram) settleDatagram(e, arrived);
      else settleStream(e, l);
    }
  });
  if (!timed) return;
  const rtt = max(now - timed.sentAt - a.held, 0);
  e.clock.sample(now, rtt, a.time);
  e.measureAt = now + clockInterval;
  e.pacer.sample(now, timed.sentAt, rtt, e.pacer.resolved - timed.resolved);
  releaseOvertaken(e, timed.sentAt - 2 * e.pacer.target());
}

/**
 * Stops counting the stream batches sent before a time, since later data has arrived. They wait for a retransmission,
 * not in a queue, and must not hold up other channels.
 */
function releaseOvertaken(e: Endpoint, before: number): void {
  for (const l of e.lanes.slice(0, laneDatagram)) {
    for (let i = 0; i < l.sent && l.batches[i].sentAt < before; i++) e.pacer.release(l.batches[i]);
  }
}

/** Takes a lane's oldest batch out of flight. */
function pop(e: Endpoint, l: SendLane): Batch {
  const b = l.batches.shift() as Batch;
  if (l.sent) {
    l.sent--;
    e.pacer.batches--;
  }
  e.pacer.release(b);
  return b;
}

function settleStream(e: Endpoint, l: SendLane): void {
  const size = l.batches[0].body.length;
  if (l.sent) l.sentBytes -= size;
  e.backlog -= size;
  for (const { key, receipt } of pop(e, l).carried) {
    resolve(e, receipt, "acknowledged");
    if (key) {
      key.onStream = false;
      if (key.queued) reflow(e, key);
    }
  }
}

/** Resolves the oldest datagram batch as arrived or lost. */
function settleDatagram(e: Endpoint, arrived: boolean): void {
  const b = pop(e, e.lanes[laneDatagram]);
  e.loss -= e.loss / 32;
  if (arrived) e.floorHeard = max(e.floorHeard, b.floor);
  else e.loss += 1 / 32;
  for (const { key, receipt } of b.carried) {
    const current = key?.number === b.number;
    if (current && !arrived) {
      keyLost(e, key, receipt);
      continue;
    }
    resolve(e, receipt, arrived ? "acknowledged" : "unconfirmed");
    if (current) keyArrived(e, key);
  }
}

/** Prepares everything unacknowledged for a new connection. */
export function resendAll(e: Endpoint): void {
  while (e.lanes[laneDatagram].sent) settleDatagram(e, false);
  e.loss = 0;
  for (const l of e.lanes) {
    for (const b of l.batches) b.weight = 0;
    l.sent = l.sentBytes = 0;
  }
}
