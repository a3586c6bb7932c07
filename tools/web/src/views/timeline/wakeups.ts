// SPDX-License-Identifier: GPL-2.0
// Arrows from a waker to where the thread that it woke ran again.

import { type Events, Kind, NONE, type Range } from "./events";
import type { Layout } from "./layout";

/** More would hide the tracks. */
const MAX_ARROWS = 150;
/** So that a frame's time does not grow with the timeline. */
const MAX_LOOKED_AT = 20_000;
const HEAD_PIXELS = 5;

export interface Arrow {
  wait: number;
  /** Heights in the layout. */
  from: number;
  to: number;
}

export class Wakeups {
  /** Those that a known thread ended, by their ends. */
  private readonly waits: Uint32Array;

  constructor(private readonly events: Events) {
    const { kind, set, set_waker, end } = events.columns;
    const waits = [];

    for (let event = 0; event < events.count; event++) {
      if (kind[event] === Kind.blocked && set_waker[set[event]] !== NONE) waits.push(event);
    }
    this.waits = Uint32Array.from(waits.sort((a, b) => end[a] - end[b]));
  }

  /** If both its threads are in the layout. */
  arrowOf(wait: number, layout: Layout): Arrow | undefined {
    const { kind, set, set_waker } = this.events.columns;
    const from = layout.byThread.get(set_waker[set[wait]])?.anchor;
    const to = layout.byThread.get(this.events.threadOf(wait))?.anchor;

    return kind[wait] === Kind.blocked && from && to ? { wait, from, to } : undefined;
  }

  /** Those in `range` that `isWanted`, or undefined if they are too many to draw. */
  within([from, to]: Range, layout: Layout, isWanted: (arrow: Arrow) => boolean): Arrow[] | undefined {
    const waits = this.waits.subarray(this.countBefore(from), this.countBefore(to + 1));
    const arrows = [];

    if (waits.length > MAX_LOOKED_AT) return undefined;
    for (const wait of waits) {
      const arrow = this.arrowOf(wait, layout);

      if (arrow && isWanted(arrow) && arrows.push(arrow) > MAX_ARROWS) return undefined;
    }
    return arrows;
  }

  draw(context: CanvasRenderingContext2D, arrows: Arrow[], xOf: (time: number) => number): void {
    const { end, moment } = this.events.columns;

    for (const { wait, from, to } of arrows) {
      const tail = xOf(end[wait]);
      // A canvas loses its precision far outside itself.
      const part = Math.min(1, (2 * context.canvas.width) / (xOf(moment[wait]) - tail));
      const [x, y] = [tail + (xOf(moment[wait]) - tail) * part, from + (to - from) * part];
      const angle = Math.atan2(y - from, x - tail);

      context.beginPath();
      context.moveTo(tail, from);
      context.lineTo(x, y);
      context.stroke();
      context.beginPath();
      context.arc(tail, from, 1.5 * context.lineWidth, 0, 2 * Math.PI);
      context.moveTo(x, y);
      for (const side of [-0.45, 0.45]) {
        const length = HEAD_PIXELS + 2 * context.lineWidth;

        context.lineTo(x - length * Math.cos(angle + side), y - length * Math.sin(angle + side));
      }
      context.fill();
    }
  }

  private countBefore(time: number): number {
    let [low, high] = [0, this.waits.length];

    while (low < high) {
      const middle = (low + high) >> 1;

      if (this.events.columns.end[this.waits[middle]] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
