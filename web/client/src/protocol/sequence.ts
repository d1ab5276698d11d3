import { max } from "../math.js";

/** Bounds the authors that a receiver tells apart on a sequenced channel. */
const maxAuthors = 4096;
/** The entry for authors that have none. */
const anyone = -1;

/** The lowest number that each author may still use on a sequenced channel. One's message does not void another's. */
export type SequenceTable = Map<number, number>;

/** Reports whether a message is its author's newest. */
export function admit(table: SequenceTable, from: number, order: number): boolean {
  if (order < (table.get(from) ?? table.get(anyone) ?? 0)) return false;
  // A sender numbers a channel's authors together, so one floor can stand for them all.
  if (table.size > maxAuthors) {
    const floor = max(...table.values());
    table.clear();
    table.set(anyone, floor);
  }
  table.set(from, order + 1);
  return true;
}
