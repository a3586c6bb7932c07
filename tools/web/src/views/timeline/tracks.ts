// SPDX-License-Identifier: GPL-2.0
// Sorts events into tracks, one for each CPU and each thread, and a track's into rows.

import { type Events, Kind, type Thread, threadTitle } from "./events";
import { Lane } from "./lane";

export const FRAME_HEIGHT = 16;
export const STATES_HEIGHT = 18;
const THIN_HEIGHT = 13;
/** Spans that overlap more than this share the last row. */
const MAX_SPAN_ROWS = 8;
const MAX_STACK_ROWS = 256;

export interface Row {
  type: "cpu" | "spans" | "states" | "stacks" | "counts" | "marks";
  height: number;
  lane: Lane;
  title?: string;
  /** Of `states`: a lane for each. */
  byState?: Lane[];
  /** It is shown only while its track is open. */
  isDetail?: boolean;
}

export interface Track {
  /** In the URL. */
  key: string;
  title: string;
  /** The heading that it stands under. */
  group: string;
  rows: Row[];
  /** Of a thread's track. */
  thread?: number;
}

/** What a thread's or a CPU's events are sorted into. */
class Bins {
  readonly pieces: number[] = [];
  readonly spans: number[] = [];
  readonly bySeries = new Map<number, number[]>();
  runningNs = 0;
}

function add<Key>(lists: Map<Key, number[]>, key: Key, event: number): void {
  if (!lists.get(key)?.push(event)) lists.set(key, [event]);
}

function sortByThread(events: Events): Bins[] {
  const { kind, series, begin, end } = events.columns;
  const bins = events.head.threads.map(() => new Bins());

  for (let event = 0; event < events.count; event++) {
    const own = bins[events.threadOf(event)];

    if (kind[event] <= Kind.blocked) own.pieces.push(event);
    else if (kind[event] === Kind.request || kind[event] === Kind.span) own.spans.push(event);
    else add(own.bySeries, series[event], event);
    if (kind[event] === Kind.running) own.runningNs += end[event] - begin[event];
  }
  return bins;
}

/** Each takes the first row that is free, so that a span lies below the request that holds it. */
function spanRows(events: Events, spans: number[]): Row[] {
  const { begin, end } = events.columns;
  const levels: number[][] = [];

  for (const span of spans) {
    const free = levels.find((level) => end[level[level.length - 1]] <= begin[span]);

    if (free ?? levels.length === MAX_SPAN_ROWS) (free ?? levels[MAX_SPAN_ROWS - 1]).push(span);
    else levels.push([span]);
  }
  return levels.map((level) => ({ type: "spans", height: FRAME_HEIGHT, lane: new Lane(events, level) }));
}

function chartRows(events: Events, pieces: number[]): Row[] {
  const { kind, call } = events.columns;
  const { depth } = events.tree.columns;
  const lane = new Lane(events, pieces);
  const deepest = pieces.reduce((most, piece) => Math.max(most, depth[call[piece]]), 0);
  const byState = [Kind.running, Kind.runnable, Kind.blocked].map(
    (state) =>
      new Lane(
        events,
        pieces.filter((piece) => kind[piece] === state),
      ),
  );
  const rows: Row[] = [{ type: "states", height: STATES_HEIGHT, lane, byState }];

  if (deepest)
    rows.push({ type: "stacks", height: Math.min(deepest, MAX_STACK_ROWS) * FRAME_HEIGHT, lane, isDetail: true });
  return rows;
}

function seriesRows(events: Events, members: number[], hasChart: boolean): Row[] {
  const { kind, weight } = events.columns;
  const title = events.seriesOf(members[0]).event;

  if (kind[members[0]] !== Kind.count) {
    // Beside a chart, other waits are mostly the same ones again.
    const isDetail = hasChart && kind[members[0]] === Kind.wait;

    return [{ type: "marks", height: THIN_HEIGHT, lane: new Lane(events, members), title, isDetail }];
  }
  if (!members.some((event) => weight[event])) return [];
  return [{ type: "counts", height: THIN_HEIGHT, lane: new Lane(events, members, weight), title }];
}

function onHost(events: Events, { host }: Thread, separator: string): string {
  const { threads } = events.head;

  return threads[0].host === threads[threads.length - 1].host ? "" : separator + host;
}

