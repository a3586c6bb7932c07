// SPDX-License-Identifier: GPL-2.0
// The differential flame graph: red has grown and blue has shrunk. A change that chance explains stays grey.

import { describePercent, describeShare } from "../../amount";
import { type CallTree, ROOT } from "../../graph/call_tree";
import { contrast } from "../../graph/contrast";
import type { Overlay } from "../../graph/panel";
import { unitOf, valueOf } from "../../shell/scope";
import { describeChange, type Diff } from "./diff";

/** Of calls that have not changed, about one in 370 is further out. */
const STANDARD_ERRORS = 3;

export function overlayOf(before: CallTree, after: CallTree, diff: Diff): Overlay {
  const { factor } = diff;
  const unit = unitOf(diff.after);
  const [wholeBefore, wholeAfter] = [before, after].map((tree) => tree.columns.total[ROOT]);
  const [stepBefore, stepAfter] = [diff.before, diff.after].map((side) => valueOf(side) / side.samples);
  const isBeyondChance = (old: number, young: number): boolean =>
    Math.abs(factor * young - old) > STANDARD_ERRORS * Math.sqrt(old * stepBefore + factor ** 2 * young * stepAfter);

  return {
    draw: (shape) => {
      const both = contrast(shape(before), shape(after), factor);

      return {
        tree: both.tree,
        unit,
        tint: (call) => {
          const [old, young] = [both.before[call], both.after[call]];

          return isBeyondChance(old, young) ? (factor * young - old) / Math.max(old, factor * young) : 0;
        },
        describe: (call) => {
          const [old, young] = [both.before[call], both.after[call]];
          const change = describeChange((factor * young) / old - 1);

          return [
            `Before ${describeShare(old, wholeBefore, unit)}`,
            `After ${describeShare(young, wholeAfter, unit)}`,
            `Change ${change}${isBeyondChance(old, young) ? "" : ", within sampling error"}`,
          ];
        },
      };
    },
    describeMatches: (test) => {
      const [old, young] = [before, after].map((tree) => tree.search(test).total);

      if (!old && !young) return "No match";
      return `Matched ${describePercent(old, wholeBefore)} before, ${describePercent(young, wholeAfter)} after`;
    },
    legend: [
      ["hsl(var(--flame-more))", "More after"],
      ["hsl(var(--flame-less))", "Less after"],
      ["hsl(var(--flame-label))", "Within sampling error"],
    ],
  };
}
