// SPDX-License-Identifier: GPL-2.0
// Weights as text.

/** For values from zero up. An exact half goes to the even digit, as with the commands' printf and unlike `toFixed`. */
export function fixed(value: number, digits: number): string {
  const isHalf = (value * 2 ** (digits + 1)) % 2 === 1;
  const scale = 10 ** digits;

  return (isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(digits);
}

export function describeAmount(value: number, unit: string): string {
  if (unit === "count") return value.toLocaleString("en");
  if (unit !== "nanoseconds") return `${value.toLocaleString("en")} ${unit}`;
  if (value >= 1e9) return `${fixed(value / 1e9, 2)} s`;
  if (value >= 1e6) return `${fixed(value / 1e6, 1)} ms`;
  if (value >= 1e3) return `${fixed(value / 1e3, 1)} µs`;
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
  return `${fixed(whole ? (100 * value) / whole : 0, 2)}%`;
}

/** Such as "1 sample" and "1,200 samples". */
export function describeCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
