// SPDX-License-Identifier: GPL-2.0
// The hosts, what they have and what ails them.

import type { JSX } from "preact";

import { type Column, Table } from "../../parts/table";
import { href, useAddress } from "../../shell/address";
import { describeMoment } from "../../time";
import type { Host, Hosts } from "./answers";
import { Badge, Section } from "./parts";
import { describeNumber } from "./words";

const SERVICES_SHOWN = 6;
/** The most that the collector gives at once. */
const HOSTS_ON_A_PAGE = 1000;

function problemsOf(host: Host): string[] {
  return [
    host.live ? "" : `last heard from at ${describeMoment(Math.floor(host.last_seen_ms / 1000))}`,
    host.config_error && `a config is refused: ${host.config_error}`,
    host.takes_runs ? "" : "it takes no runs",
    ...host.problems,
  ].filter(Boolean);
}

function Services({ names }: { names: string[] }): JSX.Element {
  const rest = names.slice(SERVICES_SHOWN);

  return (
    <span class="control-badges">
      {names.slice(0, SERVICES_SHOWN).map((service) => (
        <a href={href({ service, pids: undefined })} title="Put it into the form">
          {service}
        </a>
      ))}
      {rest.length > 0 && (
        <span class="quiet" title={rest.join("\n")}>
          and {rest.length} more
        </span>
      )}
    </span>
  );
}

const COLUMNS: Column<Host>[] = [
  { key: "name", title: "Host", cell: (host) => host.name, value: (host) => host.name, width: "17%" },
  {
    key: "live",
    title: "State",
    cell: (host) => <Badge state={host.live ? "done" : "lost"}>{host.live ? "live" : "gone"}</Badge>,
    value: (host) => Number(host.live),
    width: "5em",
  },
  { key: "version", title: "Version", cell: (host) => host.version, value: (host) => host.version, width: "6em" },
  ...(["running", "waiting"] as const).map((key) => ({
    key,
    title: key === "running" ? "Running" : "Waiting",
    cell: (host: Host) => (host.live ? host[key] : ""),
    value: (host: Host) => host[key],
    isNumber: true,
    width: "6.5em",
  })),
  { key: "services", title: "Services", cell: (host) => <Services names={host.services} />, width: "31%" },
  {
    key: "problems",
    title: "Problems",
    cell: (host) => problemsOf(host).map((problem) => <div class="control-problem">{problem}</div>),
    value: (host) => -problemsOf(host).length,
  },
];

export function HostsSection({ hosts: { hosts, known, live, config_errors } }: { hosts: Hosts }): JSX.Element {
  const isLaterPage = useAddress().has("after");
  const summary = (
    <>
      {known ? `${describeNumber(live)} of ${describeNumber(known)} live` : "None yet. A daemon needs collector.url."}
      {config_errors > 0 && `, ${describeNumber(config_errors)} with a refused config`}{" "}
      {isLaterPage && <a href={href({ after: undefined })}>From the first</a>}{" "}
      {hosts.length === HOSTS_ON_A_PAGE && <a href={href({ after: hosts[hosts.length - 1].name })}>Next thousand</a>}
    </>
  );

  return (
    <Section title="Hosts" summary={summary}>
      {hosts.length > 0 && <Table label="Hosts" columns={COLUMNS} rows={hosts} sortKey="hosts-sort" />}
    </Section>
  );
}
