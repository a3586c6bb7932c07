// SPDX-License-Identifier: GPL-2.0
// How much was sampled, and how much is missing from it.

import type { JSX } from "preact";

import { describeAmount, describeCount, describePercent } from "../../amount";
import { lostSamples, type Summary, wholeWeight } from "../../shell/answers";
import { narrowed, viewHref } from "../../shell/scope";
import { describeMoment } from "../../time";

/** Below this share of whole stacks, callers' totals mislead. */
const ENOUGH_WHOLE = 0.9;

interface FigureProps {
  title: string;
  value: string;
  note: JSX.Element | string;
  isWarning?: boolean;
}

function Figure({ title, value, note, isWarning }: FigureProps): JSX.Element {
  return (
    <section class="card figure" aria-label={title}>
      <h2>{title}</h2>
      <strong class={isWarning ? "warning" : ""}>{value}</strong>
      <span class="quiet">{note}</span>
    </section>
  );
}

function describeRate({ weight, duration_ns, unit, profiler }: Summary): string {
  if (!duration_ns) return "";
  if (unit !== "nanoseconds") return `${describeAmount(Math.round((weight * 1e9) / duration_ns), unit)} a second`;
  return `${(weight / duration_ns).toFixed(2)} ${profiler === "cpu" ? "CPUs" : "at a time"}, on average`;
}

/** Some causes leave no count. */
function describeLosses({ lost }: Summary): string {
  return Object.entries(lost)
    .map(([cause, { samples }]) => `${cause} ${samples.toLocaleString("en")}`)
    .join(", ");
}

export function Figures({ summary }: { summary: Summary }): JSX.Element {
  const { samples, weight, unit, throttled, incomplete, truncated } = summary;
  const losses = describeLosses(summary);
  const broken = (
    <a href={viewHref("flame", { where: narrowed("kind == marker") })}>
      {describePercent(incomplete.weight, weight)} incomplete, {describePercent(truncated.weight, weight)} truncated
    </a>
  );

  return (
    <div class="figures">
      <Figure title="Weight" value={describeAmount(weight, unit)} note={describeRate(summary)} />
      <Figure
        title="Samples"
        value={samples.toLocaleString("en")}
        note={throttled ? `${describeCount(throttled, "sample")} at a throttled rate` : "None at a throttled rate"}
      />
      {summary.duration_ns > 0 && (
        <Figure
          title="Duration"
          value={describeAmount(summary.duration_ns, "nanoseconds")}
          note={`From ${describeMoment(Math.floor(summary.start_unix_ns / 1e9))}`}
        />
      )}
      <Figure
        title="Lost samples"
        value={lostSamples(summary).toLocaleString("en")}
        note={losses || "Nothing was lost"}
        isWarning={losses !== ""}
      />
      <Figure
        title="Whole stacks"
        value={describePercent(wholeWeight(summary), weight)}
        note={wholeWeight(summary) < weight ? broken : "Every stack reaches its root"}
        isWarning={wholeWeight(summary) < ENOUGH_WHOLE * weight}
      />
    </div>
  );
}
