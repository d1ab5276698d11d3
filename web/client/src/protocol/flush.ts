import { hold, never } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { type Item, rankImmediate, rankNone } from "./item.js";

/** Acts on a send at this rank having put it in the buffer. */
export function schedule(e: Endpoint, now: number, it: Item, rank: number): void {
  if (rank === rankImmediate || e.buf.waitingBytes >= e.cfg.flushBytes) flush(e);
  else if (rank !== rankNone && it.order >= e.buf.dueBefore) e.leaveAt = Math.min(e.leaveAt, now + hold(e.cfg, rank));
}

/** Makes the buffer leave if it is High, or if a hold has run out. */
export function tick(e: Endpoint, now: number): void {
  if (now >= e.leaveAt) flush(e);
}

/** Makes everything in the buffer due. */
export function flush(e: Endpoint): void {
  e.leaveAt = never;
  e.buf.leave();
}
