// SPDX-License-Identifier: GPL-2.0
// What /v1/diff gives with `format=graph`: a block for each side, and in the first one's head, the ranked rows.

import { fixed } from "../../amount";
import type { GraphHead } from "../../graph/served";
import type { Summary } from "../../shell/answers";

/** `change`, `low` and `high` are fractions, or null where they have no bound. */
export interface Change {
  before: number;
  after: number;
  change: number | null;
  low: number | null;
  high: number | null;
  significant: boolean;
}

export interface DiffRow {
  function: string;
  kind: string;
  self: Change;
  total: Change;
}

export interface Diff {
  /** Values after, times this, compare with those before. */
  factor: number;
  confidence: number;
  whole: Change;
  before: Summary;
  after: Summary;
  rows: DiffRow[];
}

export interface DiffHead extends GraphHead {
  diff: Diff;
}

export function describeChange(fraction: number | null): string {
  if (fraction === null || fraction === Infinity) return "new";
  if (fraction === -1) return "gone";
  return `${fraction < 0 ? "−" : "+"}${fixed(Math.abs(100 * fraction), fraction < 1 ? 1 : 0)}%`;
}
