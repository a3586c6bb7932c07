// SPDX-License-Identifier: GPL-2.0
// Events that follow each other on one line. Drawing asks a lane once for each pixel, and never visits its events, so
// a frame takes as long for a million of them as for a thousand.

import type { Events, Range } from "./events";

export class Lane {
  readonly begin: Float64Array;
  /** Cut where the next begins. */
  readonly end: Float64Array;
  /** Of the amounts of all before each, and at last of all. */
  private readonly sums: Float64Array;

  /** `members` go by their beginnings. Without `amounts`, which go by event, an event's is its length. */
  constructor(
    events: Pick<Events, "columns">,
    readonly members: ArrayLike<number>,
    amounts?: ArrayLike<number>,
  ) {
    const { begin, end } = events.columns;

    this.begin = new Float64Array(members.length);
    this.end = new Float64Array(members.length);
    this.sums = new Float64Array(members.length + 1);
    for (let at = 0; at < members.length; at++) {
      this.begin[at] = begin[members[at]];
      this.end[at] = Math.min(end[members[at]], at + 1 < members.length ? begin[members[at + 1]] : Infinity);
      this.sums[at + 1] = this.sums[at] + (amounts ? amounts[members[at]] : this.end[at] - this.begin[at]);
    }
  }

  /** The place of the last that begins at `time` or before, or -1. It is no less than `from`. */
  find(time: number, from = -1): number {
    const { begin } = this;
    let step = 1;

    for (; from + step < begin.length && begin[from + step] <= time; step *= 2) from += step;
    for (step >>= 1; step; step >>= 1) if (from + step < begin.length && begin[from + step] <= time) from += step;
    return from;
  }

  /** For each of `count` equal parts of `range`, the event at its left edge, or else the first in it, or else -1. */
  pick([from, to]: Range, count: number): Int32Array {
    const picked = new Int32Array(count);
    const step = (to - from) / count;

    // An instant on the range's very edge belongs to the first part.
    for (let part = 0, at = this.find(from - 0.5); part < count; part++) {
      const left = from + part * step;
      const next = this.find(left + step, at);
      const inside = at + 1 < next || (at < next && this.startsWithin(next, left + step));

      picked[part] = at >= 0 && this.end[at] > left ? this.members[at] : inside ? this.members[at + 1] : -1;
      at = next;
    }
    return picked;
  }

  /** The amount in each of those parts. An event's is spread evenly over its length. */
  spread([from, to]: Range, count: number): Float64Array {
    const amounts = new Float64Array(count);
    let at = this.find(from);
    let before = this.amountUpTo(from, at);

    for (let part = 0; part < count; part++) {
      const time = from + ((part + 1) * (to - from)) / count;
      const upTo = this.amountUpTo(time, (at = this.find(time, at)));

      amounts[part] = upTo - before;
      before = upTo;
    }
    return amounts;
  }

  /** One that only begins at `right` belongs to the next part, unless it has no length to show there. */
  private startsWithin(at: number, right: number): boolean {
    return this.begin[at] < right || this.end[at] === right;
  }

  private amountUpTo(time: number, at: number): number {
    if (at < 0) return 0;
    if (time >= this.end[at]) return this.sums[at + 1];

    const share = (time - this.begin[at]) / (this.end[at] - this.begin[at]);
    return this.sums[at] + share * (this.sums[at + 1] - this.sums[at]);
  }
}
