// SPDX-License-Identifier: GPL-2.0
// A report by time, as bars of one width. Times are in milliseconds since 1970.

const SECOND = 1000;
const WIDTHS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400].map((width) => width * SECOND),
);
const MAX_BARS = 200;
/** Samples may lie far apart, as those of two files do. */
const MAX_BARS_WITH_GAPS = 1000;

export interface Point {
  time: number;
  /** Which of the stacked series it belongs to. */
  layer: number;
  value: number;
}

export interface Bars {
  start: number;
  width: number;
  /** Where the last bucket with samples ends. */
  lastTime: number;
  /** By layer, and then by bar. */
  layers: number[][];
}

/** The width of the buckets to ask for. */
export function bucketWidth(span: number, least: number): number {
  return WIDTHS.find((width) => width >= least && span / width <= MAX_BARS) ?? Math.ceil(span / MAX_BARS);
}

function usualGap(points: Point[]): number | undefined {
  const times = [...new Set(points.map(({ time }) => time))].sort((a, b) => a - b);
  const gaps = times.slice(1).map((time, index) => time - times[index]);

  return gaps.sort((a, b) => a - b).at(gaps.length / 2);
}

/**
 * Samples that have no time of their own all lie in the middle of their window. In narrower buckets they would look
 * like bursts, so there the bars are as wide as the windows are apart.
 */
export function makeBars(points: Point[], range: [number, number], bucket: number, hasTimes: boolean): Bars {
  const [from, to] = range;
  const lastTime = points.reduce((last, { time }) => Math.max(last, time + bucket), from);
  const least = bucket * Math.max(Math.ceil((lastTime - from) / MAX_BARS_WITH_GAPS / bucket), 1);
  const width = hasTimes ? least : Math.max(least, usualGap(points) ?? to - from);
  const start = width > bucket ? from : from - (from % bucket);
  const indexOf = (time: number): number => Math.max(Math.floor((time + bucket / 2 - start) / width), 0);
  const count = Math.max(Math.round((to - start) / width), indexOf(lastTime - bucket) + 1);
  const layers: number[][] = [];

  for (const { time, layer, value } of points) {
    while (layers.length <= layer) layers.push(new Array<number>(count).fill(0));
    layers[layer][indexOf(time)] += value;
  }
  return { start, width, lastTime, layers };
}
