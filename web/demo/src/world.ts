// What this client knows, and where to draw it at a given time.

import type { Message } from "/static/piggyback.js";
import { type Description, type Point, parseEntity, parsePoint, type State } from "./wire.js";

const stepTime = 50;
/** No one walks this far between two states: it is a respawn, and is not smoothed. */
const jump = 150;
const maxStates = 64;
export const shotTime = 220;

export interface Actor extends Description, State {
  id: number;
}

export interface Shot {
  from: Point;
  to: Point;
  at: number;
}

type Timed = State & { at: number };

export class World {
  private readonly known = new Map<number, { description: Description; states: Timed[] }>();
  private shots: Shot[] = [];

  setActor({ key, removed, data, sentAt }: Message): void {
    if (removed) {
      this.known.delete(key);
      return;
    }
    const { description, state } = parseEntity(data);
    const states = this.known.get(key)?.states ?? [];
    if (description) this.known.set(key, { description, states }); // the first value always has one
    const last = states.at(-1);
    // Standing sends nothing. After a pause, the move began one step ago and not when the last one ended.
    if (last && sentAt - last.at > 4 * stepTime) states.push({ ...last, at: sentAt - stepTime });
    states.push({ ...state, at: sentAt });
    states.splice(0, states.length - maxStates);
  }

  addShot({ data, sentAt }: Message): void {
    this.shots = this.shots.filter((shot) => shot.at > sentAt - 2000);
    this.shots.push({ from: parsePoint(data), to: parsePoint(data.subarray(4)), at: sentAt });
  }

  /** Places each actor between the two states around a time on the gateway's clock. */
  actorsAt(time: number): Actor[] {
    return Array.from(this.known, ([id, { description, states }]) => {
      while (states.length > 1 && states[1].at <= time) states.shift();
      const [from, to = from] = states;
      const smooth = time > from.at && to !== from && Math.hypot(to.x - from.x, to.y - from.y) < jump;
      const part = smooth ? (time - from.at) / (to.at - from.at) : 0;
      const turn = to.heading - from.heading;
      return {
        id,
        ...description,
        ...from,
        x: from.x + (to.x - from.x) * part,
        y: from.y + (to.y - from.y) * part,
        heading: from.heading + Math.atan2(Math.sin(turn), Math.cos(turn)) * part,
      };
    });
  }

  shotsAt(time: number): Shot[] {
    return this.shots.filter((shot) => time >= shot.at && time < shot.at + shotTime);
  }
}
