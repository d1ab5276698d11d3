import type { Stats } from "../api.js";
import { priorities } from "../names.js";
import { items } from "./buffer.js";
import type { Endpoint } from "./endpoint.js";

export function stats(e: Endpoint, now: number): Stats {
  const queues = priorities.map((priority) => ({ priority, messages: 0, bytes: 0 }));
  for (const it of [...items(e), ...e.lanes.map((l) => l.cut)]) {
    if (it) {
      queues[it.rank].messages++;
      queues[it.rank].bytes += it.data.length;
    }
  }
  return {
    rtt: e.clock.rtt,
    loss: e.loss,
    backlog: e.backlog,
    queues,
    linkLimited: e.pacer.limited(now),
    ...e.counters,
  };
}
