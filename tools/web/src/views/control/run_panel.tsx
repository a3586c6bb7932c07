// SPDX-License-Identifier: GPL-2.0
// One run: how far it is, what each host has said, and the way to its result.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { describeCount } from "../../amount";
import { Loaded } from "../../parts/loaded";
import { type Column, Table } from "../../parts/table";
import { href, visit } from "../../shell/address";
import { useJson } from "../../shell/api";
import { type Part, RUNS_PATH, type WholeRun } from "./answers";
import { useOrder } from "./order";
import { Badge, Badges } from "./parts";
import { resultHref, useHasArrived } from "./result";
import { describeNumber, describeSpan, describeWish } from "./words";

const POLL_MS = 500;

const COLUMNS: Column<Part>[] = [
  { key: "name", title: "Host", cell: (part) => part.name, value: (part) => part.name, width: "17%" },
  { key: "state", title: "State", cell: ({ state }) => <Badge state={state} />, value: (p) => p.state, width: "7em" },
  {
    key: "samples",
    title: "Samples",
    cell: (part) => (part.state === "done" ? describeNumber(part.samples) : ""),
    value: (part) => part.samples,
    isNumber: true,
    width: "7em",
  },
  { key: "why", title: "Why", cell: (part) => <div class="control-why">{part.why}</div>, value: (p) => Number(!p.why) },
];

function isWhole(run: WholeRun): boolean {
  return !run.cancelled && run.hosts.every((part) => part.state === "done" && !part.why);
}

function describeProgress(run: WholeRun): string {
  const { offered, waiting, running, done } = run.states;
  const samples = describeCount(run.samples, "sample");

  if (run.ended && !done) return run.hosts.length > 1 ? "No host has finished it" : "It has no result";
  if (run.ended && !run.samples) return "It found nothing to sample";
  if (run.ended && done < run.hosts.length) return `Partial: ${samples} from ${done} of ${run.hosts.length} hosts`;
  if (run.ended) return `${isWhole(run) ? "Done" : "Ended early"}: ${samples}`;
  if (run.cancelled) return "Stopping…";
  if (waiting) return running ? "Sampling, while some hosts wait in their queues" : "Waiting in the queue";
  if (offered && !running) return "Asking…";
  return run.left_ns ? `Sampling: ${Math.ceil(run.left_ns / 1e9)} s to go` : "Finding names…";
}

export interface RunPanelProps {
  id: string;
  /** It was started here just now, so its result opens by itself unless there is something to tell. */
  opensResult: boolean;
}

function Progress({ run, path, opensResult }: { run: WholeRun; path: string; opensResult: boolean }): JSX.Element {
  const { isPending, refusal, place } = useOrder();
  const [isAsked, setIsAsked] = useState(false);
  const isDue = isAsked || (opensResult && run.samples > 0 && isWhole(run));
  const hasArrived = useHasArrived(isDue ? run : undefined);

  useEffect(() => {
    if (hasArrived) visit(resultHref(run));
  }, [hasArrived]);

  return (
    <>
      <div class="control-heading">
        <h2 role="status">{isDue ? "Waiting for the last batches…" : describeProgress(run)}</h2>
        {run.hosts.length > 1 && <Badges run={run} />}
        <span class="spread" />
        {!run.ended && (
          <button disabled={isPending || run.cancelled} onClick={() => void place("DELETE", path)}>
            Stop and keep
          </button>
        )}
        {run.ended && run.samples > 0 && (
          <button class="primary" onClick={() => setIsAsked(true)}>
            Open the result
          </button>
        )}
      </div>
      <p class="quiet">
        {run.id}: <code>{describeWish(run)}</code> for {describeSpan(run.duration_ns)}
        {run.wanted_hosts > 1 && `, on ${run.hosts.length} of the ${run.wanted_hosts} hosts asked for`}
      </p>
      {!run.ended && <progress aria-label="Progress" max={1} value={1 - run.left_ns / run.duration_ns} />}
      {refusal}
      <Table label="Parts of the run" columns={COLUMNS} rows={run.hosts} sortKey="parts-sort" firstSort="why" />
    </>
  );
}

export function RunPanel({ id, opensResult }: RunPanelProps): JSX.Element {
  const path = `${RUNS_PATH}/${encodeURIComponent(id)}`;
  const [ended, setEnded] = useState<WholeRun>();
  const answer = useJson<WholeRun>(path, ended ? undefined : {}, { everyMs: POLL_MS });

  useEffect(() => setEnded(answer.value?.ended ? answer.value : undefined), [answer.value]);

  return (
    <section class="card control-run" aria-label="Run">
      <Loaded answer={ended ? { value: ended, loading: false } : answer}>
        {(run) => <Progress run={run} path={path} opensResult={opensResult} />}
      </Loaded>
      <a href={href({ watch: undefined })}>Close</a>
    </section>
  );
}
