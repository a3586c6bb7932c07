// SPDX-License-Identifier: GPL-2.0
// What is made of call trees in the browser, against plain sums over random stacks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { importSources } from "./sources.js";

const graph = await importSources("graph/call_tree", "graph/contrast", "graph/path", "graph/reshape");

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;

/** A stack is a word, with a letter for each frame. */
function sums(pairs) {
  const weights = new Map();

  for (const [stack, weight] of pairs) if (weight) weights.set(stack, (weights.get(stack) ?? 0) + weight);
  return weights;
}

function randomStacks() {
  const stack = () => Array.from({ length: below(7) }, () => "abcd"[below(4)]).join("");

  return sums(Array.from({ length: 1 + below(30) }, () => [stack(), 1 + below(9)]));
}

const under = (stacks, start) =>
  [...stacks].reduce((sum, [stack, weight]) => sum + (stack.startsWith(start) ? weight : 0), 0);
const reversed = (stack) => [...stack].reverse().join("");

function treeOf(stacks) {
  const names = ["all", ...new Set([...stacks.keys()].join(""))];
  const starts = new Set([...stacks.keys()].flatMap((stack) => [...stack].map((_, end) => stack.slice(0, end + 1))));
  const builder = new graph.TreeBuilder();

  for (const start of ["", ...[...starts].sort()]) {
    builder.add(names.indexOf(start.at(-1) ?? "all"), start.length, under(stacks, start), stacks.get(start) ?? 0);
  }
  const kinds = names.map((_, frame) => (frame ? "user" : "label"));
  return builder.finish({ names, kinds, languages: [], binaries: [], files: [], lines: [], labels: [] });
}

const stackOf = (tree, call) => (call ? stackOf(tree, tree.parent[call]) + tree.name(call) : "");

function assertHolds(tree, stacks) {
  const calls = Array.from(tree.columns.self, (self, call) => [stackOf(tree, call), self]);

  assert.deepEqual(sums(calls), stacks);
  assert.equal(new Set(calls.map(([stack]) => stack)).size, calls.length);
  calls.forEach(([stack], call) => assert.equal(tree.columns.total[call], under(stacks, stack)));
}

function property(title, check) {
  test(title, () => {
    for (let round = 0; round < 200; round++) {
      const stacks = randomStacks();

      check(treeOf(stacks), stacks);
    }
  });
}

property("a tree is whole again from the weights at which stacks end", (tree, stacks) => {
  const { frame, depth, self } = tree.columns;
  const ends = [...self.keys()].filter((call) => self[call]);
  const whole = graph.unpackTree(tree.columns, { frame, depth, self_call: ends, self: ends.map((call) => self[call]) });

  assertHolds(whole, stacks);
  whole.start.forEach((_, call) => {
    let left = whole.start[call];

    for (const callee of whole.callees(call)) {
      assert.deepEqual([whole.parent[callee], whole.start[callee]], [call, left]);
      left += whole.columns.total[callee];
    }
    assert.equal(left + self[call], whole.start[call] + whole.columns.total[call]);
  });
});

property("an inverted tree has each stack backwards", (tree, stacks) =>
  assertHolds(graph.invert(tree), sums([...stacks].map(([stack, weight]) => [reversed(stack), weight]))),
);

property("callers and callees part at a function's outermost call", (tree, stacks) => {
  const parts = [...stacks]
    .filter(([stack]) => stack.includes("a"))
    .map(([stack, weight]) => [/^(.*?)a(.*)$/.exec(stack), weight]);
  const frame = tree.columns.names.indexOf("a");

  assertHolds(graph.callersOf(tree, frame), sums(parts.map(([part, weight]) => [reversed(part[1]), weight])));
  assertHolds(graph.calleesOf(tree, frame), sums(parts.map(([part, weight]) => [part[2], weight])));
});

property("a reweighed tree has the new weights", (tree) => {
  const self = tree.columns.self.map(() => below(2) * below(5));

  assertHolds(graph.reweigh(tree, self), sums(self.map((weight, call) => [stackOf(tree, call), weight])));
});

property("a contrast has every stack of both sides", (tree, before) => {
  const after = randomStacks();
  const both = graph.contrast(tree, treeOf(after), 3);
  const halves = (stacks, factor) => [...stacks].map(([stack, weight]) => [stack, (factor * weight) / 2]);

  assertHolds(both.tree, sums([...halves(before, 1), ...halves(after, 3)]));
  both.before.forEach((total, call) => {
    const stack = stackOf(both.tree, call);

    assert.deepEqual([total, both.after[call]], [under(before, stack), under(after, stack)]);
  });
});

property("a path finds the same stack in another tree, or else the root", (tree) => {
  const stacks = randomStacks();
  const other = treeOf(stacks);

  tree.columns.self.forEach((_, call) => {
    const stack = stackOf(tree, call);

    assert.equal(stackOf(other, graph.callAtPath(other, graph.pathOf(tree, call))), under(stacks, stack) ? stack : "");
  });
});
