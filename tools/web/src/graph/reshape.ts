// SPDX-License-Identifier: GPL-2.0
// Other trees from a tree. They share its frames, so a search means the same in all of them.

import { CallTree, ROOT, TreeBuilder } from "./call_tree";

/** A tree of callers has a call for each frame of each stack. Past this many, its thinnest are left out. */
const MAX_CALLERS = 1_000_000;
const MIN_SHARE_PAST_THAT = 1 / 20_000;

/** A call of the old tree, with the weight that it carries into the new. */
type Strand = [call: number, weight: number];

/** The same calls with other weights of their own, by call. Those that are left with no weight go. */
export function reweigh(tree: CallTree, self: ArrayLike<number>): CallTree {
  const { frame, depth } = tree.columns;
  const total = Float64Array.from(self);
  const builder = new TreeBuilder();

  for (let call = total.length - 1; call > ROOT; call--) total[tree.parent[call]] += total[call];
  for (let call = ROOT; call < total.length;) {
    if (call !== ROOT && !total[call]) {
      call = tree.end[call];
      continue;
    }
    builder.add(frame[call], depth[call], total[call], self[call]);
    call++;
  }
  return builder.finish(tree.columns);
}

function sum(strands: Strand[]): number {
  return strands.reduce((weight, strand) => weight + strand[1], 0);
}

/** Below each call, from one of `rootFrame`, is what `next` makes of its strands, merged by frame. Widest first. */
function grow(
  tree: CallTree,
  root: Strand[],
  rootFrame: number,
  next: (strand: Strand) => Strand[],
  min = 0,
): CallTree {
  const builder = new TreeBuilder();
  const pending = [{ frame: rootFrame, depth: 0, strands: root, total: sum(root) }];

  for (let node = pending.pop(); node; node = pending.pop()) {
    const groups = new Map<number, Strand[]>();
    const depth = node.depth + 1;
    let self = node.total;

    for (const strand of node.strands.flatMap(next)) {
      const frame = tree.columns.frame[strand[0]];

      self -= strand[1];
      if (!groups.get(frame)?.push(strand)) groups.set(frame, [strand]);
    }
    builder.add(node.frame, node.depth, node.total, Math.max(self, 0));

    const children = Array.from(groups, ([frame, strands]) => ({ frame, depth, strands, total: sum(strands) }));
    for (const child of children.sort((a, b) => a.total - b.total)) if (child.total >= min) pending.push(child);
  }
  return builder.finish(tree.columns);
}

function growUp(tree: CallTree, root: Strand[], rootFrame: number, up: (call: number) => number): CallTree {
  const steps = root.reduce((count, [call]) => count + tree.columns.depth[Math.abs(call)], 0);
  const next = ([call, weight]: Strand): Strand[] => (up(call) === ROOT ? [] : [[up(call), weight]]);

  return grow(tree, root, rootFrame, next, steps > MAX_CALLERS ? sum(root) * MIN_SHARE_PAST_THAT : 0);
}

/** The innermost frames first, each with its callers below it. */
export function invert(tree: CallTree): CallTree {
  const { self, frame } = tree.columns;
  const leaves: Strand[] = [];

  // In the root, a strand is the negative of its call: it has yet to reach that.
  for (let call = ROOT; call < self.length; call++) if (self[call]) leaves.push([Math.min(-call, 0), self[call]]);
  return growUp(tree, leaves, frame[ROOT], (call) => (call < 0 ? -call : tree.parent[call]));
}

/** Those that no call of the same frame leads to, so that each stack counts once. */
function outermostCalls(tree: CallTree, wanted: number): Strand[] {
  const { frame, total } = tree.columns;
  const calls: Strand[] = [];

  for (let call = ROOT; call < frame.length; call = frame[call] === wanted ? tree.end[call] : call + 1) {
    if (frame[call] === wanted) calls.push([call, total[call]]);
  }
  return calls;
}

export function callersOf(tree: CallTree, frame: number): CallTree {
  return growUp(tree, outermostCalls(tree, frame), frame, (call) => tree.parent[call]);
}

export function calleesOf(tree: CallTree, frame: number): CallTree {
  const next = ([call]: Strand): Strand[] => tree.callees(call).map((callee) => [callee, tree.columns.total[callee]]);

  return grow(tree, outermostCalls(tree, frame), frame, next);
}