/** Processes that serve requests come first, and then the busiest. */
function threadTracks(events: Events): Track[] {
  const { threads } = events.head;
  const bins = sortByThread(events);
  const processes = new Map<string, number[]>();
  const sum = (members: number[], value: (own: Bins) => number): number =>
    members.reduce((total, thread) => total + value(bins[thread]), 0);

  threads.forEach(({ host, pid }, thread) => add(processes, `${pid} ${host}`, thread));
  return Array.from(processes.values(), (members) => ({
    members,
    serves: Math.sign(sum(members, (own) => own.spans.length)),
    runningNs: sum(members, (own) => own.runningNs),
  }))
    .sort((a, b) => b.serves - a.serves || b.runningNs - a.runningNs)
    .flatMap(({ members }) => {
      const first = threads[members[0]];
      const program = members.map((thread) => threads[thread].program).find(Boolean);
      const name = program ?? (members.length > 1 ? first.name || "process" : undefined);
      const group = (name ? `${name} ${first.pid}` : "Other threads") + onHost(events, first, " on ");

      return members.map((thread) => {
        const { pieces, spans, bySeries } = bins[thread];
        const others = [...bySeries].sort(([a], [b]) => a - b);
        const [states, ...stacks] = chartRows(events, pieces);

        return {
          key: `${threads[thread].tid}${onHost(events, first, "@")}`,
          title: threadTitle(threads[thread]),
          group,
          thread,
          rows: [
            ...spanRows(events, spans),
            states,
            ...others.flatMap(([, list]) => seriesRows(events, list, pieces.length > 0)),
            ...stacks,
          ],
        };
      });
    });
}

export class Tracks {
  readonly all: Track[];
  readonly byThread: Track[] = [];
  /** By label set, the place in `all` of its CPU's track, or -1. */
  readonly cpuBySet: Int32Array;

  constructor(private readonly events: Events) {
    this.cpuBySet = new Int32Array(events.columns.set_thread.length).fill(-1);
    this.all = this.cpuTracks();
    for (const track of this.gathered(threadTracks(events))) {
      this.all.push(track);
      this.byThread[track.thread ?? 0] = track;
    }
  }

  /** Each group where its first track is. */
  private gathered(tracks: Track[]): Track[] {
    const groups = new Map<string, number[]>();

    tracks.forEach(({ group }, index) => add(groups, group, index));
    return [...groups.values()].flat().map((index) => tracks[index]);
  }

  /** Counts at each switch say exactly what ran. Without them, CPU samples stand in. */
  private cpuTracks(): Track[] {
    const { events, cpuBySet } = this;
    const { kind, series, set } = events.columns;
    const cpus = new Map<string, { thread: Thread; cpu: number; sets: number[]; runs: number[]; samples: number[] }>();
    const known = new Array<ReturnType<typeof cpus.get> | null>(cpuBySet.length).fill(null);
    const counted = series[kind.indexOf(Kind.count)];
    const meet = (event: number): ReturnType<typeof cpus.get> => {
      const thread = events.head.threads[events.threadOf(event)];
      const cpu = events.label(event, "cpu");
      if (typeof cpu !== "number") return undefined;

      const key = `cpu${cpu}${onHost(events, thread, "@")}`;
      const own = cpus.get(key) ?? { thread, cpu, sets: [], runs: [], samples: [] };
      own.sets.push(set[event]);
      cpus.set(key, own);
      return own;
    };

    for (let event = 0; event < events.count; event++) {
      if (known[set[event]] === null) known[set[event]] = meet(event);
      if (kind[event] === Kind.running) known[set[event]]?.samples.push(event);
      else if (series[event] === counted) known[set[event]]?.runs.push(event);
    }
    return [...cpus]
      .filter(([, { runs, samples }]) => runs.length + samples.length)
      .sort(([, a], [, b]) => a.thread.host.localeCompare(b.thread.host) || a.cpu - b.cpu)
      .map(([key, { thread, cpu, sets, runs, samples }], index) => {
        const lane = new Lane(events, runs.length ? runs : samples);

        for (const one of sets) cpuBySet[one] = index;
        return {
          key,
          title: `CPU ${cpu}`,
          group: `CPUs${onHost(events, thread, " of ")}`,
          rows: [{ type: "cpu", height: STATES_HEIGHT, lane }],
        };
      });
  }
}
