// SPDX-License-Identifier: GPL-2.0
// A call as a short word for the URL: a hash of the names that lead to it. It outlasts a change of filter or time.

import { type CallTree, ROOT } from "./call_tree";

function mix(hash: number, number: number): number {
  const mixed = Math.imul(hash ^ number, 0x9e3779b1);

  return mixed ^ (mixed >>> 15);
}

function hashOf(text: string): number {
  let hash = 1;

  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return hash;
}

/** Undefined for the root. */
export function pathOf(tree: CallTree, call: number): string | undefined {
  const calls = [];

  for (let step = call; step !== ROOT; step = tree.parent[step]) calls.push(step);
  const hash = calls.reduceRight((above, step) => mix(above + 1, hashOf(tree.title(step))), 0);

  return call === ROOT ? undefined : `${calls.length}.${(hash >>> 0).toString(36)}`;
}

/** The root, where the tree has no such call. */
export function callAtPath(tree: CallTree, path: string | null): number {
  if (!path) return ROOT;

  const { frame, depth } = tree.columns;
  const [wantedDepth, wantedHash] = path.split(".").map((part, index) => parseInt(part, index ? 36 : 10));
  const byFrame: (number | undefined)[] = new Array<undefined>(tree.columns.names.length);
  const byDepth = [0];

  for (let call = ROOT + 1; call < frame.length; call = depth[call] < wantedDepth ? call + 1 : tree.end[call]) {
    byDepth[depth[call]] = mix(byDepth[depth[call] - 1] + 1, (byFrame[frame[call]] ??= hashOf(tree.title(call))));
    if (depth[call] === wantedDepth && byDepth[wantedDepth] >>> 0 === wantedHash) return call;
  }
  return ROOT;
}
