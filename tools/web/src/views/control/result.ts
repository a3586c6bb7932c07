// SPDX-License-Identifier: GPL-2.0
// Where a run's samples are, and whether they have come.

import { useEffect, useState } from "preact/hooks";

import type { Amount } from "../../shell/answers";
import { useJson } from "../../shell/api";
import type { Run } from "./answers";

/** Hosts' clocks may be this far behind the collector's. */
const CLOCK_SLACK_S = 600;
const POLL_MS = 500;
/** An answer counts the samples of one event, so a run of several never reaches its own count. */
const SETTLED_MS = 5000;
/** For the first batch. After that, the result's own page says what is missing. */
const PATIENCE_MS = 30_000;

function scopeOf(run: Run): Record<string, string> {
  return { run: run.id, since: `@${Math.floor(run.created_ms / 1000) - CLOCK_SLACK_S}` };
}

/** Without the filters that the page has had so far. */
export function resultHref(run: Run): string {
  return `?${new URLSearchParams({ view: "flame", ...scopeOf(run) }).toString()}`;
}

/** Hosts tell of their end, and send their batches, each on its own. Nothing is asked without `run`. */
export function useHasArrived(run: Run | undefined): boolean {
  const [hasArrived, setHasArrived] = useState(false);
  const question = run && !hasArrived ? { ...scopeOf(run), by: "run" } : undefined;
  const samples = useJson<Amount>("/v1/query", question, { everyMs: POLL_MS }).value?.samples;

  useEffect(() => {
    if (!run) return undefined;

    const waitMs = !samples ? PATIENCE_MS : samples < run.samples ? SETTLED_MS : 0;
    const timer = setTimeout(() => setHasArrived(true), waitMs);
    return () => clearTimeout(timer);
  }, [run?.id, samples]);
  return hasArrived;
}
