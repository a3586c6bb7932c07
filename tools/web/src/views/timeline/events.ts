// SPDX-License-Identifier: GPL-2.0
// The format `timeline`, which lib/format/timeline.c writes. An event is an index into its columns.

import type { CallTree, Frames } from "../../graph/call_tree";
import { treeOf } from "../../graph/served";
import type { Block, Numbers } from "../../shell/columns";

/** Those up to `wait` have stacks, and those up to `blocked` never overlap on a thread. */
export const Kind = { running: 0, runnable: 1, blocked: 2, instant: 3, wait: 4, request: 5, span: 6, count: 7 };
export const STATES = ["running", "runnable", "blocked"] as const;

/** In a column of indexes. */
export const NONE = 0xffffffff;

const NS_PER_SECOND = 1_000_000_000n;

/** Nanoseconds from the timeline's origin. */
export type Range = readonly [from: number, to: number];

export interface Thread {
  host: string;
  pid: number;
  tid: number;
  name: string;
  program: string;
}

export interface Series {
  profiler: string;
  event: string;
  unit: string;
}

export interface TimelineHead {
  origin_unix_ns: string;
  series: Series[];
  threads: Thread[];
  texts: string[];
  frames: Frames;
}

export function threadTitle({ name, tid }: Thread): string {
  return `${name || "thread"} ${tid}`;
}

export class Events {
  readonly head: TimelineHead;
  readonly columns: Record<string, Numbers>;
  readonly count: number;
  readonly tree: CallTree;
  readonly whole: Range;
  private readonly origin: bigint;
  private readonly keys = new Map<string, number>();

  constructor(block: Block<TimelineHead>) {
    const { end } = block.columns;
    let last = 1;

    this.head = block.head;
    this.columns = block.columns;
    this.count = end.length;
    this.tree = treeOf(block);
    this.origin = BigInt(block.head.origin_unix_ns);
    for (let event = 0; event < end.length; event++) last = Math.max(last, end[event]);
    this.whole = [0, last];
  }

  threadOf(event: number): number {
    return this.columns.set_thread[this.columns.set[event]];
  }

  /** The same for a request and for all that was sampled in it, or NONE. */
  requestOf(event: number): number {
    return this.columns.set_request[this.columns.set[event]];
  }

  seriesOf(event: number): Series {
    return this.head.series[this.columns.series[event]];
  }

  rangeOf(event: number): Range {
    return [this.columns.begin[event], this.columns.end[event]];
  }

  /** Of a request or a span. */
  nameOf(event: number): string {
    return String(this.label(event, this.columns.kind[event] === Kind.span ? "span" : "endpoint") ?? "request");
  }

  label(event: number, key: string): string | number | undefined {
    const { set, set_end, member, label_key } = this.columns;
    if (!this.keys.has(key)) this.keys.set(key, this.head.texts.indexOf(key));
    const wanted = this.keys.get(key);

    for (let at = set[event] && set_end[set[event] - 1]; at < set_end[set[event]]; at++) {
      if (label_key[member[at]] === wanted) return this.labelValue(member[at]);
    }
    return undefined;
  }

  labels(event: number): [key: string, value: string | number][] {
    const { set, set_end, member, label_key } = this.columns;
    const members = member.subarray(set[event] && set_end[set[event] - 1], set_end[set[event]]);

    return Array.from(members, (label) => [this.head.texts[label_key[label]], this.labelValue(label)]);
  }

  /** As seconds since 1970, which mean the same when a filter has moved the origin. A double is too short for them. */
  formatTime(time: number): string {
    const unix = this.origin + BigInt(Math.round(time));

    return `${unix / NS_PER_SECOND}.${String(unix % NS_PER_SECOND).padStart(9, "0")}`.replace(/\.?0+$/, "");
  }

  /** NaN for any other text. */
  parseTime(text: string): number {
    const match = /^(\d{1,11})\.?(\d{0,9})$/.exec(text);

    return match ? Number(BigInt(match[1]) * NS_PER_SECOND + BigInt(match[2].padEnd(9, "0")) - this.origin) : NaN;
  }

  formatRange(range: Range): string {
    return range.map((time) => this.formatTime(time)).join("-");
  }

  parseRange(text: string | null): Range | undefined {
    const [from, to] = (text ?? "").split("-").map((time) => this.parseTime(time));

    return from < to ? [from, to] : undefined;
  }

  private labelValue(label: number): string | number {
    const { label_text, label_number } = this.columns;

    return label_text[label] === NONE ? label_number[label] : this.head.texts[label_text[label]];
  }
}
