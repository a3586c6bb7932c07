// SPDX-License-Identifier: GPL-2.0
// The flame graph of what is selected. Its key in the URL is `state`.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeAmount } from "../../amount";
import { ROOT } from "../../graph/call_tree";
import { FlamePanel } from "../../graph/panel";
import { Switch } from "../../parts/choice";
import { Empty } from "../../parts/loaded";
import { href, useAddress } from "../../shell/address";
import { describeTime } from "./axis";
import { type Events, Kind, STATES } from "./events";
import { NO_SELECTION, type Selection, weigh } from "./selection";
import { describeLength } from "./tooltip";

export interface StacksProps {
  events: Events;
  selection: Selection;
  test: (event: number) => boolean;
}

/** The kinds that each series with stacks has, as bits. */
function kindsBySeries({ head, columns, count }: Events): number[] {
  const kinds = head.series.map(() => 0);

  for (let event = 0; event < count; event++) {
    if (columns.kind[event] <= Kind.wait) kinds[columns.series[event]] |= 1 << columns.kind[event];
  }
  return kinds;
}

/** The profile that the page is set to, unless that has no stacks here. -1 if none has. */
function chooseSeries({ head }: Events, kinds: number[], query: URLSearchParams): number {
  const isAsked = (key: "event" | "profiler", index: number): boolean =>
    [undefined, head.series[index][key].toLowerCase()].includes(query.get(key)?.toLowerCase());
  const asked = kinds.findIndex((own, index) => own && isAsked("event", index) && isAsked("profiler", index));

  return asked < 0 ? kinds.findIndex(Boolean) : asked;
}

function describeSelection(events: Events, { range, request, track }: Selection, isFiltered: boolean): string {
  if (request !== undefined) {
    const name = [events.nameOf(request), events.label(request, "request.id")].join(" ").trim();

    return `${name}, ${describeLength(events.columns.weight[request])}`;
  }
  if (!range) return track?.title ?? (isFiltered ? "The shown tracks" : "The whole timeline");

  const length = range[1] - range[0];
  return `${describeLength(length)} from ${describeTime(range[0], Math.min(length / 10, 1e6))}${track ? ` on ${track.title}` : ""}`;
}

export function Stacks({ events, selection, test }: StacksProps): JSX.Element {
  const query = useAddress();
  const kinds = useMemo(() => kindsBySeries(events), [events]);
  const series = chooseSeries(events, kinds, query);
  const states = STATES.filter((_, kind) => kinds[series] & (1 << kind));
  const state = states.length > 1 ? states.find((name) => name === query.get("state")) : undefined;
  const { tree, byKind } = useMemo(
    () => weigh(events, selection, series, test, state && Kind[state]),
    [events, selection, series, test, state],
  );
  if (series < 0)
    return (
      <Empty title="This timeline has no stacks">
        <code>--profiler wall</code> takes them.
      </Empty>
    );

  const { event, unit } = events.head.series[series];
  const all = `${event} ${describeAmount(
    byKind.reduce((sum, weight) => sum + weight),
    unit,
  )}`;
  const parts = states.map((name) => [name, `${name} ${describeAmount(byKind[Kind[name]], unit)}`] as const);

  return (
    <div class="timeline-stacks">
      <div class="toolbar">
        <strong class="clipped">{describeSelection(events, selection, query.has("tracks"))}</strong>
        {(selection.range ?? selection.track) && <a href={href(NO_SELECTION)}>Clear</a>}
        <span class="spread" />
        <Switch label="State" name="state" options={[["all", all], ...(states.length > 1 ? parts : [])]} />
      </div>
      {tree.columns.total[ROOT] ? (
        <FlamePanel tree={tree} unit={unit} />
      ) : (
        <Empty title="No sample was taken in this">Select more, or record with a higher -F.</Empty>
      )}
    </div>
  );
}
