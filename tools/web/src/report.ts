// SPDX-License-Identifier: GPL-2.0
// The page of `kstrobe report --format html`.

import { describeShare } from "./amount";
import { type CallColumns, CallTree, type FrameKind, ROOT } from "./call_tree";
import { element } from "./element";
import { FlameGraph } from "./flame_graph";

/** What lib/format/html.c writes. */
interface Report {
  event: string;
  unit: string;
  summary: string[];
  notices: string[];
  graph: CallColumns;
}

const LEGEND: [FrameKind, string][] = [
  ["user", "User"],
  ["kernel", "Kernel"],
  ["marker", "Broken stack"],
  ["label", "Thread or label"],
];

/** Names such as `operator[]` and `xz+0x1f` are found as typed, so the query is tried as text and as a pattern. */
function nameTest(query: string): (name: string) => boolean {
  const text = query.toLowerCase();
  let pattern: RegExp | undefined;

  try {
    // As a pattern, "[incomplete]" would match any one of its letters.
    pattern = /^\[[^\]]*\]$/.test(query) ? undefined : new RegExp(query, "i");
  } catch {
    pattern = undefined;
  }
  return (name) => name.toLowerCase().includes(text) || (pattern?.test(name) ?? false);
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

function themeButton(graph: FlameGraph): HTMLElement {
  const button = element("button", "");
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const setTheme = (dark: boolean): void => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
    graph.draw();
  };

  setTheme(preference.matches);
  preference.addEventListener("change", () => setTheme(preference.matches));
  button.addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
  return button;
}

function footer(): HTMLElement {
  const keys = "Click or Enter zooms · Esc zooms out · arrow keys move · / searches";
  const legend = LEGEND.map(([kind, title]) => {
    const item = element("span", "legend", title);

    item.style.setProperty("--swatch", `var(--flame-${kind})`);
    return item;
  });

  return element("footer", "row quiet", ...legend, element("span", "spread"), keys);
}

function showReport(report: Report): void {
  const tree = new CallTree(report.graph);
  const reset = element("button", "", "Reset zoom");
  const graph = new FlameGraph(tree, { unit: report.unit, onZoom: (call) => (reset.disabled = call === ROOT) });
  const isEmpty = report.graph.total[ROOT] === 0;

  document.title = `kstrobe: ${report.event}`;
  document.body.append(
    element(
      "header",
      "row",
      element("h1", "", "kstrobe"),
      ...report.summary.map((line) => element("span", "quiet", line)),
    ),
    element("div", "notices", ...report.notices.map((notice) => element("div", "", notice))),
    element("div", "row", ...searchControls(tree, graph, report.unit), reset, themeButton(graph)),
    element("main", "", isEmpty ? "This profile has no samples." : graph.element),
    footer(),
  );

  reset.disabled = true;
  reset.addEventListener("click", () => {
    graph.zoom(ROOT);
    graph.element.focus();
  });
  graph.element.focus();
}

showReport(JSON.parse(document.getElementById("report")?.textContent ?? "") as Report);
