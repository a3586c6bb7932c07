// SPDX-License-Identifier: GPL-2.0
// Samples over time. Dragging picks whole bars.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import uPlot from "uplot";

import { describeAmount, describeRoundTime } from "../amount";
import { address, type Changes, go } from "../shell/address";
import { type About, hasTimes, type Summary, type Survey } from "../shell/answers";
import { useJson } from "../shell/api";
import { quote, quoteKey, unitOf } from "../shell/scope";
import { describeMoment, describeRange } from "../time";
import { Loaded } from "./loaded";
import { Plot, type PlotProps, themed, themedAxis } from "./plot";
import { type Bars, bucketWidth, makeBars } from "./time_buckets";

/** The finest that recorders and collectors keep. */
const LEAST_STORED_MS = 10_000;

export interface Split {
  key: string;
  /** Each has a layer, and all others share one. */
  values: string[];
}

interface Report extends Summary {
  rows: Record<string, string | number | null>[];
}

export interface TimeChartProps {
  about: About;
  scope: Changes;
  /** Of that scope. */
  survey: Survey;
  split?: Split;
  /** What the keys `from` and `to` begin with, where a picked range is put. */
  prefix?: string;
  /** The picked range is marked. Without it, the scope is taken to have narrowed to the range. */
  isMarked?: boolean;
}

export function layerColour(layer: number, split?: Split): string {
  return !split ? "--series-alone" : layer < split.values.length ? `--series-${layer + 1}` : "--series-other";
}

function pickedRange(prefix: string): [number, number] | undefined {
  const [from, to] = ["from", "to"].map((key) => Math.round(1000 * Number(address().get(prefix + key))));

  return from && to > from ? [from, to] : undefined;
}

/** A range within "the last hour" would lose its samples as time passes, so the hour is fixed. */
function pick(about: About, prefix: string, [from, to]: number[], [start, end]: number[]): void {
  const isFixed = about.kind === "files" || address().get("since")?.startsWith("@");

  go({
    [`${prefix}from`]: String(from / 1000),
    [`${prefix}to`]: String(to / 1000),
    ...(isFixed ? {} : { since: `@${Math.floor(start / 1000)}`, until: `@${Math.ceil(end / 1000)}` }),
  });
}

function shortAmount(value: number, unit: string): string {
  if (unit !== "nanoseconds") return value.toLocaleString("en", { notation: "compact" });
  return value ? describeRoundTime(value) : "0";
}

interface Handlers {
  onPoint: (bar: number | undefined) => void;
  onPick: (range: number[]) => void;
}

function chartOf(
  bars: Bars,
  unit: string,
  split: Split | undefined,
  handlers: Handlers,
  marked?: number[],
): PlotProps["chart"] {
  const { start, width, layers } = bars;
  const count = layers[0].length;
  const barAt = (plot: uPlot, left: number): number =>
    Math.max(Math.min(Math.floor((plot.posToVal(left, "x") * 1000 - start) / width), count - 1), 0);
  const tops = layers.map((_, top) =>
    layers[0].map((_, bar) => layers.slice(0, top + 1).reduce((sum, layer) => sum + layer[bar], 0)),
  );
  const series = layers.map((_, layer) => ({
    fill: themed(layerColour(layer, split)),
    width: 0,
    points: { show: false },
    paths: uPlot.paths.bars?.({ size: [1, Infinity], gap: 1 }),
  }));
  const mark = (plot: uPlot): void => {
    const [left, right] = (marked ?? []).map((time) => plot.valToPos(time / 1000, "x"));

    if (marked) plot.setSelect({ left, width: right - left, top: 0, height: plot.over.clientHeight }, false);
  };

  return {
    // The tallest is drawn first, and the others over it.
    data: [layers[0].map((_, bar) => (start + (bar + 0.5) * width) / 1000), ...tops.reverse()],
    options: {
      series: [{}, ...series.reverse()],
      legend: { show: false },
      padding: [8, 12, 0, 0],
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 3 } },
      scales: {
        x: { range: [start / 1000, (start + count * width) / 1000] },
        y: { range: (_, __, most) => [0, most * 1.05 || 1] },
      },
      axes: [
        themedAxis({
          size: 24,
          space: 120,
          values: (_, ticks) => ticks.map((tick) => describeMoment(tick, ticks.at(-1))),
        }),
        themedAxis({ size: 62, space: 24, values: (_, ticks) => ticks.map((tick) => shortAmount(tick, unit)) }),
      ],
      hooks: {
        draw: [mark],
        setCursor: [({ cursor }) => handlers.onPoint(cursor.idx ?? undefined)],
        setSelect: [
          (plot) => {
            const { left, width: dragged } = plot.select;
            const edges = [barAt(plot, left), barAt(plot, left + dragged) + 1];

            if (dragged) handlers.onPick(edges.map((edge) => start + edge * width));
          },
        ],
      },
    },
  };
}

