// SPDX-License-Identifier: GPL-2.0
// Weights as text.

export function describeAmount(value: number, unit: string): string {
  if (unit === "count") return value.toLocaleString("en");
  if (unit !== "nanoseconds") return `${value.toLocaleString("en")} ${unit}`;
  if (value >= 1e9) return `${(value / 1e9).toFixed(2)} s`;
  if (value >= 1e6) return `${(value / 1e6).toFixed(1)} ms`;
  if (value >= 1e3) return `${(value / 1e3).toFixed(1)} µs`;
  return `${value} ns`;
}

/** For a mark on an axis: "10 ms" and not "10.0 ms". */
export function describeRoundTime(ns: number): string {
  return describeAmount(ns, "nanoseconds").replace(/\.0+ /, " ");
}

/** Such as "25.00% (1.20 s)". */
export function describeShare(value: number, whole: number, unit: string): string {
  return `${describePercent(value, whole)} (${describeAmount(value, unit)})`;
}

export function describePercent(value: number, whole: number): string {
  return `${(whole ? (100 * value) / whole : 0).toFixed(2)}%`;
}

/** Such as "1 sample" and "1,200 samples". */
export function describeCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
