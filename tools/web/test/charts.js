// SPDX-License-Identifier: GPL-2.0
// The bars and the marks of the chart over time.

import assert from "node:assert/strict";
import { test } from "node:test";

import { importSources } from "./sources.js";

const { describeRoundTime, makeBars } = await importSources("amount", "parts/time_buckets");
const START = 1_700_000_000_000;
const YEAR = 365 * 86_400_000;

const pointsAt = (...offsets) => offsets.map((offset, index) => ({ time: START + offset, layer: 0, value: index + 1 }));

test("a bar is a bucket where samples have times, and else a window", () => {
  const points = pointsAt(500, 1500, 2500);

  assert.deepEqual(makeBars(points, [START, START + 3000], 500, true).layers, [[0, 1, 0, 2, 0, 3]]);
  assert.deepEqual(makeBars(points, [START, START + 3000], 500, false).layers, [[1, 2, 3]]);
});

test("recordings that are a year apart have few bars, which hold all", () => {
  for (const hasTimes of [true, false]) {
    const { layers, lastTime } = makeBars(pointsAt(500, 1500, 2500, YEAR), [START, START + 4000], 20, hasTimes);

    assert.ok(layers[0].length <= 1000);
    assert.deepEqual([layers[0][0], layers[0].at(-1), lastTime], [6, 4, START + YEAR + 20]);
  }
});

test("a round time loses only the zeros of its fraction", () => {
  assert.deepEqual([500, 1e7, 1.5e9, 1e11].map(describeRoundTime), ["500 ns", "10 ms", "1.50 s", "100 s"]);
});
