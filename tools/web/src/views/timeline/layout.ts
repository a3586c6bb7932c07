// SPDX-License-Identifier: GPL-2.0
// Where each track and row lies, from the top of the first.

import type { Row, Track } from "./tracks";

export const HEADING_HEIGHT = 20;
export const TRACK_MARGIN = 3;

export interface Placed {
  track: Track;
  /** Its group's heading lies above `top`. */
  hasHeading: boolean;
  top: number;
  bottom: number;
  /** The middle of the row that arrows point to. */
  anchor: number;
  rows: { row: Row; top: number }[];
}

export class Layout {
  readonly placed: Placed[] = [];
  readonly byThread = new Map<number, Placed>();
  readonly height: number = 0;

  constructor(tracks: readonly Track[], open: readonly string[]) {
    for (const track of tracks) {
      const hasHeading = track.group !== this.placed.at(-1)?.track.group;
      const top = this.height + (hasHeading ? HEADING_HEIGHT : 0);
      const placed: Placed = { track, hasHeading, top, bottom: top + TRACK_MARGIN, anchor: top, rows: [] };

      for (const row of track.rows) {
        if (row.isDetail && !open.includes(track.key)) continue;
        if (row.type === "states" || row.type === "cpu") placed.anchor = placed.bottom + row.height / 2;
        placed.rows.push({ row, top: placed.bottom });
        placed.bottom += row.height;
      }
      this.height = placed.bottom += TRACK_MARGIN;
      this.placed.push(placed);
      if (track.thread !== undefined) this.byThread.set(track.thread, placed);
    }
  }

  between(top: number, bottom: number): Placed[] {
    return this.placed.filter((placed) => placed.bottom > top && placed.top - HEADING_HEIGHT < bottom);
  }
}
