// SPDX-License-Identifier: GPL-2.0
// How far the samples in scope can be trusted, below every view.

import type { JSX } from "preact";

import { describeAmount, describeCount, describePercent } from "../amount";
import { Menu } from "../parts/menu";
import { lostSamples, type Summary, wholeWeight } from "./answers";
import { useSurvey } from "./scope";

function Figures({ summary }: { summary: Summary }): JSX.Element {
  const { samples, weight, unit, unfiltered, notices } = summary;
  const causes = Object.keys(summary.lost);

  return (
    <>
      <span>
        {describeCount(samples, "sample")} weighing {describeAmount(weight, unit)}
        {summary.duration_ns > 0 && ` over ${describeAmount(summary.duration_ns, "nanoseconds")}`}
      </span>
      {unfiltered && <span>{describePercent(weight, unfiltered.weight)} matched</span>}
      <span class={causes.length ? "warning" : ""}>
        {causes.length ? `${lostSamples(summary).toLocaleString("en")} lost (${causes.join(", ")})` : "None lost"}
      </span>
      {weight > 0 && <span>{describePercent(wholeWeight(summary), weight)} in whole stacks</span>}
      <span class="spread" />
      {notices.length > 0 && (
        <Menu title={describeCount(notices.length, "notice")} isAtRight>
          {notices.map((notice) => (
            <p>{notice}</p>
          ))}
        </Menu>
      )}
    </>
  );
}

export function StatusLine(): JSX.Element {
  const { value, error, loading } = useSurvey();

  return <footer aria-busy={loading}>{value && !error && <Figures summary={value} />}</footer>;
}
