// SPDX-License-Identifier: GPL-2.0
// The latencies of a timeline's requests. Percentiles are those of `--format latency`, and its bounds are among ours.

import { type Events, Kind } from "./events";

const STEPS = [1, 1.5, 2, 3, 5, 7];

export interface Bucket {
  /** It has latencies above `least`, up to `most`. */
  least: number;
  most: number;
  /** The slowest first. */
  requests: number[];
}

/** By endpoint, each with its slowest request first. The key undefined has all. */
export function requestsByEndpoint(
  events: Events,
  test: (event: number) => boolean,
): Map<string | undefined, number[]> {
  const { kind, weight } = events.columns;
  const all: number[] = [];
  const groups = new Map<string | undefined, number[]>([[undefined, all]]);

  for (let event = 0; event < events.count; event++) if (kind[event] === Kind.request && test(event)) all.push(event);
  for (const request of all.sort((a, b) => weight[b] - weight[a])) {
    const endpoint = events.nameOf(request);

    if (!groups.get(endpoint)?.push(request)) groups.set(endpoint, [request]);
  }
  return groups;
}

/** The least latency that at least this share of `requests` did not exceed. */
export function percentile(events: Events, requests: number[], percent: number): number {
  return events.columns.weight[requests[requests.length - Math.ceil((requests.length * percent) / 100)]];
}

function bound(bucket: number): number {
  return bucket < 0 ? 0 : STEPS[bucket % STEPS.length] * 10 ** (3 + Math.floor(bucket / STEPS.length));
}

/** From the fastest to the slowest, with the empty ones between. */
export function histogram(events: Events, requests: number[]): Bucket[] {
  const { weight } = events.columns;
  const buckets: Bucket[] = [];

  for (let bucket = 0, end = requests.length; end > 0; bucket++) {
    let start = end;

    while (start > 0 && weight[requests[start - 1]] <= bound(bucket)) start--;
    if (start < end || buckets.length) {
      buckets.push({ least: bound(bucket - 1), most: bound(bucket), requests: requests.slice(start, end) });
    }
    end = start;
  }
  return buckets;
}
