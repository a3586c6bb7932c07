// SPDX-License-Identifier: GPL-2.0
// What an event is, beside the pointer.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { describeAmount } from "../../amount";
import { ROOT } from "../../graph/call_tree";
import { describeTime } from "./axis";
import { type Events, Kind, NONE, threadTitle } from "./events";
import type { Hit } from "./hit";

const GAP = 14;
const MAX_FRAMES = 8;
const MAX_LABELS = 12;
/** Other lines say these. */
const TOLD_KEYS = ["state", "span", "waker_thread", "waker_pid", "waker_tid", "request.latency"];

export function describeLength(ns: number): string {
  return describeAmount(Math.round(ns), "nanoseconds");
}

function titleOf(events: Events, { event, call, range }: Hit): string {
  const { kind, weight } = events.columns;
  const series = events.seriesOf(event);
  const length = describeLength(range[1] - range[0]);

  if (call !== undefined) return `${events.tree.title(call)}, ${length}`;
  switch (kind[event]) {
    case Kind.running:
      return `CPU sample, weighing ${describeAmount(weight[event], series.unit)}`;
    case Kind.runnable:
      return `Runnable for ${length}`;
    case Kind.blocked:
      return `Blocked for ${length}`;
    case Kind.request:
    case Kind.span:
      return `${events.nameOf(event)}, ${length}`;
    default:
      return `${series.event}: ${describeAmount(weight[event], series.unit)}${range[1] > range[0] ? ` in ${length}` : ""}`;
  }
}

function factsOf(events: Events, { event, range }: Hit): [string, string | number][] {
  const { set, set_waker, kind } = events.columns;
  const { threads } = events.head;
  const waker = set_waker[set[event]];
  const wakerTitle = waker === NONE ? events.label(event, "waker_thread") : threadTitle(threads[waker]);
  const latency = kind[event] !== Kind.request && events.label(event, "request.latency");
  const facts: [string, string | number | false | undefined][] = [
    ["thread", threadTitle(threads[events.threadOf(event)])],
    ["from", describeTime(range[0], 1000)],
    ["woken by", wakerTitle],
    ...events.labels(event).filter(([key]) => !TOLD_KEYS.includes(key)),
    ["request.latency", typeof latency === "number" && describeLength(latency)],
  ];

  return facts.filter((fact): fact is [string, string | number] => fact[1] !== undefined && fact[1] !== false);
}

/** The innermost first. All waits end in the scheduler, so frames of the kernel's give way to the program's. */
function framesOf({ tree, columns }: Events, { event, call = columns.call[event] }: Hit): string[] {
  const calls = [];

  for (let one = call; one !== ROOT; one = tree.parent[one]) calls.push(one);
  const own = calls.findIndex((one) => tree.columns.kinds[tree.columns.frame[one]] !== "kernel");
  const titles = calls.map((one) => tree.title(one));

  if (own > 3 && titles.length > MAX_FRAMES) titles.splice(1, own - 1, "…");
  return titles.length > MAX_FRAMES ? [...titles.slice(0, MAX_FRAMES), "…"] : titles;
}

export function Tooltip({ events, hit, x, y }: { events: Events; hit: Hit; x: number; y: number }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const frames = framesOf(events, hit);

  useLayoutEffect(() => {
    if (!box.current) return;

    const { offsetWidth, offsetHeight, style } = box.current;
    style.left = `${Math.max(0, x + GAP + offsetWidth < innerWidth ? x + GAP : x - GAP - offsetWidth)}px`;
    style.top = `${Math.max(0, y + GAP + offsetHeight < innerHeight ? y + GAP : y - GAP - offsetHeight)}px`;
  });

  return (
    <div class="flame-tooltip timeline-tooltip" role="status" ref={box}>
      <div class="flame-name">{titleOf(events, hit)}</div>
      <dl>
        {factsOf(events, hit)
          .slice(0, hit.call === undefined ? MAX_LABELS : 2)
          .map(([key, value]) => (
            <>
              <dt>{key}</dt>
              <dd>{value}</dd>
            </>
          ))}
      </dl>
      {frames.length > 0 && (
        <ol>
          {frames.map((title) => (
            <li class="clipped">{title}</li>
          ))}
        </ol>
      )}
    </div>
  );
}
