// SPDX-License-Identifier: GPL-2.0
// What the view's tables share.

import type { ComponentChildren, JSX } from "preact";

import { type Run, type State, STATES } from "./answers";
import { describeNumber } from "./words";

export interface SectionProps {
  title: string;
  summary?: ComponentChildren;
  children?: ComponentChildren;
}

export function Section({ title, summary, children }: SectionProps): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <div class="control-heading">
        <h2>{title}</h2>
        <span class="quiet">{summary}</span>
      </div>
      {children}
    </section>
  );
}

export function Badge({ state, children }: { state: State; children?: ComponentChildren }): JSX.Element {
  return <span class={`control-badge is-${state}`}>{children ?? state}</span>;
}

/** How many of a run's hosts are in each state. */
export function Badges({ run }: { run: Run }): JSX.Element {
  const present = STATES.filter((state) => run.states[state]);
  const isAlone = present.length === 1 && run.states[present[0]] === 1;

  return (
    <span class="control-badges">
      {present.map((state) => (
        <Badge state={state}>{isAlone ? state : `${describeNumber(run.states[state])} ${state}`}</Badge>
      ))}
    </span>
  );
}
