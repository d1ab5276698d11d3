import { max, min } from "../math.js";
import { large } from "./batch.js";
import { flowDatagram, flowParked } from "./buffer.js";
import { creditReserve } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { cost, type Item, rankNone, ranks } from "./item.js";

/** How many bytes the others may send for each byte of None's. It leaves a margin over the promised 1/32. */
const noneShare = 29;

/** For each rank that has any, the flows that could send, lowest first. */
type Ready = number[][];

/** Shares a full link between the priorities by bytes, and between the flows of one priority by turns. */
export interface Scheduler {
  /** The bytes that a rank has sent, divided by its share, counted from the rank that was furthest behind. */
  pass: number[];
  noneCredit: number;
  lastFlow: number[];
}

export const newScheduler = (noneCredit: number): Scheduler => ({
  pass: [0, 0, 0, 0],
  lastFlow: [0, 0, 0, 0, 0],
  noneCredit,
});

export function pick(e: Endpoint, ready: Ready): [flow: number, rank: number] {
  let rank = rankNone;
  e.pass.forEach((pass, r) => {
    if (ready[r] && (rank === rankNone || pass < e.pass[rank])) rank = r;
  });
  if (ready[rankNone] && e.noneCredit > 0) rank = rankNone;
  e.lastFlow[rank] = ready[rank].find((flow) => flow > e.lastFlow[rank]) ?? ready[rank][0];
  return [e.lastFlow[rank], rank];
}

/** Records that rank sent n bytes while the flows in ready competed. */
export function charge(e: Endpoint, ready: Ready, rank: number, n: number): void {
  if (rank === rankNone) {
    if (e.noneCredit > 0) e.noneCredit -= noneShare * n;
    return;
  }
  if (ready[rankNone]) e.noneCredit += n;
  // A rank that had nothing to send saves up no claim.
  e.pass = e.pass.map((pass) => max(pass - e.pass[rank], 0));
  e.pass[rank] += n << rank;
}

export const affordable = (e: Endpoint, it: Item): boolean =>
  e.creditSpent - e.creditReturned + cost(it) + (large(it) ? creditReserve : 0) <= e.peer.window;

/** Returns the flows that could send if the pacer allowed, or undefined if there are none. */
export function sendable(e: Endpoint): Ready | undefined {
  let ready: Ready | undefined;
  for (let flow = 0; flow < flowParked; flow++) {
    const rank = nextRank(e, flow);
    if (rank < ranks) {
      ready ??= [];
      ready[rank] ??= [];
      ready[rank].push(flow);
    }
  }
  return ready;
}

/** Returns the rank at which a flow would send, or ranks if it cannot. */
function nextRank(e: Endpoint, flow: number): number {
  const { head } = e.flows[flow].due;
  if (flow >= flowDatagram) return head?.rank ?? ranks;
  const l = e.lanes[flow];
  // A stream that a loss has stopped does not count against the others, so it needs a bound of its own.
  if (l.sentBytes >= e.pacer.limit()) return ranks;
  return min(head && affordable(e, head) ? head.rank : ranks, l.cut?.rank ?? ranks, l.batches[l.sent]?.rank ?? ranks);
}

/** Reports whether a due message waits for the peer's window. */
export const starved = (e: Endpoint): boolean =>
  e.flows.some(({ due }, flow) => flow < flowDatagram && due.head && !affordable(e, due.head));
