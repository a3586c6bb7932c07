// SPDX-License-Identifier: GPL-2.0
// The controls that choose the samples.

import type { JSX, TargetedEvent } from "preact";

import { Choice } from "../parts/choice";
import { Menu } from "../parts/menu";
import { QueryInput } from "../query/input";
import { describeRange } from "../time";
import { type Changes, go, href, useAddress } from "./address";
import type { About, Series, Survey } from "./answers";
import { refresh } from "./api";
import { useSurvey } from "./scope";
import { TimeMenu } from "./time_menu";

function titleOf({ profiler, event }: Pick<Series, "profiler" | "event">): string {
  return profiler === event || !profiler ? event : `${profiler}: ${event}`;
}

function SeriesChoice({ survey }: { survey: Survey }): JSX.Element {
  const choose = ({ currentTarget }: TargetedEvent<HTMLSelectElement>): void => {
    const { profiler, event } = survey.series[currentTarget.selectedIndex];

    go({ profiler, event });
  };

  return (
    <select aria-label="Profile" title="Profile" value={titleOf(survey)} onChange={choose}>
      {survey.series.map((series) => (
        <option value={titleOf(series)}>{titleOf(series)}</option>
      ))}
    </select>
  );
}

/** They apply in the order in which they were switched on. */
function SchemaMenu({ names }: { names: string[] }): JSX.Element {
  const chosen = useAddress().getAll("schema");
  const toggle = (name: string): void =>
    go({ schema: chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name] });

  return (
    <Menu title={chosen.length ? `Schemas: ${chosen.length}` : "Schemas"} isAtRight>
      {[...new Set([...names, ...chosen])].map((name) => (
        <label class="item clipped">
          <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name)} /> {name}
        </label>
      ))}
    </Menu>
  );
}

export function Chip({ title, clear }: { title: string; clear: Changes }): JSX.Element {
  return (
    <a class="chip" href={href(clear)} aria-label={`Clear ${title}`}>
      {title} ✕
    </a>
  );
}

/** The range that was picked on a chart, whose keys begin with `prefix`. */
export function RangeChip({ prefix = "" }: { prefix?: string }): JSX.Element | null {
  const query = useAddress();
  const keys = [`${prefix}from`, `${prefix}to`];
  const [from, to] = keys.map((key) => Number(query.get(key)));

  return from && to ? <Chip title={describeRange(from, to)} clear={{ [keys[0]]: "", [keys[1]]: "" }} /> : null;
}

export function ScopeBar({ about }: { about: About }): JSX.Element {
  const query = useAddress();
  const { value: survey, error } = useSurvey();
  const [run, event] = [query.get("run"), query.get("event") ?? query.get("profiler")];

  return (
    <div class="toolbar scope">
      {about.kind !== "files" && <TimeMenu />}
      {about.files.length > 1 && query.get("view") !== "compare" && (
        <Choice label="File" name="file" options={[["", "All files"], ...about.files.map(fileOption)]} />
      )}
      {survey && survey.series.length > 0 && <SeriesChoice survey={survey} />}
      {error && event && <Chip title={event} clear={{ event: "", profiler: "" }} />}
      <Choice
        label="Measure"
        name="value"
        options={[
          ["weight", "Weight"],
          ["samples", "Samples"],
        ]}
      />
      <QueryInput name="where" label="Filter" shortcut="f" error={error} />
      <RangeChip />
      {run && <Chip title={`Run ${run}`} clear={{ run: "" }} />}
      <SchemaMenu names={about.schemas} />
      <button onClick={refresh} data-key="r">
        Refresh
      </button>
    </div>
  );
}

export function fileOption(name: string, index: number): [string, string] {
  return [String(index + 1), name];
}
