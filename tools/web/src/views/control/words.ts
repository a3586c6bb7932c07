// SPDX-License-Identifier: GPL-2.0
// Counts, times and runs as text.

import type { Run } from "./answers";

export function describeNumber(value: number): string {
  return Math.round(value).toLocaleString("en");
}

export function describeSpan(ns: number): string {
  const seconds = ns / 1e9;

  if (seconds >= 7200) return `${Math.round(seconds / 3600)} h`;
  if (seconds >= 120) return `${Math.round(seconds / 60)} min`;
  return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
}

/** As the flags of `kstrobe run`. */
export function describeWish(run: Run): string {
  return [...(run.service ? ["--service", run.service] : []), ...run.flags].join(" ") || "-a";
}
