import type { Stats } from "../api.js";
import { priorities } from "../names.js";
import type { Endpoint } from "./endpoint.js";
import { sendable, starved } from "./scheduler.js";

export function stats(e: Endpoint, now: number): Stats {
  const queues = e.buf.queued.map((tally, rank) => ({
    priority: priorities[rank],
    ...tally,
    dueBytes: tally.bytes - e.buf.waiting[rank].bytes,
  }));
  for (const { cut } of e.lanes) {
    if (cut) {
      queues[cut.rank].messages++;
      queues[cut.rank].bytes += cut.rest.length;
      queues[cut.rank].dueBytes += cut.rest.length;
    }
  }
  return {
    rtt: e.clock.rtt,
    loss: e.loss,
    backlog: e.backlog,
    queues,
    inFlight: e.pacer.inFlight,
    inFlightLimit: e.pacer.limit,
    linkLimited: !!e.attached && (now - e.pacer.limitedAt < 1000 || (!e.pacer.open && !!sendable(e))),
    peerLimited: starved(e),
    keys: e.liveKeys,
    ...e.counters,
  };
}
