// SPDX-License-Identifier: GPL-2.0
// Lays jumps out in lanes beside the instructions. All jumps to one instruction are one arrow.

import type { Instruction } from "./listing";

export const MAX_LANES = 8;

/** Its numbers are indexes of instructions. */
export interface Arrow {
  from: number[];
  to: number;
  first: number;
  last: number;
  /** From 0, the nearest. It is MAX_LANES if there is no room. */
  lane: number;
}

export function arrowsOf(instructions: readonly Instruction[]): Arrow[] {
  const indexes = new Map(instructions.map(({ address }, index) => [address, index]));
  const byTarget = new Map<number, Arrow>();
  const taken = new Uint16Array(instructions.length);
  const allLanes = (1 << MAX_LANES) - 1;

  instructions.forEach(({ jump }, from) => {
    const to = indexes.get(jump ?? "");
    if (to === undefined) return;

    const arrow = byTarget.get(to) ?? { from: [], to, first: Math.min(from, to), last: to, lane: 0 };
    arrow.from.push(from);
    arrow.last = Math.max(arrow.last, from);
    byTarget.set(to, arrow);
  });

  // The shortest go first, so that an inner loop lies within an outer one.
  const arrows = [...byTarget.values()].sort((a, b) => a.last - a.first - (b.last - b.first));
  for (const arrow of arrows) {
    let used = 0;

    for (let row = arrow.first; row <= arrow.last && used !== allLanes; row++) used |= taken[row];
    while (used & (1 << arrow.lane)) arrow.lane++;
    for (let row = arrow.first; row <= arrow.last && used !== allLanes; row++) taken[row] |= 1 << arrow.lane;
  }
  return arrows;
}
