// SPDX-License-Identifier: GPL-2.0
// A uPlot chart that fills its box and follows the theme.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

import { onThemeChange } from "../theme";

export interface PlotProps {
  label: string;
  /** A new one makes the chart anew, so it should be remembered. */
  chart: { options: Omit<uPlot.Options, "width" | "height">; data: uPlot.AlignedData };
}

/** A colour of the style sheet, such as "--accent", for a chart's options. */
export function themed(variable: string): () => string {
  return () => getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

export function themedAxis(axis: uPlot.Axis): uPlot.Axis {
  const line = { stroke: themed("--faint"), width: 1 };

  return {
    stroke: themed("--muted"),
    font: "11px system-ui, sans-serif",
    grid: line,
    ticks: { ...line, size: 4 },
    ...axis,
  };
}

export function Plot({ label, chart }: PlotProps): JSX.Element {
  const box = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;

    const size = (): { width: number; height: number } => ({
      width: element.clientWidth,
      height: element.clientHeight,
    });
    const plot = new uPlot({ ...chart.options, ...size() }, chart.data, element);
    const observer = new ResizeObserver(() => plot.setSize(size()));
    const stopTheming = onThemeChange(() => plot.redraw(false));

    observer.observe(element);
    return () => {
      observer.disconnect();
      stopTheming();
      plot.destroy();
    };
  }, [chart]);
  return <div class="plot" role="img" aria-label={label} ref={box} />;
}
