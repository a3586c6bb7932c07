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

/** In the query language, the samples that have this frame. The root has none. */
export function conditionOf(frames: Frames, frame: number): string | undefined {
  const label = frames.labels[frame];

  if (label)
    return label[1] === null ? `not has(${quoteKey(label[0])})` : `${quoteKey(label[0])} == ${quote(label[1])}`;
  return frames.kinds[frame] === "label" ? undefined : `function == ${quote(frameTitle(frames, frame))}`;
}
