// SPDX-License-Identifier: GPL-2.0
// Hosts, targets, the queue and runs on request, of a fleet or of this host. It keeps itself up to date.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { Loaded } from "../../parts/loaded";
import { go, useAddress } from "../../shell/address";
import type { About } from "../../shell/answers";
import { useJson } from "../../shell/api";
import { type Hosts, type Queue, type Run, RUNS_PATH, type Target } from "./answers";
import { HostsSection } from "./hosts";
import { QueueSection } from "./queue";
import { RunForm } from "./run_form";
import { RunPanel } from "./run_panel";
import { RunsSection } from "./runs";
import { TargetsSection } from "./targets";

const OFTEN = { everyMs: 1000 };
/** For answers that go through all of a fleet's hosts. */
const SELDOM = { everyMs: 5000 };

function Sections({ hosts, isFleet }: { hosts: Hosts; isFleet: boolean }): JSX.Element {
  const targets = useJson<{ targets: Target[] }>("/v1/fleet/targets", {}, isFleet ? SELDOM : OFTEN);
  const queue = useJson<Queue>("/v1/fleet/queue", {}, OFTEN);
  const runs = useJson<{ runs: Run[] }>(RUNS_PATH, {}, OFTEN);

  return (
    <>
      <HostsSection hosts={hosts} />
      <Loaded answer={targets}>{(value) => <TargetsSection targets={value.targets} isFleet={isFleet} />}</Loaded>
      <Loaded answer={queue}>{(value) => <QueueSection queue={value} isFleet={isFleet} />}</Loaded>
      <Loaded answer={runs}>{(value) => <RunsSection runs={value.runs} isFleet={isFleet} />}</Loaded>
    </>
  );
}

export function ControlView({ about }: { about: About }): JSX.Element {
  const isFleet = about.kind === "fleet";
  const query = useAddress();
  const watched = query.get("watch");
  const hosts = useJson<Hosts>("/v1/fleet/hosts", { after: query.get("after") ?? undefined }, isFleet ? SELDOM : OFTEN);
  const [started, setStarted] = useState<string>();

  const watch = (id: string): void => {
    setStarted(id);
    go({ watch: id });
  };

  return (
    <div class="control">
      <aside>
        <RunForm hosts={hosts.value?.hosts ?? []} isFleet={isFleet} onStart={watch} />
      </aside>
      <div class="control-sections">
        {watched && <RunPanel key={watched} id={watched} opensResult={watched === started} />}
        <Loaded answer={hosts}>{(value) => <Sections hosts={value} isFleet={isFleet} />}</Loaded>
      </div>
    </div>
  );
}
