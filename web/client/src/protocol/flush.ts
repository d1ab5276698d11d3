import { min } from "../math.js";
import { leave, waits } from "./buffer.js";
import { hold, never } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { type Item, rankImmediate, rankNone } from "./item.js";

/** Acts on a send at this rank having put it in the buffer. */
export function schedule(e: Endpoint, now: number, it: Item, rank: number): void {
  if (rank === rankImmediate || e.waitingBytes >= e.cfg.flushBytes || e.waitingCost >= e.cfg.maxBacklog >> 1) flush(e);
  else if (rank !== rankNone && waits(e, it)) e.leaveAt = min(e.leaveAt, now + hold(e.cfg, rank));
}

/** Makes the buffer leave if it is High, or if a hold has run out. */
export function tick(e: Endpoint, now: number): void {
  if (now < e.leaveAt) return;
  e.leaveAt = never;
  // What had a hold may have been dropped since.
  for (const { waiting } of e.flows) {
    for (let it = waiting.head; it; it = it.next) {
      if (it.rank < rankNone) flush(e);
      if (!waits(e, it)) return;
    }
  }
}

/** Makes everything in the buffer due. */
export function flush(e: Endpoint): void {
  e.leaveAt = never;
  leave(e);
}
