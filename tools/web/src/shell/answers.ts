// SPDX-License-Identifier: GPL-2.0
// The answers that several views use. docs/api.md describes them.

export interface About {
  version: string;
  kind: "files" | "host" | "fleet";
  files: string[];
  schemas: string[];
}

export interface Amount {
  samples: number;
  weight: number;
}

export interface Summary extends Amount {
  profiler: string;
  event: string;
  source: string;
  unit: string;
  unfiltered?: Amount;
  start_unix_ns: number;
  duration_ns: number;
  lost: Record<string, Amount>;
  throttled: number;
  incomplete: Amount;
  truncated: Amount;
  notices: string[];
}

/** The largest values of a key, each with its sum. */
export interface Tally {
  distinct: number;
  total: number;
  values: [text: string, sum: number][];
}

export interface Series {
  profiler: string;
  event: string;
  unit: string;
  has_times: boolean;
}

export interface Survey extends Summary {
  series: Series[];
  labels: (Tally & { key: string })[];
  /** Its values are three lines: pid, host and executable. */
  processes: Tally;
  leaf_binaries: Tally;
  leaf_functions: Tally;
  functions: Tally;
  files: Tally;
}

export function hasTimes(survey: Survey): boolean {
  return survey.series.some((one) => one.profiler === survey.profiler && one.event === survey.event && one.has_times);
}

export function lostSamples(summary: Summary): number {
  return Object.values(summary.lost).reduce((sum, { samples }) => sum + samples, 0);
}

/** Of the stacks that reach their root. */
export function wholeWeight(summary: Summary): number {
  return summary.weight - summary.incomplete.weight - summary.truncated.weight;
}
