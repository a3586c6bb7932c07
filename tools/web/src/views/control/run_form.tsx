// SPDX-License-Identifier: GPL-2.0
// The form that starts a run. A link can fill it in, and only its button sends it.

import type { JSX, TargetedEvent } from "preact";

import { Choice } from "../../parts/choice";
import { go, useAddress } from "../../shell/address";
import { type Host, RUNS_PATH } from "./answers";
import { useOrder } from "./order";
import { Section } from "./parts";

const DEFAULT_HOSTS = "10";
const DEFAULT_DURATION = "10s";
const PROFILERS: [string, string][] = [
  ["cpu", "CPU time"],
  ["wall", "Wall time: CPU and waits"],
  ["offcpu", "Waits"],
  ["wakeup", "Who wakes whom"],
  ["lock", "Waits for locks"],
  ["faults", "Page faults"],
  ["requests", "Requests"],
  ["calls", "Calls of --function"],
  ["latency", "Latency of --function"],
  ["gpu", "GPU launches"],
  ["heap", "Heap"],
];

function wishOf(query: URLSearchParams, isFleet: boolean): object {
  const typed = (key: string): string => query.get(key)?.trim() ?? "";
  const words = (key: string, separator: RegExp): string[] => typed(key).split(separator).filter(Boolean);
  const flag = (name: string, value: string): string[] => (value ? [name, value] : []);

  return {
    hosts: isFleet ? Number(typed("hosts") || DEFAULT_HOSTS) : 1,
    service: typed("service"),
    duration: typed("duration").replace(/\s+/g, "") || DEFAULT_DURATION,
    flags: [
      ...flag("--profiler", typed("measure")),
      ...flag("-p", words("pids", /[\s,]+/).join(",")),
      ...flag("-F", typed("hz")),
      ...(typed("times") ? ["--timeline"] : []),
      ...words("flags", /\s+/),
    ],
  };
}

function Field({
  title,
  name,
  ...rest
}: { title: string; name: string } & JSX.IntrinsicElements["input"]): JSX.Element {
  const value = useAddress().get(name) ?? "";
  const type = ({ currentTarget }: TargetedEvent<HTMLInputElement>): void =>
    go({ [name]: currentTarget.value }, { replace: true });

  return (
    <label>
      {title}
      <input value={value} onInput={type} autocomplete="off" spellcheck={false} {...rest} />
    </label>
  );
}

export interface RunFormProps {
  hosts: Host[];
  isFleet: boolean;
  onStart: (id: string) => void;
}

export function RunForm({ hosts, isFleet, onStart }: RunFormProps): JSX.Element {
  const query = useAddress();
  const { isPending, refusal, place } = useOrder();
  const services = new Set(hosts.flatMap((host) => (host.live ? host.services : [])));

  const submit = (event: Event): void => {
    event.preventDefault();
    if (!isPending) void place("POST", RUNS_PATH, wishOf(query, isFleet)).then((run) => run && onStart(run.id));
  };
  const keepTimes = ({ currentTarget }: TargetedEvent<HTMLInputElement>): void =>
    go({ times: currentTarget.checked ? "1" : undefined }, { replace: true });

  return (
    <Section title="Start a run">
      <form class="control-form" onSubmit={submit}>
        <Field title="Service" name="service" placeholder="All processes" list="control-services" />
        <datalist id="control-services">
          {[...services].sort().map((service) => (
            <option value={service} />
          ))}
        </datalist>
        {isFleet ? (
          <Field title="Hosts, at most" name="hosts" placeholder={DEFAULT_HOSTS} type="number" min={1} max={1000} />
        ) : (
          <Field title="Or process ids" name="pids" placeholder="1234, 5678" />
        )}
        <label>
          Measure
          <Choice label="Measure" name="measure" options={PROFILERS} />
        </label>
        <div class="control-pair">
          <Field title="Duration" name="duration" placeholder={DEFAULT_DURATION} />
          <Field title="Rate in Hz" name="hz" placeholder="99" inputMode="numeric" />
        </div>
        <Field title="More flags of kstrobe run" name="flags" placeholder="--budget 2%" />
        <label class="control-check">
          <input type="checkbox" checked={query.has("times")} onChange={keepTimes} />
          Keep each sample's time
        </label>
        <button class="primary" aria-disabled={isPending}>
          {isPending ? "Starting…" : "Start"}
        </button>
      </form>
      {refusal}
    </Section>
  );
}