function describeBar({ start, width, layers }: Bars, bar: number | undefined, unit: string): string {
  if (bar === undefined || bar >= layers[0].length) {
    return `Each bar is ${describeRoundTime(width * 1e6)}. Drag to pick a range.`;
  }

  const sum = layers.reduce((total, layer) => total + layer[bar], 0);
  return `${describeRange((start + bar * width) / 1000, (start + (bar + 1) * width) / 1000)}: ${describeAmount(sum, unit)}`;
}

function timeKey(bucket: number): string {
  return `time(${bucket}ms)`;
}

function barsOf(
  all: Report,
  parts: Report | undefined,
  props: TimeChartProps,
  range: [number, number],
  bucket: number,
): Bars {
  const { split, survey } = props;
  const others = split?.values.length ?? 0;
  const pointOf = (
    row: Report["rows"][number],
    layer: number,
    sign = 1,
  ): { time: number; layer: number; value: number } => ({
    time: Date.parse(String(row[timeKey(bucket)])),
    layer,
    value: sign * Number(row.self),
  });
  const points = all.rows.map((row) => pointOf(row, others));

  for (const row of parts?.rows ?? []) {
    const layer = split?.values.indexOf(String(row[split.key] ?? row[`label.${split.key}`])) ?? -1;

    if (layer >= 0) points.push(pointOf(row, layer), pointOf(row, others, -1));
  }
  return makeBars(
    points.filter(({ time }) => time),
    range,
    bucket,
    hasTimes(survey),
  );
}

function Chart({ bars, props, range }: { bars: Bars; props: TimeChartProps; range: number[] }): JSX.Element {
  const whole = [range[0], Math.max(range[1], bars.lastTime)];
  const { about, survey, split, prefix = "", isMarked } = props;
  const [pointed, setPointed] = useState<number>();
  const unit = unitOf(survey);
  const marked = isMarked ? pickedRange(prefix) : undefined;
  const chart = useMemo(
    () =>
      chartOf(
        bars,
        unit,
        split,
        { onPoint: setPointed, onPick: (picked) => pick(about, prefix, picked, whole) },
        marked,
      ),
    [bars, marked?.join()],
  );

  return (
    <>
      <Plot label="Samples over time" chart={chart} />
      <p class="quiet readout">{describeBar(bars, pointed, unit)}</p>
    </>
  );
}

/** A duration leaves out gaps, and that of files adds their hosts up. So the samples may end later than this. */
function likelyRange({ about, survey }: TimeChartProps): [number, number] {
  const hosts = about.kind === "files" ? survey.labels.find(({ key }) => key === "host")?.distinct : undefined;
  const start = Math.floor(survey.start_unix_ns / 1e6);

  return [start, Math.ceil(start + survey.duration_ns / 1e6 / (hosts ?? 1))];
}

export function TimeChart(props: TimeChartProps): JSX.Element {
  const { about, scope, survey, split, prefix = "", isMarked } = props;
  const isTimed = survey.start_unix_ns !== 0;
  const range = (isMarked ? undefined : pickedRange(prefix)) ?? likelyRange(props);
  const bucket = bucketWidth(range[1] - range[0], about.kind === "files" ? 1 : LEAST_STORED_MS);
  const by = timeKey(bucket);
  const all = useJson<Report>("/v1/query", isTimed ? { ...scope, by } : undefined);
  const parts = useJson<Report>(
    "/v1/query",
    isTimed && split
      ? {
          ...scope,
          by: `${by},${quoteKey(split.key)}`,
          where: [scope.where ?? [], `${quoteKey(split.key)} in (${split.values.map(quote).join(", ")})`].flat(),
        }
      : undefined,
  );
  const loading = all.loading || (split !== undefined && parts.loading);
  const bars = useMemo(
    () =>
      all.value && !loading
        ? barsOf(all.value, split && !parts.error ? parts.value : undefined, props, range, bucket)
        : undefined,
    [all.value, parts.value, loading],
  );

  if (!isTimed) return <p class="state">These samples have no time.</p>;
  return (
    <Loaded answer={{ value: bars, loading, error: all.error }}>
      {(value) =>
        value.layers.length ? <Chart bars={value} props={props} range={range} /> : <p class="state">No samples.</p>
      }
    </Loaded>
  );
}
