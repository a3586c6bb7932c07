// SPDX-License-Identifier: GPL-2.0
// The overview, the flame graph and the query bar, on a recording of examples/server.c and python3 that has the
// profilers cpu and offcpu. A collector has the same recording.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { URL } from "node:url";

import * as web from "./harness.js";

const { at, cells, clickAt, eventually, kstrobe, percent, pointAt, settled, story, tooltip, urlHas } = web;
const { recording, collector } = web.facts;
const url = await web.serve(recording);
const report = (...args) => web.kstrobeJson("report", recording, "--profiler", "cpu", ...args);
const whole = report();
const cpu = (keys) => at(url, { profiler: "cpu", ...keys });
const titleOf = (row) => row.function + (row.kind === "kernel" ? " [k]" : "");
const rowOf = (name) => whole.rows.find((row) => titleOf(row) === name);

async function ranking(page, title) {
  await settled(page);
  return page
    .getByRole("region", { name: title })
    .getByRole("listitem")
    .evaluateAll((items) => items.map((item) => [item.firstChild.firstChild.data, item.lastChild.textContent]));
}

/** Equal weights may come in either order. */
function assertRanks(shown, by, nameOf = String) {
  const { rows, weight } = report("--by", by);
  const expected = rows.filter((row) => row[by] !== null).map((row) => [nameOf(row[by]), percent(row.self, weight)]);

  assert.equal(shown.length, Math.min(expected.length, 6));
  shown.forEach(([name, share], rank) => {
    assert.equal(share, expected[rank][1]);
    assert.ok(
      expected.some((row) => row[0] === name && row[1] === share),
      `${name} ${share}`,
    );
  });
}

/** Waits until the status line counts these samples. */
function showsSamples(page, { samples }) {
  return eventually(async () =>
    assert.match(await page.locator("footer").textContent(), new RegExp(`^${samples.toLocaleString("en")} samples? `)),
  );
}

async function assertTable(page, expected) {
  await eventually(async () => {
    const shown = await cells(page, "Functions");

    assert.equal(shown.length, Math.min(expected.rows.length, 100));
    assert.equal(shown[0][0], percent(expected.rows[0].self, expected.weight));
    for (const [self, total, name] of shown) {
      const row = expected.rows.find((one) => titleOf(one) === name);

      assert.deepEqual([self, total], [percent(row.self, expected.weight), percent(row.total, expected.weight)], name);
    }
  });
}

