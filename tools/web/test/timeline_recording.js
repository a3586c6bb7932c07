// SPDX-License-Identifier: GPL-2.0
// The timeline of examples/server.c as the module recorded it, in tests/vm/test_web_timeline.py.

import assert from "node:assert/strict";
import { at, cells, facts, kstrobe, kstrobeJson, percent, serve, story, urlHas } from "./harness.js";
import { printed } from "./printf.js";
import { drag, nameOf, searchFinds, selectionIs, SPAN_ROW, tooltipAt, trackNames, urlValue } from "./tracks.js";

const tall = { viewport: { width: 1366, height: 1100 } };
const local = at(await serve(facts.recording), { view: "timeline" });

function report(file, event, ...args) {
  return kstrobeJson("report", file, "--event", event, ...args);
}

function asTime(ns) {
  const [limit, digits, unit] = [
    [1e9, 2, "s"],
    [1e6, 1, "ms"],
    [1e3, 1, "µs"],
  ].find(([least]) => ns >= least) ?? [1, 0, "ns"];

  return `${printed(digits, ns / limit)} ${unit}`;
}

/** As the flame graph's heading has them. */
function wallTimes(file, ...args) {
  const { weight, rows } = report(file, "wall", "--by", "state", ...args);
  const inState = (state) => `${state} ${asTime(rows.find((row) => row.state === state)?.weight ?? 0)}`;

  return [`wall ${asTime(weight)}`, ...["running", "runnable", "blocked"].map(inState)];
}

/** Waits until a search for `name` gives what the command does. */
function functionWeighs(page, name, ...args) {
  const { weight, rows } = report(facts.recording, "wall", ...args);
  const { total } = rows.find((row) => row.function === name);

  return searchFinds(page, `^${name}$`, `Matched ${percent(total, weight)} (${asTime(total)})`);
}

async function trackOf(page, thread) {
  return (await trackNames(page)).find((name) => name.startsWith(`${thread} `));
}

for (const [place, url, file] of [
  ["a file", local, facts.recording],
  ["a collector", at(facts.collector, { view: "timeline", since: "1h" }), facts.recording],
  ["a spool", at(await serve("--dir", facts.spool), { view: "timeline", since: "1h", run: "request" }), facts.run],
]) {
  story(`the totals and percentiles of ${place} are the commands'`, url, async (page) => {
    const lines = kstrobe("report", file, "--format", "latency").matchAll(
      /^ +(\d+) +\S+ \w+ +(\S+ \w+) +\S+ \w+ +(\S+ \w+) .* (\/\w+)$/gm,
    );
    const wanted = [...lines].map(([, count, ...rest]) => [
      rest[2],
      count,
      ...rest.slice(0, 2).map((time) => time.replace("us", "µs")),
    ]);

    await selectionIs(page, "The whole timeline", ...wallTimes(file));
    assert.equal(wanted.length, 3);
    assert.deepEqual((await cells(page, "Endpoints")).slice(1).sort(), wanted.sort());
    assert.ok(await trackOf(page, "CPU"));
  });
}

story(
  "a slow request leads to its wait, its waker and its flame graph",
  local,
  async (page) => {
    const woken = "endpoint == /report and has(waker_tid)";
    const id = report(facts.recording, "wall", "--by", "request.id", "--where", woken).rows[0]["request.id"];
    const where = ["--where", `request.id == ${id}`];
    const { weight } = report(facts.recording, "requests", ...where);

    await page.getByRole("link", { name: "/report", exact: true }).click();
    await page.getByRole("link", { name: `${asTime(weight)} /report ${id}`, exact: true }).click();
    await selectionIs(page, `/report ${id}, ${asTime(weight)}`, ...wallTimes(facts.recording, ...where));
    await functionWeighs(page, "report", ...where);

    const worker = await trackOf(page, "worker-3");
    const wait = await tooltipAt(page, worker, 0.5);
    assert.equal(wait.facts["woken by"], await trackOf(page, "compactor"));
    assert.equal(wait.facts["request.id"], String(id));
    assert.ok(wait.frames.includes("report"), wait.frames.join());
    assert.equal((await tooltipAt(page, worker, 0.5, SPAN_ROW)).title, `/report, ${asTime(weight)}`);
  },
  tall,
);

story(
  "a range on a thread has the CPU samples that the command finds in it",
  local,
  async (page) => {
    const worker = await trackOf(page, "worker-2");

    await nameOf(page, worker).click();
    await drag(page, worker, 0.4, 0.7);
    await page.getByRole("link", { name: /^running/ }).click();
    await urlHas(page, "state", "running");

    const [from, to] = urlValue(page, "range").split("-");
    await functionWeighs(
      page,
      "compute",
      "--where",
      `thread == worker-2 and state == running and time >= @${from} and time < @${to}`,
    );
  },
  tall,
);

story(
  "a busy request has its spans, its counts and its place on a CPU",
  local,
  async (page) => {
    const { rows } = report(facts.recording, "task-clock", "--by", "time(1ns),cpu", "--where", "thread == worker-2");
    const { weight, cpu, "time(1ns)": date } = rows.sort((a, b) => b.weight - a.weight)[5];
    const [whole, fraction = ""] = date.slice(0, -1).split(".");
    const begin = Date.parse(`${whole}Z`) / 1000 + Number(`0.${fraction}`);
    const window = [begin, begin + weight / 1e9].map((time) => time.toFixed(6)).join("-");

    await page.goto(`${local}&window=${window}&tracks=worker-2|CPU`);
    const worker = await trackOf(page, "worker-2");
    for (const place of [
      [worker, 0.5, 15],
      [`CPU ${cpu}`, 0.5],
    ]) {
      const run = await tooltipAt(page, ...place);

      assert.deepEqual([run.title.split(" in ")[0], run.facts.thread], [`task-clock: ${asTime(weight)}`, worker]);
    }
    assert.match((await tooltipAt(page, worker, 0.5, SPAN_ROW)).title, /^(layout|paint), /);
    assert.match((await tooltipAt(page, worker, 0.5, SPAN_ROW - 16)).title, /^\/render, /);
  },
  tall,
);
