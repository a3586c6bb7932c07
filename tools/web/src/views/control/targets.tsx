// SPDX-License-Identifier: GPL-2.0
// Each target of samples per hour, beside what is achieved.

import type { JSX } from "preact";

import { type Column, Table } from "../../parts/table";
import type { Target } from "./answers";
import { Badge, Section } from "./parts";
import { describeNumber } from "./words";

/** Of the target: within this, the meter has the colour of one that is met. */
const TOLERANCE = 0.1;

/** A daemon knows only its own part of a round that is the fleet's. */
function currentOf(target: Target, isFleet: boolean): number {
  return target.of_fleet === isFleet ? target.current_per_hour : 0;
}

function achievedOf(target: Target, isFleet: boolean): number {
  return (target.rounds ? target.measured_per_hour : currentOf(target, isFleet)) / target.target_per_hour;
}

function Achieved({ target, share }: { target: Target; share: number }): JSX.Element {
  if (!share && !target.rounds) return <span class="quiet">not measured yet</span>;
  return (
    <span class="control-meter">
      <span
        class={Math.abs(share - 1) <= TOLERANCE ? "control-bar is-met" : "control-bar"}
        style={{ "--length": `${Math.min(50 * share, 100)}%` }}
      />
      {Math.round(100 * share)}%{!target.reachable && <Badge state="refused">out of reach</Badge>}
    </span>
  );
}

function columnsOf(isFleet: boolean): Column<Target>[] {
  const count = (key: string, title: string, value: (target: Target) => number): Column<Target> => ({
    key,
    title,
    value,
    cell: (target) => (value(target) ? describeNumber(value(target)) : "–"),
    isNumber: true,
    width: "8em",
  });

  return [
    {
      key: "profile",
      title: "Profile",
      cell: (target) => target.profile + (target.of_fleet && !isFleet ? " (for the whole fleet)" : ""),
      value: (target) => target.profile,
    },
    ...(isFleet ? [{ ...count("hosts", "Hosts", (target) => target.hosts), width: "5em" }] : []),
    {
      ...count("share", "Time on", (target) => target.probability),
      cell: (target) => `${Number((100 * target.probability).toPrecision(3))}%`,
    },
    count("target", "Target", (target) => target.target_per_hour),
    count("last", "Last round", (target) => target.measured_per_hour),
    count("current", "This round", (target) => currentOf(target, isFleet)),
    {
      key: "achieved",
      title: "Achieved",
      cell: (target) => <Achieved target={target} share={achievedOf(target, isFleet)} />,
      value: (target) => achievedOf(target, isFleet),
      width: "20em",
    },
  ];
}

export function TargetsSection({ targets, isFleet }: { targets: Target[]; isFleet: boolean }): JSX.Element {
  const summary = targets.length ? "In samples an hour" : "No profile of the config has samples-per-hour.";

  return (
    <Section title="Targets" summary={summary}>
      {targets.length > 0 && (
        <Table label="Targets" columns={columnsOf(isFleet)} rows={targets} sortKey="targets-sort" />
      )}
    </Section>
  );
}
