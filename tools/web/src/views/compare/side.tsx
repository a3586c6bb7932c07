// SPDX-License-Identifier: GPL-2.0
// The controls for one side: a file, a condition and a range. Their keys in the URL begin with the side's name.

import type { JSX } from "preact";

import { describeAmount, describeCount } from "../../amount";
import { Choice } from "../../parts/choice";
import { TimeChart } from "../../parts/time_chart";
import { QueryInput } from "../../query/input";
import { useAddress } from "../../shell/address";
import type { About, Summary, Survey } from "../../shell/answers";
import { type ApiError, useJson } from "../../shell/api";
import { scopeOf } from "../../shell/scope";
import { fileOption, RangeChip } from "../../shell/scope_bar";
import { describeMoment } from "../../time";

export type SideName = "before" | "after";

/** Of several files, the first two are compared unless others are chosen. */
export function fileOf(query: URLSearchParams, about: About, side: SideName): string | undefined {
  return about.files.length > 1 ? (query.get(`${side}-file`) ?? (side === "before" ? "1" : "2")) : undefined;
}

export interface SideProps {
  about: About;
  side: SideName;
  /** What was compared. */
  summary?: Summary;
  /** What its values are multiplied by. */
  factor?: number;
  error?: ApiError;
}

function describeSide({ samples, weight, unit, start_unix_ns: start }: Summary, factor = 1): string {
  const since = start ? `, from ${describeMoment(Math.floor(start / 1e9))}` : "";
  const scaled = Math.abs(factor - 1) < 0.005 ? "" : `, scaled by ${factor.toPrecision(3)}`;

  return `${describeCount(samples, "sample")} weighing ${describeAmount(weight, unit)}${since}${scaled}`;
}

export function Side({ about, side, summary, factor, error }: SideProps): JSX.Element {
  const query = useAddress();
  const title = side === "before" ? "Before" : "After";
  const scope = { ...scopeOf(query), file: fileOf(query, about, side) };
  const survey = useJson<Survey>("/v1/query", { ...scope, format: "survey" });
  const files = about.files.map(fileOption);
  const hasChart = survey.value && !survey.error && survey.value.start_unix_ns > 0;

  return (
    <section class="card side" aria-label={title}>
      <div class="toolbar">
        <h2>{title}</h2>
        {scope.file && (
          <Choice
            label={`File ${side}`}
            name={`${side}-file`}
            options={side === "before" ? files : [...files.splice(1, 1), ...files]}
          />
        )}
        <QueryInput
          name={side}
          label={`Condition ${side}`}
          placeholder="Condition, such as host == canary"
          error={error}
        />
        <RangeChip prefix={`${side}-`} />
      </div>
      {hasChart && (
        <div class="side-chart">
          {survey.value && !survey.loading && (
            <TimeChart about={about} scope={scope} survey={survey.value} prefix={`${side}-`} isMarked />
          )}
        </div>
      )}
      <p class="clipped compared">{summary && describeSide(summary, factor)}</p>
    </section>
  );
}
