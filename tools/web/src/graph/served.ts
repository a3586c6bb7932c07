// SPDX-License-Identifier: GPL-2.0
// The format `graph`, which lib/format/graph.c writes.

import type { Summary } from "../shell/answers";
import type { Block } from "../shell/columns";
import { quote, quoteKey } from "../shell/scope";
import { type CallTree, type Frames, frameTitle, unpackTree } from "./call_tree";

export interface GraphHead extends Summary {
  frames: Frames;
}

const trees = new WeakMap<object, CallTree>();

/** The same block gives the same tree. */
export function treeOf(block: Block<{ frames: Frames }>): CallTree {
  const tree = trees.get(block) ?? unpackTree(block.head.frames, block.columns);

  trees.set(block, tree);
  return tree;
}

/** What text_for_terminal() writes for a hidden character. Of those above U+FFFF, all begin with one of four pairs. */
const ESCAPE = /(\\x[\da-f]{2}|\\u(?:1[13bd]|e0)[\da-f]{3}|\\u(?!d)[\da-f]{4})/;

/** A graph's names are escaped and a query's are not. What looks like an escape may also be the name's own text. */
function functionCondition(frames: Frames, frame: number): string {
  const parts = frames.names[frame].split(ESCAPE);

  if (parts.length === 1) return `function == ${quote(frameTitle(frames, frame))}`;

  const patterns = parts.map((part, index) =>
    index % 2 ? `(\\x{${part.slice(2)}}|\\${part})` : part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"),
  );
  return `function =~ ${quote(`^${patterns.join("")}\\z`)}`;
}

/** In the query language, the samples that have this frame. The root has none. */
export function conditionOf(frames: Frames, frame: number): string | undefined {
  const label = frames.labels[frame];

  if (label)
    return label[1] === null ? `not has(${quoteKey(label[0])})` : `${quoteKey(label[0])} == ${quote(label[1])}`;
  return frames.kinds[frame] === "label" ? undefined : functionCondition(frames, frame);
}
