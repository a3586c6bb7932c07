// SPDX-License-Identifier: GPL-2.0
// The timeline. All its events come once, so only a change of scope asks the server again. Its keys in the URL are
// `window`, `tracks`, `open` and `fold`, and those of selection.ts, requests.tsx and stacks.tsx.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { Legend } from "../../graph/panel";
import { nameTest } from "../../graph/search";
import { Empty, Loaded } from "../../parts/loaded";
import { Menu } from "../../parts/menu";
import { go, href, useAddress } from "../../shell/address";
import type { About } from "../../shell/answers";
import { useColumns } from "../../shell/api";
import type { Block } from "../../shell/columns";
import { useScope } from "../../shell/scope";
import { Events, STATES, type TimelineHead } from "./events";
import { Layout } from "./layout";
import { Requests } from "./requests";
import { findRequest, type Selection, trackTest } from "./selection";
import { Stacks } from "./stacks";
import { Stage } from "./stage";
import { KEY_HELP, Steering } from "./steering";
import { Tracks } from "./tracks";

const FLAGS = "--timeline --profiler wall --profiler requests --csw task-clock";
/** More would leave no thread on the first screen. */
const MAX_UNFOLDED_CPUS = 8;

function NoTimeline({ about }: { about: About }): JSX.Element {
  const query = useAddress();
  const isNarrowed = ["where", "from", "to"].some((key) => query.has(key));

  return (
    <Empty title={isNarrowed ? "No sample with a time matches" : "No sample here has a time"}>
      <p>
        {(isNarrowed || about.kind !== "files") && "Widen the filter or the time, or take a timeline. "}Samples are
        summed unless one asks for their times:
      </p>
      <pre>{about.kind === "files" ? `kstrobe record ${FLAGS} -- COMMAND` : `kstrobe run ${FLAGS} -d 5s`}</pre>
      {about.kind !== "files" && !query.has("run") && <a href={href({ run: "request" })}>Look in on-demand runs</a>}
    </Empty>
  );
}

function Toolbar({
  events,
  steering,
  selection,
}: {
  events: Events;
  steering: Steering;
  selection: Selection;
}): JSX.Element {
  return (
    <div class="toolbar">
      <input
        type="search"
        aria-label="Filter tracks"
        placeholder="Filter tracks"
        value={useAddress().get("tracks") ?? ""}
        onInput={(event) => go({ tracks: event.currentTarget.value }, { replace: true })}
      />
      <Legend entries={STATES.map((state) => [`var(--timeline-${state})`, state])} />
      <span class="spread clipped quiet number">
        {events.count.toLocaleString("en")} events · Drag selects · Ctrl + wheel zooms
      </span>
      <button aria-label="Zoom in" onClick={() => steering.zoom(1)}>
        +
      </button>
      <button aria-label="Zoom out" onClick={() => steering.zoom(-1)}>
        −
      </button>
      <button disabled={!selection.range} onClick={() => steering.fit(selection)}>
        Zoom to selection
      </button>
      <button disabled={!useAddress().has("window")} onClick={() => steering.show(events.whole)}>
        Show all
      </button>
      <Menu title="Mouse and keys" isAtRight>
        <dl class="timeline-keys">
          {KEY_HELP.map(([keys, action]) => (
            <>
              <dt>{keys}</dt>
              <dd>{action}</dd>
            </>
          ))}
        </dl>
      </Menu>
    </div>
  );
}

function Timeline({ block }: { block: Block<TimelineHead> }): JSX.Element {
  const query = useAddress();
  const [filter, range, request, track] = ["tracks", "range", "request", "track"].map((key) => query.get(key));
  const [open, fold] = [query.getAll("open"), query.getAll("fold")];

  const events = useMemo(() => new Events(block), [block]);
  const tracks = useMemo(() => new Tracks(events), [events]);
  const steering = useMemo(() => new Steering(events), [events]);
  const shown = useMemo(() => {
    const test = nameTest(filter ?? "");

    return tracks.all.filter(({ title, group }) => test(title) || test(group));
  }, [tracks, filter]);
  const layout = useMemo(() => {
    const cpus = shown.filter(({ thread }) => thread === undefined);
    const foldedAtFirst = new Set(cpus.length > MAX_UNFOLDED_CPUS && !filter ? cpus.map(({ group }) => group) : []);

    return new Layout(shown, open, (group) => foldedAtFirst.has(group) !== fold.includes(group));
  }, [shown, JSON.stringify([open, fold])]);

  const selection = useMemo((): Selection => {
    const found = findRequest(events, request);

    if (found !== undefined) return { request: found, range: events.rangeOf(found) };
    return { range: events.parseRange(range), track: shown.find(({ key }) => key === track) };
  }, [shown, range, request, track]);
  const isShown = useMemo(() => trackTest(events, tracks, shown), [shown]);
  const isSelected = useMemo(
    () => (selection.track ? trackTest(events, tracks, [selection.track]) : isShown),
    [isShown, selection.track],
  );

  return (
    <div class="timeline">
      <Toolbar events={events} steering={steering} selection={selection} />
      <Stage events={events} layout={layout} selection={selection} steering={steering} />
      <div class="timeline-details">
        <Requests events={events} test={isShown} selected={selection.request} steering={steering} />
        <Stacks events={events} selection={selection} test={isSelected} />
      </div>
    </div>
  );
}

export function TimelineView({ about }: { about: About }): JSX.Element {
  // All profiles are drawn together. The one that the page is set to makes the flame graph.
  const answer = useColumns<TimelineHead>("/v1/query", { ...useScope(), event: [], profiler: [], format: "timeline" });

  if (answer.error?.status === 404) return <NoTimeline about={about} />;
  return (
    <Loaded answer={answer}>
      {([block]) => (block.columns.begin.length ? <Timeline block={block} /> : <NoTimeline about={about} />)}
    </Loaded>
  );
}