for (const [server, start] of [
  ["kstrobe web", cpu({})],
  ["the collector", at(collector, { profiler: "cpu", since: "1h" })],
]) {
  story(`the overview of ${server} ranks what the report does`, start, async (page) => {
    const last = (path) => path.replace(/.*\//, "");
    const figure = (name) => page.getByRole("region", { name, exact: true }).locator("strong").textContent();
    const lost = Object.values(whole.lost).reduce((sum, loss) => sum + loss.samples, 0);

    assertRanks(await ranking(page, "Services"), "service");
    assertRanks(await ranking(page, "Programs"), "executable", last);
    assertRanks(await ranking(page, "Libraries"), "leaf.binary", last);
    assertRanks(await ranking(page, "Functions"), "leaf.function");
    assert.equal(
      (await ranking(page, "Processes"))[0][1],
      percent(report("--by", "pid,executable").rows[0].self, whole.weight),
    );
    assert.equal(await figure("Samples"), whole.samples.toLocaleString("en"));
    assert.equal(await figure("Lost samples"), lost.toLocaleString("en"));
    assert.equal(
      await figure("Whole stacks"),
      percent(whole.weight - whole.incomplete.weight - whole.truncated.weight, whole.weight),
    );

    await page.getByLabel("Label", { exact: true }).selectOption("endpoint");
    assertRanks(await ranking(page, "Shares by"), "endpoint");
    await page.getByRole("img", { name: "Samples over time" }).locator("canvas").waitFor();
  });

  story(
    `a click on a label of ${server} filters every view, and Back undoes it`,
    `${start}&by=endpoint`,
    async (page) => {
      const expected = report("--where", "endpoint == /render");

      await page.getByRole("link", { name: "/render", exact: true }).click();
      await showsSamples(page, expected);
      assert.equal(await page.getByRole("combobox", { name: "Filter" }).inputValue(), "endpoint == /render");
      await page.getByRole("link", { name: "Flame graph" }).click();
      await assertTable(page, expected);
      await page.reload();
      await assertTable(page, expected);

      await page.goBack();
      await page.goBack();
      await showsSamples(page, whole);
      assert.equal(await page.getByRole("combobox", { name: "Filter" }).inputValue(), "");
    },
  );
}

story("dragging over the chart picks a range", cpu({}), async (page) => {
  await settled(page);
  await web.drag(page.locator(".u-over"), 0.35, 0.65);
  const chip = page.getByRole("link", { name: /^Clear / });

  await chip.waitFor();
  const keys = new URL(page.url()).searchParams;
  const expected = report("--where", `time >= @${keys.get("from")} and time < @${keys.get("to")}`);
  assert.ok(expected.samples > 0 && expected.samples < whole.samples);
  await showsSamples(page, expected);
  await chip.click();
  await showsSamples(page, whole);
});

story("the bars of the chart add up to the whole", cpu({ value: "samples" }), async (page) => {
  const bars = new Set();

  await settled(page);
  const box = await page.locator(".u-over").boundingBox();
  for (let step = 0.5; step < 60; step++) {
    await page.mouse.move(box.x + (box.width * step) / 60, box.y + 20);
    await settled(page);
    bars.add(await page.locator(".readout").textContent());
  }
  assert.ok(bars.size >= 4, [...bars].join());
  assert.equal(
    [...bars].reduce((sum, text) => sum + Number(text.split(": ")[1].replace(",", "")), 0),
    whole.samples,
  );
});

story("another profile can be chosen", cpu({ view: "flame" }), async (page) => {
  const expected = web.kstrobeJson("report", recording, "--profiler", "offcpu");

  await page
    .getByLabel("Profile")
    .selectOption({ label: expected.event === "offcpu" ? "offcpu" : `offcpu: ${expected.event}` });
  await assertTable(page, expected);
  assert.equal(await page.getByLabel("Profile").locator("option").count(), 2);
});

story("the table sorts, and gives file and line", cpu({ view: "flame" }), async (page) => {
  await assertTable(page, whole);
  await page.getByRole("button", { name: "Total" }).click();
  await urlHas(page, "sort", "-total");
  assert.equal(
    (await cells(page, "Functions"))[0][1],
    percent(Math.max(...whole.rows.map((row) => row.total)), whole.weight),
  );

  await page.getByRole("searchbox").fill("^compute$");
  await eventually(async () => assert.equal((await cells(page, "Functions")).length, 1));
  const lines = report("--by", "function,line").rows.filter((row) => row.function === "compute");
  const most = Math.max(...lines.map((row) => row.total));
  const places = lines.filter((row) => row.total === most).map((row) => `server.c:${row.line}`);
  assert.ok(places.includes((await cells(page, "Functions"))[0][3]), places.join());
});

story("a search totals its matches, inverted or not", cpu({ view: "flame" }), async (page) => {
  const { weight } = report("--where", 'function =~ "(?i)compute|^spin$"');
  const matched = new RegExp(`^Matched ${percent(weight, whole.weight)} `);

  await settled(page);
  await page.keyboard.type("/compute|^spin$");
  await eventually(async () => assert.match(await page.locator("output").textContent(), matched));
  await page.getByRole("link", { name: "Inverted" }).click();
  await settled(page);
  assert.match(await page.locator("output").textContent(), matched);

  await pointAt(page, 0.002, 1);
  const [name, total] = await tooltip(page);
  assert.equal(rowOf(name).self, whole.rows[0].self);
  assert.match(total, new RegExp(`^Total ${percent(whole.rows[0].self, whole.weight)} `));
});

story("a zoom is in the URL, and a frame becomes a filter", cpu({ view: "flame" }), async (page) => {
  const threads = report("--by", "thread").rows;

  await settled(page);
  await pointAt(page, 0.3, 1);
  const [thread, total] = await tooltip(page);
  assert.match(total, new RegExp(percent(threads.find((row) => row.thread === thread).self, whole.weight)));
  await clickAt(page, 0.3, 1);
  await page.reload();
  await settled(page);
  await pointAt(page, 0.99, 1);
  assert.equal((await tooltip(page))[0], thread);

  await page.getByRole("link", { name: "Leave out" }).click();
  await showsSamples(page, report("--where", `thread != ${thread}`));
  await page.goBack();
  await page.goBack();
  await urlHas(page, "zoom", null);
  await settled(page);

  await pointAt(page, 0.3, 4);
  const [name] = await tooltip(page);
  await page.keyboard.down("Shift");
  await clickAt(page, 0.3, 4);
  await showsSamples(page, report("--where", `function == "${name}"`));
});

story("Python, native and kernel frames have their own colours", url, async (page) => {
  const colourOf = async (name) => {
    await page.goto(cpu({ view: "flame", function: name }));
    await settled(page);
    return web.colourAt(page.getByRole("region", { name: "Callers" }), 0.99, 0);
  };
  const python = await colourOf("spin");
  const native = await colourOf("compute");
  const kernel = await colourOf(titleOf(whole.rows.find((row) => row.kind === "kernel")));

  assert.ok(python.green > python.red + 30 && python.green > python.blue + 30);
  assert.ok(native.red > native.green && native.green > native.blue + 30);
  assert.ok(kernel.blue > kernel.red + 30);
});

story("callers and callees are those of the report", cpu({ view: "flame" }), async (page) => {
  const expected = report("--function", "compute");
  const { total } = rowOf("compute");

  await page.getByRole("link", { name: "compute", exact: true }).click();
  for (const [title, side] of [
    ["Callers", expected.callers],
    ["Callees", expected.callees],
  ]) {
    await settled(page);
    const shown = (await cells(page, title)).map(([share, , name]) => [name, share]);

    assert.deepEqual(shown.sort(), side.map((row) => [titleOf(row), percent(row.total, total)]).sort());
    const graph = page.getByRole("region", { name: title });
    await pointAt(graph, 0.0005, 1);
    const [name, share] = await tooltip(graph);
    assert.match(share, new RegExp(`^Total ${new Map(shown).get(name)} `));
  }
  assert.ok(expected.callers.length > 1);
});

story("the query bar completes keys and values", cpu({}), async (page) => {
  const filter = page.getByRole("combobox", { name: "Filter" });
  const offers = (first) =>
    eventually(async () => assert.equal(await page.getByRole("listbox").locator("code").first().textContent(), first));

  await settled(page);
  await page.keyboard.type("fendp");
  await offers("endpoint");
  await page.keyboard.press("Tab");
  await offers("==");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("/ren");
  await offers("/render");
  await page.keyboard.press("Tab");
  await page.keyboard.type("and function == comput");
  await page.getByRole("option", { name: "compute", exact: true }).click();
  assert.equal(await filter.inputValue(), "endpoint == /render and function == compute ");
  await page.keyboard.press("Enter");
  await showsSamples(page, report("--where", "endpoint == /render and function == compute"));
});

story("a mistake is shown at its place", cpu({}), async (page) => {
  const filter = page.getByRole("combobox", { name: "Filter" });

  await filter.fill('thread != "é😀" and nosuch == 1');
  await filter.press("Enter");
  assert.equal(await page.locator(".mistake mark").textContent(), "nosuch");
  assert.match(await page.locator(".mistake").textContent(), /no sample has a label 'nosuch'/);
  assert.equal(await filter.getAttribute("aria-invalid"), "true");

  await filter.fill("thread == nobody");
  await filter.press("Enter");
  await page.getByText("No sample matches").waitFor();
  assert.equal(await page.locator(".mistake").count(), 0);
});

story("a schema is switched on and off", cpu({ view: "flame" }), async (page) => {
  const expected = report("--schema", "syscalls");

  assert.notEqual(expected.rows.length, whole.rows.length);
  await page.getByText("Schemas").click();
  await page.getByRole("checkbox", { name: "syscalls", exact: true }).check();
  await assertTable(page, expected);
  await page.getByRole("checkbox", { name: "syscalls", exact: true }).uncheck();
  await assertTable(page, whole);
});

story("downloads hold the samples in scope", cpu({ where: "has(endpoint)" }), async (page) => {
  const folded = (...input) => kstrobe("report", ...input, "--format", "folded");
  const expected = folded(recording, "--profiler", "cpu", "--where", "has(endpoint)");

  assert.equal(readFileSync(await web.download(page, "Folded stacks"), "utf-8"), expected);
  assert.equal(folded(await web.download(page, "pprof")), expected);
  await page.getByText("Download").click();
  assert.equal(await page.getByRole("button", { name: /^Trace/ }).isDisabled(), true);
});

story("a time without samples says so", at(collector, { since: "9h", until: "8h" }), async (page) => {
  await page.getByText("There is nothing here").waitFor();
  await page.getByText("9h to 8h").click();
  await page.getByRole("button", { name: "1h", exact: true }).click();
  await page.getByRole("region", { name: "Services" }).waitFor();
});
