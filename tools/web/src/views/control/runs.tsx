// SPDX-License-Identifier: GPL-2.0
// The last day's runs on request.

import type { JSX } from "preact";

import { describeCount } from "../../amount";
import { type Column, Table } from "../../parts/table";
import { href } from "../../shell/address";
import { describeMoment } from "../../time";
import type { Run } from "./answers";
import { Badges, Section } from "./parts";
import { resultHref } from "./result";
import { describeNumber, describeSpan, describeWish } from "./words";

const COLUMNS: Column<Run>[] = [
  {
    key: "started",
    title: "Started",
    cell: (run) => (
      <a href={href({ watch: run.id })} title={run.id}>
        {describeMoment(Math.floor(run.created_ms / 1000))}
      </a>
    ),
    value: (run) => run.created_ms,
    width: "17%",
  },
  { key: "wish", title: "Asked for", cell: (run) => <code>{describeWish(run)}</code>, value: describeWish },
  {
    key: "duration",
    title: "Duration",
    cell: (run) => describeSpan(run.duration_ns),
    value: (run) => run.duration_ns,
    isNumber: true,
    width: "7em",
  },
  { key: "state", title: "State", cell: (run) => <Badges run={run} />, width: "15em" },
  {
    key: "samples",
    title: "Samples",
    cell: (run) => (run.ended ? describeNumber(run.samples) : ""),
    value: (run) => run.samples,
    isNumber: true,
    width: "7em",
  },
  {
    key: "result",
    title: "Result",
    cell: (run) => run.samples > 0 && <a href={resultHref(run)}>Open</a>,
    width: "6em",
  },
];

export function RunsSection({ runs, isFleet }: { runs: Run[]; isFleet: boolean }): JSX.Element {
  const which = isFleet ? "in the last 24 hours" : "from this viewer in the last 24 hours";

  return (
    <Section title="Runs" summary={`${describeCount(runs.length, "run")} ${which}`}>
      {runs.length > 0 && <Table label="Runs" columns={COLUMNS} rows={runs} sortKey="runs-sort" />}
    </Section>
  );
}
