// SPDX-License-Identifier: GPL-2.0
// Where each heading, track and row lies, from the top of the first.

import type { Row, Track } from "./tracks";

export const HEADING_HEIGHT = 20;
const TRACK_MARGIN = 3;

interface Band {
  top: number;
  bottom: number;
}

export interface Heading extends Band {
  group: string;
  isFolded: boolean;
  count: number;
}

export interface Placed extends Band {
  track: Track;
  /** The middle of the row that arrows point to. */
  anchor: number;
  rows: { row: Row; top: number }[];
}

function place(track: Track, top: number, isOpen: boolean): Placed {
  const placed: Placed = { track, top, bottom: top + TRACK_MARGIN, anchor: top, rows: [] };

  for (const row of track.rows.filter(({ isDetail }) => isOpen || !isDetail)) {
    if (row.type === "states" || row.type === "cpu") placed.anchor = placed.bottom + row.height / 2;
    placed.rows.push({ row, top: placed.bottom });
    placed.bottom += row.height;
  }
  placed.bottom += TRACK_MARGIN;
  return placed;
}

export function inView<One extends Band>(bands: One[], view: { scrollTop: number; height: number }): One[] {
  return bands.filter(({ top, bottom }) => bottom > view.scrollTop && top < view.scrollTop + view.height);
}

export class Layout {
  readonly headings: Heading[] = [];
  readonly placed: Placed[] = [];
  readonly byThread = new Map<number, Placed>();
  readonly height: number = 0;

  constructor(tracks: readonly Track[], open: readonly string[], isFolded: (group: string) => boolean) {
    for (const track of tracks) {
      const { group } = track;
      let heading = this.headings.at(-1);

      if (heading?.group !== group) {
        heading = {
          group,
          isFolded: isFolded(group),
          count: 0,
          top: this.height,
          bottom: this.height + HEADING_HEIGHT,
        };
        this.headings.push(heading);
        this.height = heading.bottom;
      }
      heading.count++;
      if (heading.isFolded) continue;

      const placed = place(track, this.height, open.includes(track.key));
      this.height = placed.bottom;
      this.placed.push(placed);
      if (track.thread !== undefined) this.byThread.set(track.thread, placed);
    }
  }

  at(y: number): Placed | undefined {
    return this.placed.find(({ top, bottom }) => y >= top && y < bottom);
  }

  of(track: Track | undefined): Placed | undefined {
    return this.placed.find((placed) => placed.track === track);
  }
}
