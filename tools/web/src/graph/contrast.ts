// SPDX-License-Identifier: GPL-2.0
// Two trees as one. A call is as wide as the mean of its two sides, so what has gone shows as well as what is new.

import { CallTree, type Frames, ROOT, TreeBuilder } from "./call_tree";

const ABSENT = -1;

export interface Contrast {
  tree: CallTree;
  /** By call, each side's total as it was. */
  before: number[];
  after: number[];
}

/** The frames of `after`, and then those that only `before` has; and where each of `before` is among them. */
function unite(before: Frames, after: Frames): [Frames, number[]] {
  const identify = (frames: Frames, frame: number): string => `${frames.kinds[frame]} ${frames.names[frame]}`;
  const places = new Map(after.names.map((_, frame) => [identify(after, frame), frame]));
  const added: number[] = [];
  const placeOf = before.names.map(
    (_, frame) => places.get(identify(before, frame)) ?? after.names.length + added.push(frame) - 1,
  );
  const join = <Value>(pick: (frames: Frames) => Value[]): Value[] =>
    pick(after).concat(added.map((frame) => pick(before)[frame]));

  return [
    {
      names: join((frames) => frames.names),
      kinds: join((frames) => frames.kinds),
      languages: join((frames) => frames.languages),
      binaries: join((frames) => frames.binaries),
      files: join((frames) => frames.files),
      lines: join((frames) => frames.lines),
      labels: join((frames) => frames.labels),
    },
    placeOf,
  ];
}

/** Weights after, times `factor`, compare with those before. */
export function contrast(before: CallTree, after: CallTree, factor: number): Contrast {
  const [frames, placeOf] = unite(before.columns, after.columns);
  const builder = new TreeBuilder();
  const totals = { before: [] as number[], after: [] as number[] };
  const pending = [{ frame: after.columns.frame[ROOT], depth: 0, old: ROOT, young: ROOT }];
  const at = (column: ArrayLike<number>, call: number): number => (call === ABSENT ? 0 : column[call]);

  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const { old, young } = pair;
    const depth = pair.depth + 1;
    const mean = (name: "total" | "self"): number =>
      (at(before.columns[name], old) + factor * at(after.columns[name], young)) / 2;
    const children = new Map<number, typeof pair>();

    builder.add(pair.frame, pair.depth, mean("total"), mean("self"));
    totals.before.push(at(before.columns.total, old));
    totals.after.push(at(after.columns.total, young));

    for (const callee of young === ABSENT ? [] : after.callees(young)) {
      const frame = after.columns.frame[callee];

      children.set(frame, { frame, depth, old: ABSENT, young: callee });
    }
    for (const callee of old === ABSENT ? [] : before.callees(old)) {
      const frame = placeOf[before.columns.frame[callee]];

      children.set(frame, { frame, depth, old: callee, young: children.get(frame)?.young ?? ABSENT });
    }
    for (const child of [...children.values()].reverse()) pending.push(child);
  }
  return { tree: builder.finish(frames), ...totals };
}
