// SPDX-License-Identifier: GPL-2.0
// What lies under the pointer.

import { ROOT } from "../../graph/call_tree";
import type { Events, Range } from "./events";
import type { Layout } from "./layout";
import { FRAME_HEIGHT, type Row, type Track } from "./tracks";

/** How near the pointer must be to a thin event. */
const REACH_PIXELS = 3;
/** A frame's box is followed over this many events to each side. */
const MAX_STEPS = 100_000;

export interface Box {
  range: Range;
  top: number;
  height: number;
}

export interface Hit extends Box {
  event: number;
  track: Track;
  /** In a row of stacks. */
  call?: number;
}

/** The call grows over the neighbours that touch it and are within it too. */
function hitFrame(events: Events, { lane }: Row, hit: Hit, level: number, pixelNs: number): Hit | undefined {
  const { tree, columns } = events;
  let call = columns.call[hit.event];

  while (tree.columns.depth[call] > level) call = tree.parent[call];
  if (call === ROOT || tree.columns.depth[call] < level) return undefined;

  const holds = (at: number): boolean =>
    columns.call[lane.members[at]] >= call && columns.call[lane.members[at]] < tree.end[call];
  const touches = (at: number): boolean => lane.begin[at + 1] - lane.end[at] < pixelNs;
  const start = lane.find(hit.range[0]);
  let [first, last] = [start, start];

  while (first > Math.max(start - MAX_STEPS, 0) && touches(first - 1) && holds(first - 1)) first--;
  while (last < Math.min(start + MAX_STEPS, lane.begin.length - 1) && touches(last) && holds(last + 1)) last++;
  return {
    ...hit,
    call,
    range: [lane.begin[first], lane.end[last]],
    top: hit.top + (level - 1) * FRAME_HEIGHT,
    height: FRAME_HEIGHT,
  };
}

/** Where a request is drawn, unless its track is not. */
export function boxOfRequest(events: Events, layout: Layout, request: number): Box | undefined {
  const range = events.rangeOf(request);
  const rows = layout.byThread.get(events.threadOf(request))?.rows.filter(({ row }) => row.type === "spans");
  // In the last row, those that begin together hide each other.
  const found = rows?.find(({ row: { lane } }) => lane.members[lane.find(range[0])] === request) ?? rows?.at(-1);

  return found && { range, top: found.top, height: found.row.height };
}

/** `y` is in the layout. */
export function hitAt(events: Events, layout: Layout, time: number, y: number, pixelNs: number): Hit | undefined {
  const placed = layout.at(y);
  const { row, top = 0 } = placed?.rows.find((one) => y >= one.top && y < one.top + one.row.height) ?? {};
  if (!placed || !row) return undefined;

  const within = (pixels: number): number =>
    row.lane.pick([time - pixels * pixelNs, time + (pixels + 1) * pixelNs], 1)[0];
  const event = within(0) < 0 ? within(REACH_PIXELS) : within(0);
  if (event < 0) return undefined;

  const hit = { event, track: placed.track, range: events.rangeOf(event), top, height: row.height };
  return row.type === "stacks" ? hitFrame(events, row, hit, Math.floor((y - top) / FRAME_HEIGHT) + 1, pixelNs) : hit;
}
