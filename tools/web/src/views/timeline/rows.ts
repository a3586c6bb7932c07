// SPDX-License-Identifier: GPL-2.0
// Draws rows. Where a pixel holds many events, heights show their shares of it.

import { describeAmount } from "../../amount";
import { ROOT } from "../../graph/call_tree";
import type { Colours } from "./colours";
import { type Events, Kind, type Range, STATES, threadTitle } from "./events";
import type { Raster } from "./raster";
import { FRAME_HEIGHT, type Row } from "./tracks";

const MIN_LABELLED_WIDTH = 36;
/** A box of this width leaves a pixel free, so that its neighbour shows as another. */
const MIN_PARTED_WIDTH = 4;

export interface Label {
  text: string;
  left: number;
  width: number;
  middle: number;
  /** It is cut to fit. Any other is left out where it does not. */
  isName: boolean;
}

type Visit = (value: number, left: number, right: number) => void;

/** Each run of equal values that are not negative. */
function forRuns(values: Int32Array, visit: Visit): void {
  for (let left = 0, right = 1; left < values.length; left = right++) {
    while (right < values.length && values[right] === values[left]) right++;
    if (values[left] >= 0) visit(values[left], left, right);
  }
}

/** Anything at all is a pixel high. */
function heightOf(share: number, height: number): number {
  return share > 1e-6 ? Math.max(Math.round(Math.min(share, 1) * height), 1) : 0;
}

/** For one frame of the picture. */
export class RowPainter {
  /** Texts are left for the canvas to draw. */
  readonly labels: Label[] = [];

  constructor(
    private readonly events: Events,
    private readonly raster: Raster,
    private readonly colours: Colours,
    private readonly range: Range,
    private readonly size: { width: number; height: number },
  ) {}

  draw(row: Row, top: number): void {
    if (top < this.size.height && top + row.height > 0) this[row.type](row, top, top + row.height - 1);
  }

  private pick({ lane }: Row): Int32Array {
    return lane.pick(this.range, this.size.width);
  }

  /** Of each pixel's time. */
  private shares(lane: Row["lane"]): Float64Array {
    const { range, size } = this;

    return lane.spread(range, size.width).map((amount) => (amount * size.width) / (range[1] - range[0]));
  }

  private label(left: number, right: number, top: number, bottom: number, text: () => string, isName = true): void {
    if (right - left < MIN_LABELLED_WIDTH) return;
    this.labels.push({ text: text(), left, width: right - left, middle: (top + bottom) / 2, isName });
  }

  /** In a word or a number. */
  private brief(event: number): string {
    const { events } = this;
    const { kind, weight } = events.columns;

    if (kind[event] === Kind.count)
      return weight[event] ? describeAmount(weight[event], events.seriesOf(event).unit) : "";
    if (kind[event] !== Kind.blocked) return STATES[kind[event]];
    return String(events.label(event, "lock_kind") ?? events.label(event, "reason") ?? "blocked");
  }

  private labelBriefly(row: Row, top: number, bottom: number): void {
    forRuns(this.pick(row), (event, left, right) =>
      this.label(left, right, top, bottom, () => this.brief(event), false),
    );
  }

  private box(left: number, right: number, top: number, bottom: number, colour: number): void {
    this.raster.fill(left, right - Number(right - left >= MIN_PARTED_WIDTH), top, bottom, colour);
  }

  private cpu(row: Row, top: number, bottom: number): void {
    const shares = this.shares(row.lane);

    forRuns(
      this.pick(row).map((event) => (event < 0 ? event : this.events.threadOf(event))),
      (thread, left, right) => {
        const colour = this.colours.ofThread(thread);
        let least = 1;

        for (let x = left; x < right; x++) {
          this.raster.fill(x, x + 1, bottom - heightOf(shares[x], bottom - top), bottom, colour);
          if (x > left && x < right - 1) least = Math.min(least, shares[x]);
        }
        if (least > 0.5) this.label(left, right, top, bottom, () => threadTitle(this.events.head.threads[thread]));
      },
    );
  }

  private spans(row: Row, top: number, bottom: number): void {
    forRuns(this.pick(row), (event, left, right) => {
      this.box(left, right, top, bottom, this.colours.ofSpan(event));
      this.label(left, right, top, bottom, () => this.events.nameOf(event));
    });
  }

  /** Running at the bottom, and the others on top of it. */
  private states(row: Row, top: number, bottom: number): void {
    const levels = new Int32Array(this.size.width).fill(bottom);

    row.byState?.forEach((lane, state) => {
      this.shares(lane).forEach((share, x) => {
        const level = Math.max(levels[x] - heightOf(share, bottom - top), top);

        this.raster.fill(x, x + 1, level, levels[x], this.colours.states[state]);
        levels[x] = level;
      });
    });
    this.labelBriefly(row, top, bottom);
  }

  /** From the innermost row that shows, each pixel's call climbs to its caller. */
  private stacks(row: Row, top: number): void {
    const { tree, columns } = this.events;
    const { depth, frame } = tree.columns;
    const calls = this.pick(row).map((event) => (event < 0 ? ROOT : columns.call[event]));
    const shown = new Int32Array(calls.length);
    const innermost = Math.ceil(Math.min(row.height, this.size.height - top) / FRAME_HEIGHT);

    for (let level = innermost; level > Math.max(-top / FRAME_HEIGHT, 0); level--) {
      const bottom = top + level * FRAME_HEIGHT - 1;

      for (let x = 0; x < calls.length; x++) {
        while (depth[calls[x]] > level) calls[x] = tree.parent[calls[x]];
        shown[x] = depth[calls[x]] === level ? calls[x] : -1;
      }
      forRuns(shown, (call, left, right) => {
        this.box(left, right, bottom - FRAME_HEIGHT + 1, bottom, this.colours.ofFrame(frame[call]));
        this.label(left, right, bottom - FRAME_HEIGHT + 1, bottom, () => tree.name(call));
      });
    }
  }

  /** The rate, against the highest of those that the row shows. */
  private counts(row: Row, top: number, bottom: number): void {
    const rates = this.shares(row.lane);
    const highest = Math.max(...rates);
    const colour = this.colours.pixel("count");

    rates.forEach((rate, x) =>
      this.raster.fill(x, x + 1, bottom - heightOf(rate / highest, bottom - top), bottom, colour),
    );
    this.labelBriefly(row, top, bottom);
  }

  private marks(row: Row, top: number, bottom: number): void {
    const colour = this.colours.pixel("mark");

    forRuns(this.pick(row), (_, left, right) => this.box(left, right, top + 2, bottom - 1, colour));
  }
}
