// Joins two ends by a simulated link, on a clock of its own.

import { sendOptions } from "../src/options.ts";
import { newConfig } from "../src/protocol/config.ts";
import { attach, deadline, detach, newEndpoint } from "../src/protocol/endpoint.ts";
import { tick } from "../src/protocol/flush.ts";
import { laneDatagram } from "../src/protocol/frame.ts";
import { Output, poll } from "../src/protocol/poll.ts";
import { consume, receive } from "../src/protocol/receive.ts";
import { send } from "../src/protocol/send.ts";

/** Returns a seeded source of whole numbers below its argument. */
export function seeded(seed) {
  let state = seed + 1;
  return (n) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * n);
  };
}

export const text = (m) => (m.removed ? "removed" : Buffer.from(m.data).toString());

const out = new Output();
const tickInterval = 16;

/** One end, with what a transport would do for it. */
class End {
  /** What has arrived, unless onMessage is replaced. */
  got = [];
  onMessage = (m) => this.got.push(m);
  /** The time, lane and size of all that it has written. */
  writes = [];
  /** Gives the delays after which a write arrives. Only a datagram may have none, or several. */
  route = (_lane, _size) => [10];
  /** While false, it leaves the window as it is. */
  consuming = true;
  costs = [];
  arrivals = [];

  constructor(net, tuning) {
    const cfg = newConfig(tuning);
    this.net = net;
    this.e = newEndpoint(cfg, { limits: cfg, silenceTimeout: 5000, start: 0 }, (to, value, cost) => {
      if (typeof to === "function") return to(value);
      this.costs.push(cost);
      this.onMessage(value);
    });
  }

  send(data, options) {
    send(this.e, this.net.now, sendOptions(data, options));
  }

  /** Returns the texts that have arrived since the last call. */
  heard() {
    return this.got.splice(0).map(text);
  }

  /** Does what is due, and returns when there will be more. */
  pump(peer) {
    const { e, net } = this;
    if (this.consuming) for (const cost of this.costs.splice(0)) consume(e, net.now, cost);
    if (net.now % tickInterval === 0) tick(e, net.now);
    // Stands in for a gateway's heartbeat.
    e.measureAt = Math.min(e.measureAt, net.now + 2000);
    while (deadline(e, net.now) <= net.now) {
      if (poll(e, net.now, out)) return net.cut(100);
      for (const { lane, start, end } of out.chunks) this.write(peer, lane, out.data.slice(start, end));
    }
    const tickAt = Math.ceil(Math.max(e.leaveAt, net.now + 1) / tickInterval) * tickInterval;
    return Math.min(deadline(e, net.now), tickAt);
  }

  write(peer, lane, frames) {
    const { net } = this;
    const { epoch } = net;
    this.writes.push({ at: net.now, lane, size: frames.length });
    for (const delay of this.route(lane, frames.length)) {
      let at = net.now + delay;
      if (lane !== laneDatagram) at = this.arrivals[lane] = Math.max(at, this.arrivals[lane] ?? 0);
      net.at(at, () => epoch === net.epoch && receive(peer.e, net.now, frames));
    }
  }
}

export class Network {
  now = 1;
  /** Voids what was on its way over an earlier connection. */
  epoch = 0;
  agenda = [];

  constructor(tuning = {}) {
    this.a = new End(this, tuning);
    this.b = new End(this, tuning);
    this.join();
  }

  at(time, run) {
    this.agenda.splice(this.agenda.findLastIndex((entry) => entry.time <= time) + 1, 0, { time, run });
  }

  join() {
    for (const end of [this.a, this.b]) {
      end.arrivals = [];
      end.e.clock.synchronize(this.now, 20, this.now - 10);
      attach(end.e, this.now);
    }
  }

  /** Ends the connection, and returns when the next begins. */
  cut(downtime) {
    const epoch = ++this.epoch;
    detach(this.a.e);
    detach(this.b.e);
    this.at(this.now + downtime, () => epoch === this.epoch && this.join());
    return this.now + downtime;
  }

  run(ms) {
    for (const until = this.now + ms; ; ) {
      while (this.agenda[0]?.time <= this.now) this.agenda.shift().run();
      const next = Math.min(this.a.pump(this.b), this.b.pump(this.a), this.agenda[0]?.time ?? Infinity);
      if (this.now === until) return;
      this.now = Math.min(next, until);
    }
  }
}
