// SPDX-License-Identifier: GPL-2.0
// What is hot. Its key in the URL is `by`: the label that the chart is split by.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { Legend } from "../../graph/panel";
import { Choice } from "../../parts/choice";
import { Loaded, NoSamples } from "../../parts/loaded";
import { layerColour, type Split, TimeChart } from "../../parts/time_chart";
import { useAddress } from "../../shell/address";
import type { About, Survey, Tally } from "../../shell/answers";
import { quote, quoteKey, useScope, useSurvey, valueOf } from "../../shell/scope";
import { Figures } from "./figures";
import { Histogram, RANGE_KEY } from "./histogram";
import { type Entry, Ranking } from "./ranking";

const LAYERS = 6;
const MAX_TELLING_VALUES = 50;
/** Every recording has these, so any other label with several values says more about it. */
const PLAIN_KEYS = /^(host|kernel|arch|pid|tid|thread|executable|cgroup|slice|unit|service|cpu|run|started_by)$/;

function tallyOf(survey: Survey, key: string): Tally | undefined {
  return survey.labels.find((label) => label.key === key);
}

function firstKey(survey: Survey): string {
  const varied = survey.labels.filter(({ distinct, total }) => distinct > 1 && total > valueOf(survey) / 2);
  const telling = varied.find(({ key, distinct }) => !PLAIN_KEYS.test(key) && distinct <= MAX_TELLING_VALUES);
  const plain = varied.find(({ key }) => key === "host") ?? survey.labels.find(({ key }) => key === "thread");

  return (telling ?? plain ?? survey.labels.at(0))?.key ?? "";
}

function pathEntry(key: string, path: string): Entry {
  const [, folder, name] = /^(.*\/)?(.*)$/s.exec(path) ?? [];

  return { name, detail: folder, condition: `${key} == ${quote(path)}` };
}

function processEntry(survey: Survey, lines: string): Entry {
  const [pid, host, ...path] = lines.split("\n");
  const hasHosts = (tallyOf(survey, "host")?.distinct ?? 0) > 1;
  const executable = path.join("\n");
  const hasRunOthers = survey.processes.values.some(
    ([other]) => other !== lines && other.startsWith(`${pid}\n${host}\n`),
  );
  const tests = [
    `pid == ${pid}`,
    hasHosts && `host == ${quote(host)}`,
    hasRunOthers && `executable == ${quote(executable)}`,
  ];

  return {
    name: pathEntry("", executable).name || pid,
    detail: hasHosts ? `${pid} on ${host}` : pid,
    condition: tests.filter(Boolean).join(" and "),
  };
}

function legendOf(split: Split, hasOthers: boolean): [string, string][] {
  return [...split.values, ...(hasOthers ? ["Others"] : [])].map((title, layer) => [
    `var(${layerColour(layer, split)})`,
    title,
  ]);
}

function Overview({ about, survey, isStale }: { about: About; survey: Survey; isStale: boolean }): JSX.Element {
  const scope = useScope();
  const first = firstKey(survey);
  const key = useAddress().get("by") ?? first;
  const tally = tallyOf(survey, key);
  const buckets = tallyOf(survey, RANGE_KEY);
  const layers = tally?.values.slice(0, LAYERS) ?? [];
  const split = useMemo(() => tally && { key, values: layers.map(([value]) => value) }, [tally]);
  const keys = [first, ...survey.labels.map((label) => label.key).filter((other) => other !== first)];
  const plain =
    (name: string) =>
    (value: string): Entry => ({ name: value, condition: `${name} == ${quote(value)}` });

  return (
    <div class="overview">
      <Figures summary={survey} />
      {buckets && <Histogram survey={survey} tally={buckets} />}
      <section class="card over-time" aria-label="Over time">
        <div class="row">
          <h2>{split ? `Over time, by ${key}` : "Over time"}</h2>
          {split && (
            <Legend entries={legendOf(split, layers.reduce((sum, layer) => sum + layer[1], 0) < valueOf(survey))} />
          )}
        </div>
        {!isStale && <TimeChart about={about} scope={scope} survey={survey} split={split} />}
      </section>
      <Ranking title="Services" survey={survey} tally={tallyOf(survey, "service")} entryOf={plain("service")} />
      <Ranking
        title="Processes"
        survey={survey}
        tally={survey.processes}
        entryOf={(lines) => processEntry(survey, lines)}
      />
      <Ranking title="Shares by" survey={survey} tally={tally} entryOf={plain(quoteKey(key))}>
        {first && <Choice label="Label" name="by" options={keys.map((one) => [one, one])} />}
      </Ranking>
      <Ranking
        title="Programs"
        survey={survey}
        tally={tallyOf(survey, "executable")}
        entryOf={(path) => pathEntry("executable", path)}
      />
      <Ranking
        title="Libraries and binaries, by self"
        survey={survey}
        tally={survey.leaf_binaries}
        entryOf={(path) => pathEntry("leaf.binary", path)}
      />
      <Ranking
        title="Functions, by self"
        survey={survey}
        tally={survey.leaf_functions}
        entryOf={plain("leaf.function")}
      />
    </div>
  );
}

export function OverviewView({ about }: { about: About }): JSX.Element {
  const answer = useSurvey();

  return (
    <Loaded answer={answer}>
      {(survey) =>
        survey.samples ? <Overview about={about} survey={survey} isStale={answer.loading} /> : <NoSamples />
      }
    </Loaded>
  );
}
