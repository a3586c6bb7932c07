// SPDX-License-Identifier: GPL-2.0
// The part of a timeline that is shown, and the marks along it.

import type { Range } from "./events";

const MIN_LENGTH_NS = 1000;
const MIN_TICK_PIXELS = 90;

/** `range`, moved and cut to lie within `whole`. */
export function confine([from, to]: Range, whole: Range): Range {
  const length = Math.min(Math.max(to - from, MIN_LENGTH_NS), whole[1] - whole[0]);
  const left = Math.max(whole[0], Math.min((from + to - length) / 2, whole[1] - length));

  return [left, left + length];
}

/** `factor` times as long. The time at `share` of its length stays in place. */
export function scaled([from, to]: Range, factor: number, share = 0.5): Range {
  const length = Math.max((to - from) * factor, MIN_LENGTH_NS);
  const left = from + (to - from - length) * share;

  return [left, left + length];
}

export function shifted([from, to]: Range, share: number): Range {
  return [from + (to - from) * share, to + (to - from) * share];
}

/** With room on both sides. */
export function around(range: Range): Range {
  return scaled(range, 1.4);
}

/** In seconds, with the digits that tell apart two times that differ by `stepNs`. */
export function describeTime(time: number, stepNs: number): string {
  return `${(time / 1e9).toFixed(Math.min(Math.max(9 - Math.floor(Math.log10(stepNs) + 1e-9), 0), 9))} s`;
}

export function ticksOf([from, to]: Range, width: number): { time: number; text: string }[] {
  const least = Math.max(((to - from) * MIN_TICK_PIXELS) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(from / step);

  return Array.from({ length: Math.ceil(to / step) - first }, (_, index) => ({
    time: (first + index) * step,
    text: describeTime((first + index) * step, step),
  }));
}
