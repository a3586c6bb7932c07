// SPDX-License-Identifier: GPL-2.0
// What is running, and what waits and why.

import type { JSX } from "preact";

import { type Column, Table } from "../../parts/table";
import type { Queue, Queued } from "./answers";
import { Badge, Section } from "./parts";
import { describeNumber, describeSpan } from "./words";

function describeTime({ state, elapsed_ns, duration_ns }: Queued): string {
  const planned = duration_ns ? describeSpan(duration_ns) : "no end";

  if (state !== "running") return planned;
  return `${describeSpan(elapsed_ns)}${duration_ns ? " of" : ","} ${planned}`;
}

function columnsOf(isFleet: boolean): Column<Queued>[] {
  const text = (key: "run" | "host" | "started_by", title: string, width: string): Column<Queued> => ({
    key,
    title,
    cell: (entry) => entry[key],
    value: (entry) => entry[key],
    width,
  });

  return [
    text("run", "Run", isFleet ? "19em" : "17%"),
    isFleet ? text("host", "Host", "14%") : text("started_by", "Started by", "8em"),
    { key: "state", title: "State", cell: ({ state }) => <Badge state={state} />, value: (e) => e.state, width: "7em" },
    {
      key: "priority",
      title: "Priority",
      cell: (entry) => entry.priority,
      value: (entry) => entry.priority,
      isNumber: true,
      width: "6.5em",
    },
    { key: "time", title: "Time", cell: describeTime, width: "9em" },
    { key: "why", title: "Why it waits", cell: (entry) => <div class="control-why">{entry.why}</div> },
  ];
}

export function QueueSection({ queue: { queue, length }, isFleet }: { queue: Queue; isFleet: boolean }): JSX.Element {
  const summary = [
    !length && (isFleet ? "No run on request is going on." : "Nothing runs or waits."),
    length > queue.length && `${describeNumber(queue.length)} of ${describeNumber(length)} are shown.`,
    isFleet && "The hosts' own profiles are only counted, under Hosts.",
  ];

  return (
    <Section title="Queue" summary={summary.filter(Boolean).join(" ")}>
      {length > 0 && (
        <Table label="Queue" columns={columnsOf(isFleet)} rows={queue} sortKey="queue-sort" firstSort="-priority" />
      )}
    </Section>
  );
}
