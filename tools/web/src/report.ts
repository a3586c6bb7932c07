// SPDX-License-Identifier: GPL-2.0
// The page of `kstrobe report --format html`.

import { describeShare } from "./amount";
import { element } from "./element";
import { type CallTree, type Frames, ROOT, unpackTree } from "./graph/call_tree";
import { FlameGraph } from "./graph/flame_graph";
import { legendOf } from "./graph/palette";
import { nameTest } from "./graph/search";
import { decodeColumns, type Layout } from "./shell/columns";
import { isDark, onThemeChange, setDark } from "./theme";

/** What lib/format/html.c writes. */
interface Report extends Layout {
  event: string;
  unit: string;
  summary: string[];
  notices: string[];
  frames: Frames;
  numbers: string[];
}

function searchControls(tree: CallTree, graph: FlameGraph, unit: string): HTMLElement[] {
  const input = element("input", "");
  const result = element("output", "spread");

  input.type = "search";
  input.placeholder = "Search by text or regular expression";
  input.setAttribute("aria-label", "Search");
  input.addEventListener("input", () => {
    const matches = input.value ? tree.search(nameTest(input.value)) : undefined;

    graph.highlight(matches);
    if (matches?.total) result.value = `Matched ${describeShare(matches.total, tree.columns.total[ROOT], unit)}`;
    else result.value = matches ? "No match" : "";
  });

  document.addEventListener("keydown", (event) => {
    if (event.target === input ? event.key !== "Enter" : event.key !== "/") return;
    event.preventDefault();
    (event.target === input ? graph.element : input).focus();
  });
  return [input, result];
}

function themeButton(): HTMLElement {
  const button = element("button", "");
  const name = (): string => (button.textContent = isDark() ? "Light" : "Dark");

  name();
  onThemeChange(name);
  button.addEventListener("click", () => setDark(!isDark()));
  return button;
}

function footer(tree: CallTree): HTMLElement {
  const keys = "Click or Enter zooms · Esc zooms out · arrow keys move · / searches";
  const legend = legendOf(tree.columns).map(([swatch, title]) => {
    const item = element("span", "legend", title);

    item.style.setProperty("--swatch", swatch);
    return item;
  });

  return element("footer", "row quiet", ...legend, element("span", "spread"), keys);
}

function showReport(report: Report): void {
  const tree = unpackTree(report.frames, decodeColumns(report, report.numbers));
  const reset = element("button", "", "Reset zoom");
  const graph = new FlameGraph(tree, { unit: report.unit, onZoom: (call) => (reset.disabled = call === ROOT) });
  const isEmpty = tree.columns.total[ROOT] === 0;

  document.title = `kstrobe: ${report.event}`;
  document.body.append(
    element(
      "header",
      "row",
      element("h1", "", "kstrobe"),
      ...report.summary.map((line) => element("span", "quiet", line)),
    ),
    element("div", "notices", ...report.notices.map((notice) => element("div", "", notice))),
    element("div", "row", ...searchControls(tree, graph, report.unit), reset, themeButton()),
    element("main", "", isEmpty ? "This profile has no samples." : graph.element),
    footer(tree),
  );

  reset.disabled = true;
  reset.addEventListener("click", () => {
    graph.zoom(ROOT);
    graph.element.focus();
  });
  graph.element.focus();
}

showReport(JSON.parse(document.getElementById("report")?.textContent ?? "") as Report);
