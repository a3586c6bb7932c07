// SPDX-License-Identifier: GPL-2.0
// Which events are selected, and their flame graph. Its keys in the URL are `range`, `request` and `track`.

import type { CallTree } from "../../graph/call_tree";
import { reweigh } from "../../graph/reshape";
import type { Changes } from "../../shell/address";
import { type Events, Kind, NONE, type Range } from "./events";
import type { Track, Tracks } from "./tracks";

export interface Selection {
  /** A request's own, if one is selected. */
  range?: Range;
  request?: number;
  track?: Track;
}

export const NO_SELECTION: Changes = { range: undefined, request: undefined, track: undefined, zoom: undefined };

/** A request is known by its beginning and its thread, since programs need not give ids. */
export function requestKey(events: Events, request: number): string {
  return `${events.formatTime(events.columns.begin[request])}-${events.head.threads[events.threadOf(request)].tid}`;
}

export function findRequest(events: Events, key: string | null): number | undefined {
  const { begin, kind } = events.columns;
  const time = events.parseTime(key?.split("-")[0] ?? "");

  for (let event = begin.indexOf(time); event >= 0 && begin[event] === time; event++) {
    if (kind[event] === Kind.request && requestKey(events, event) === key) return event;
  }
  return undefined;
}

/** Whether an event is on one of `shown`. A CPU's track has only what ran. */
export function trackTest(events: Events, tracks: Tracks, shown: readonly Track[]): (event: number) => boolean {
  const { kind, set } = events.columns;
  const wanted = new Set(shown);
  const byThread = Uint8Array.from(tracks.byThread, (track) => Number(wanted.has(track)));
  const byPlace = Uint8Array.from(tracks.all, (track) => Number(wanted.has(track)));

  return (event) => {
    const ran = kind[event] === Kind.running || kind[event] === Kind.instant;
    const cpu = ran ? tracks.cpuBySet[set[event]] : -1;

    return byThread[events.threadOf(event)] > 0 || (cpu >= 0 && byPlace[cpu] > 0);
  };
}

/** A sample counts where its moment is, and a wait with the part of it that lies in the range. */
function shareIn(events: Events, event: number, [from, to]: Range): number {
  const { kind, begin, end, moment } = events.columns;

  if (kind[event] === Kind.running || kind[event] === Kind.instant)
    return Number(moment[event] >= from && moment[event] < to);
  return Math.max(Math.min(end[event], to) - Math.max(begin[event], from), 0) / (end[event] - begin[event]);
}

/** Of the events of `series` that are selected and pass `test`; and their weight in each kind. */
export function weigh(
  events: Events,
  { range, request }: Selection,
  series: number,
  test: (event: number) => boolean,
  onlyKind?: number,
): { tree: CallTree; byKind: Float64Array } {
  const { columns } = events;
  const { kind, weight, call } = columns;
  const self = new Float64Array(events.tree.parent.length);
  const byKind = new Float64Array(Kind.wait + 1);
  const wanted = request === undefined ? undefined : events.requestOf(request);

  for (let event = 0; event < events.count; event++) {
    if (columns.series[event] !== series) continue;

    const share = range ? shareIn(events, event, range) : 1;
    if (!share || !(wanted === undefined ? test(event) : wanted !== NONE && events.requestOf(event) === wanted))
      continue;

    const part = Math.round(weight[event] * (wanted === undefined ? share : 1));
    byKind[kind[event]] += part;
    if (onlyKind === undefined || kind[event] === onlyKind) self[call[event]] += part;
  }
  return { tree: reweigh(events.tree, self), byKind };
}
