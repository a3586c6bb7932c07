// SPDX-License-Identifier: GPL-2.0
// The answers below /v1/fleet. docs/fleet.md describes them.

export const RUNS_PATH = "/v1/fleet/runs";
export const STATES = ["offered", "waiting", "running", "done", "refused", "lost"] as const;

export type State = (typeof STATES)[number];

export interface Host {
  name: string;
  live: boolean;
  last_seen_ms: number;
  version: string;
  services: string[];
  takes_runs: boolean;
  config_error: string;
  problems: string[];
  running: number;
  waiting: number;
}

export interface Hosts {
  known: number;
  live: number;
  config_errors: number;
  hosts: Host[];
}

export interface Target {
  profile: string;
  target_per_hour: number;
  of_fleet: boolean;
  measured_per_hour: number;
  current_per_hour: number;
  hosts: number;
  rounds: number;
  reachable: boolean;
  probability: number;
}

export interface Queued {
  host: string;
  run: string;
  started_by: string;
  priority: number;
  state: State;
  why: string;
  elapsed_ns: number;
  /** 0 if it has no end. */
  duration_ns: number;
}

export interface Queue {
  length: number;
  queue: Queued[];
}

export interface Run {
  id: string;
  service: string;
  flags: string[];
  duration_ns: number;
  created_ms: number;
  wanted_hosts: number;
  cancelled: boolean;
  ended: boolean;
  left_ns: number;
  samples: number;
  states: Record<State, number>;
}

export interface Part {
  name: string;
  state: State;
  why: string;
  samples: number;
}

export interface WholeRun extends Run {
  hosts: Part[];
}
