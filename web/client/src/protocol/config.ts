import type { Tuning } from "../api.js";
import { max } from "../math.js";
import { rankLow, rankMedium } from "./item.js";

/** The deadline of something that is not going to happen. */
export const never = Infinity;
/** Bounds a batch's frame, and so a datagram. Firefox starts with a limit of 1024, and drops more without a word. */
export const batchSize = 1000;
/** The part of the peer's window that large messages leave to small ones, so that urgent messages can still pass. */
export const creditReserve = 65536;

export type Config = Required<Tuning>;

/** Fills in the defaults. */
export function newConfig(t: Tuning): Config {
  const cfg = {
    mediumHold: 250,
    lowHold: 1000,
    flushBytes: 64 << 10,
    maxBacklog: 4 << 20,
    maxMessage: 1 << 20,
    maxKeys: 65536,
    window: 0,
    stallTimeout: 10_000,
    closeTimeout: 5000,
  };
  let name: keyof Config;
  for (name in cfg) cfg[name] = t[name] || cfg[name];
  cfg.window = max(cfg.window || 2 * cfg.maxMessage + 4 * creditReserve, cfg.maxMessage + 2 * creditReserve);
  return cfg;
}

/** How long a message of this rank waits before a tick may take it. */
export const hold = (cfg: Config, rank: number): number =>
  rank === rankMedium ? cfg.mediumHold : rank === rankLow ? cfg.lowHold : 0;
