// SPDX-License-Identifier: GPL-2.0
// The timeline on made-up samples, which tests/user/test_web_timeline.py describes. `small` is one second long.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath, URL } from "node:url";
import { at, cells, eventually, facts, MARKUP, serve, settled, story, urlHas } from "./harness.js";
import {
  canvasOf,
  coloursAt,
  drag,
  nameOf,
  placeOf,
  searchFinds,
  selectionIs,
  shownTooltip,
  SPAN_ROW,
  tooltipAt,
  trackNames,
  urlValue,
} from "./tracks.js";

const WORKER = "worker 11";
const ORIGIN = 1_700_000_000;
const server = await serve(facts.small);
const small = (keys = {}) => at(server, { view: "timeline", ...keys });
const tall = { viewport: { width: 1366, height: 1000 } };

/** Waits until the window in the URL is this, in seconds, to within a few pixels. */
function windowIs(page, ...wanted) {
  return eventually(() => {
    const times = urlValue(page, "window").split("-");

    wanted.forEach((time, index) => assert.ok(Math.abs(times[index] - ORIGIN - time) < 0.003, times.join()));
  });
}

story(
  "each kind of event is where its time is, and says what it is",
  small(),
  async (page) => {
    assert.deepEqual(await trackNames(page), ["CPU 0", "CPU 1", WORKER, "holder 12", "helper 13", `${MARKUP} 14`]);

    const wait = await tooltipAt(page, WORKER, 0.3);
    assert.equal(wait.title, "Blocked for 300.0 ms");
    assert.deepEqual(
      [wait.facts["woken by"], wait.facts.from, wait.facts["request.id"]],
      ["holder 12", "0.110000 s", "7"],
    );
    assert.deepEqual(wait.frames, ["futex [k]", "lock", "main"]);

    for (const [title, ...place] of [
      ["CPU sample, weighing 10.0 ms", WORKER, 0.105],
      ["Runnable for 20.0 ms", WORKER, 0.42],
      ["/a, 330.0 ms", WORKER, 0.3, SPAN_ROW - 16],
      ["parse, 50.0 ms", WORKER, 0.12, SPAN_ROW],
      ["instructions: 1,234 instructions in 10.0 ms", WORKER, 0.105, 15],
      ["page-faults: 3 events", WORKER, 0.611, 28],
      ["instructions: 1,234 instructions in 10.0 ms", "CPU 0", 0.105],
      ["CPU sample, weighing 10.0 ms", "CPU 1", 0.3],
    ]) {
      assert.equal((await tooltipAt(page, ...place)).title, title);
    }
    assert.equal((await tooltipAt(page, WORKER, 0.61, SPAN_ROW - 16)).facts["request.id"], "4611686018427387905");

    await page.mouse.move(...(await placeOf(page, WORKER, 0.9)));
    await page.locator(".timeline-tooltip").waitFor({ state: "detached" });
  },
  tall,
);

story("states have the legend's colours in both themes", small(), async (page) => {
  const colours = async () => [
    (await coloursAt(page, WORKER, 0.105, 5))[4],
    (await coloursAt(page, WORKER, 0.428, -7))[4],
    (await coloursAt(page, WORKER, 0.3))[4],
  ];

  assert.deepEqual(await colours(), ["#74c48f", "#f2a65a", "#e2e5eb"]);
  await page.getByRole("button", { name: "Dark" }).click();
  assert.deepEqual(await colours(), ["#2f8a55", "#b06a1d", "#343943"]);
});

story("an arrow goes from the waker to where the thread ran again", small(), async (page) => {
  const [[, from], [, to]] = [await placeOf(page, "holder 12", 0), await placeOf(page, WORKER, 0)];
  const isCrossed = async (share) =>
    (await coloursAt(page, WORKER, share, (from - to) / 2)).some((one) => one !== "#000000");

  assert.deepEqual([await isCrossed(0.41), await isCrossed(0.42), await isCrossed(0.43)], [false, true, false]);
  await page.getByLabel("Filter tracks").fill("worker|helper");
  assert.equal(await isCrossed(0.42), false);
});

story(
  "a range weighs the part of a wait that lies in it",
  small({ range: `${ORIGIN}.15-${ORIGIN}.25` }),
  async (page) => {
    await selectionIs(
      page,
      "100.0 ms from 0.150 s",
      "wall 110.0 ms",
      "running 10.0 ms",
      "runnable 0 ns",
      "blocked 100.0 ms",
    );
    await searchFinds(page, "futex", "Matched 90.91% (100.0 ms)");
    await page.getByRole("link", { name: "running 10.0 ms" }).click();
    await searchFinds(page, "help", "Matched 100.00% (10.0 ms)");

    await nameOf(page, "CPU 0").click();
    await page.getByText("No sample was taken in this").waitFor();
    await nameOf(page, "CPU 1").click();
    await selectionIs(page, "100.0 ms from 0.150 s on CPU 1", "wall 10.0 ms");
  },
);

story("a drag selects a range, a click an event, and Back undoes each", small(), async (page) => {
  await drag(page, WORKER, 0.45, 0.05);
  await searchFinds(page, "hot", "Matched 2.86% (10.0 ms)");
  await page.mouse.click(...(await placeOf(page, "holder 12", 0.7)));
  await selectionIs(page, "500.0 ms from 0.500 s on holder 12", "wall 500.0 ms");
  await page.mouse.click(...(await placeOf(page, WORKER, 0.9)));
  await selectionIs(page, "The whole timeline", "wall 950.0 ms");

  await page.goBack();
  await selectionIs(page, "500.0 ms from 0.500 s on holder 12");
  await drag(page, WORKER, 0.05, 0.45);
  await searchFinds(page, "hot", "Matched 2.86% (10.0 ms)");
});

story("a request has its samples on all threads, and no others", small(), async (page) => {
  await page.mouse.click(...(await placeOf(page, WORKER, 0.3, SPAN_ROW - 16)));
  await urlHas(page, "request", `${ORIGIN}.1-11`);
  await page.reload();
  await selectionIs(page, "/a 7, 330.0 ms", "wall 340.0 ms", "running 20.0 ms", "runnable 20.0 ms", "blocked 300.0 ms");
  await searchFinds(page, "help", "Matched 2.94% (10.0 ms)");
  await searchFinds(page, "other", "No match");
  assert.equal((await coloursAt(page, WORKER, 0.3, SPAN_ROW - 16 - 9))[4], "#16181d", "its outline");
});

story("the distribution leads to a request", small(), async (page) => {
  assert.deepEqual(await cells(page, "Endpoints"), [
    ["All", "3", "100.0 ms", "330.0 ms"],
    ["/a", "2", "20.0 ms", "330.0 ms"],
    [MARKUP, "1", "100.0 ms", "100.0 ms"],
  ]);
  await page.getByRole("link", { name: "/a", exact: true }).click();
  await eventually(async () => assert.equal((await cells(page, "Requests")).length, 2));
  await page.getByRole("link", { name: "300.0 ms to 500.0 ms: 1" }).click();
  await eventually(async () => assert.deepEqual(await cells(page, "Requests"), [["330.0 ms /a 7"]]));

  await page.getByRole("link", { name: "330.0 ms /a 7" }).click();
  await selectionIs(page, "/a 7, 330.0 ms");
  await windowIs(page, 0.034, 0.496);
});

story("an open track shows its stacks over time", small(), async (page) => {
  await page.getByRole("button", { name: `Stacks of ${WORKER}` }).click();
  await urlHas(page, "open", "11");
  assert.equal((await tooltipAt(page, WORKER, 0.3, 43)).title, "main, 330.0 ms");
  assert.equal((await tooltipAt(page, WORKER, 0.3, 59)).title, "lock, 320.0 ms");
  assert.notDeepEqual(await coloursAt(page, WORKER, 0.3, 75), await coloursAt(page, WORKER, 0.35, 59));

  await page.mouse.dblclick(...(await placeOf(page, WORKER, 0.3, 59)));
  await selectionIs(page, `320.0 ms from 0.110 s on ${WORKER}`, "wall 320.0 ms");
  await windowIs(page, 0.046, 0.494);
});

story("zoom, pan and filter ask the server nothing", small(), async (page) => {
  await trackNames(page);
  const asked = [];
  page.on("request", (request) => request.resourceType() === "fetch" && asked.push(request.url()));

  await page.mouse.move(...(await placeOf(page, WORKER, 0.3)));
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -120);
  await page.keyboard.up("Control");
  await windowIs(page, 0.1, 0.767);
  await page.keyboard.down("Shift");
  await drag(page, WORKER, 0.5, 0.35);
  await page.keyboard.up("Shift");
  await windowIs(page, 0.2, 0.867);
  assert.equal((await tooltipAt(page, WORKER, 0.33)).title, "Runnable for 20.0 ms");

  await page.getByLabel("Filter tracks").fill("HEL");
  assert.deepEqual(await trackNames(page), ["helper 13"]);
  await selectionIs(page, "The shown tracks", "wall 20.0 ms");
  await page.getByLabel("Filter tracks").fill("nobody");
  await page.getByText("No track has such a name").waitFor();
  assert.deepEqual(asked, []);
});

story("the keys reach every event", small(), async (page) => {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key).then(() => settled(page));
  };

  await page.getByRole("application", { name: "Tracks" }).focus();
  await press("w");
  await windowIs(page, 0.167, 0.833);
  await press("ArrowRight");
  await windowIs(page, 0.267, 0.933);
  await press("0", "ArrowDown", "ArrowDown", "ArrowDown", "Enter", "n", "n");
  await selectionIs(page, `300.0 ms from 0.110 s on ${WORKER}`);
  assert.equal((await shownTooltip(page)).title, "Blocked for 300.0 ms");
  await urlHas(page, "open", "11");

  await press("p", "z");
  await windowIs(page, 0.098, 0.112);
  await press("Escape", "m");
  await selectionIs(page, "14.0 ms from 0.098 s", "wall 12.0 ms");
});

story("the page's profile and measure make the flame graph", small({ event: "page-faults" }), async (page) => {
  await selectionIs(page, "The whole timeline", "page-faults 3 events");
  await page.goto(small({ value: "samples", where: "tid == 13" }));
  await selectionIs(page, "The whole timeline", "wall 2");
});

story(
  "names that hold HTML stay text",
  small({ open: 14 }),
  async (page) => {
    const track = `${MARKUP} 14`;
    const { facts: labels, frames } = await tooltipAt(page, track, 0.75);

    assert.deepEqual([labels.thread, labels.endpoint, labels[MARKUP], ...frames], [track, MARKUP, MARKUP, MARKUP]);
    await page.mouse.click(...(await placeOf(page, track, 0.75, SPAN_ROW)));
    await selectionIs(page, `${MARKUP} 8, 100.0 ms`);
    assert.equal(await page.locator("main img, main script").count(), 0);
  },
  tall,
);

story(
  "a URL that fits nothing shows the whole",
  small({
    window: "9-x",
    range: "3-2",
    request: "1-1",
    track: "?",
    open: "?",
    endpoint: "?",
    latency: "1",
    state: "?",
  }),
  async (page) => {
    await selectionIs(page, "The whole timeline", "wall 950.0 ms");
    await page.goto(small({ window: "5-99999999999" }));
    assert.equal((await tooltipAt(page, WORKER, 0.42)).title, "Runnable for 20.0 ms");
  },
);

story(
  "many CPUs begin folded, and many tracks scroll",
  at(await serve(facts.wide), { view: "timeline" }),
  async (page) => {
    assert.equal((await trackNames(page))[0], "spinner 100");
    await canvasOf(page).hover();
    await page.mouse.wheel(0, 100_000);
    await eventually(async () => assert.equal((await trackNames(page)).at(-1), "spinner 299"));
    assert.equal((await tooltipAt(page, "spinner 299", 0.998)).facts.cpu, "199");

    await page.mouse.wheel(0, -100_000);
    await page.getByRole("button", { name: "CPUs 200 tracks" }).press("Enter");
    await nameOf(page, "CPU 0").waitFor();
  },
);

story(
  "a file of sums says how to record a timeline",
  at(await serve(facts.summed), { view: "timeline" }),
  async (page) => {
    await page.getByText("kstrobe record --timeline").waitFor();
  },
);

story("a filter that leaves nothing says so", small({ where: "tid == 99" }), async (page) => {
  await page.getByText("No sample with a time matches").waitFor();
});

story(
  "a host's timeline is among its runs",
  at(await serve("--dir", facts.spool), { view: "timeline" }),
  async (page) => {
    await page.getByText("kstrobe run --timeline").waitFor();
    await page.getByRole("link", { name: "Look in on-demand runs" }).click();
    await selectionIs(page, "The whole timeline", "wall 950.0 ms");
  },
);

story(
  "a fleet's hosts have tracks of their own",
  at(facts.fleet, { view: "timeline", tracks: "worker" }),
  async (page) => {
    assert.deepEqual(await trackNames(page), [WORKER, WORKER]);
    assert.deepEqual(await page.locator(".timeline h3").allInnerTexts(), ["app 10 on alpha", "app 10 on beta"]);
    await page.getByRole("link", { name: "330.0 ms /a 7" }).last().click();
    await selectionIs(page, "/a 7, 330.0 ms", "wall 340.0 ms");
  },
);

story("a fleet without timelines says how to take one", at(facts.bareFleet, { view: "timeline" }), async (page) => {
  await page.getByText("kstrobe run --timeline").waitFor();
});

test("a lane answers for each pixel as a walk over all its events does", async () => {
  const source = fileURLToPath(new URL("../src/views/timeline/lane.ts", import.meta.url));
  const { Lane } = await import(`data:text/javascript;base64,${execFileSync("esbuild", [source]).toString("base64")}`);
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;

  for (let round = 0; round < 300; round++) {
    const [begin, end] = [[], []];
    for (let count = below(80), scale = 1 + below(60); count > 0; count--) {
      begin.push((end.at(-1) ?? 0) + below(2) * below(scale));
      end.push(begin.at(-1) + 1 + below(scale));
    }
    const lane = new Lane({ columns: { begin, end } }, [...begin.keys()]);
    const [from, step, parts] = [below(500), 1 + below(50), 1 + below(40)];
    const overlaps = Array.from({ length: parts }, (_, part) =>
      begin.map((time, event) =>
        Math.max(Math.min(end[event], from + (part + 1) * step) - Math.max(time, from + part * step), 0),
      ),
    );
    const range = [from, from + parts * step];

    assert.deepEqual(
      [...lane.pick(range, parts)],
      overlaps.map((lengths) => lengths.findIndex(Boolean)),
    );
    assert.deepEqual(
      [...lane.spread(range, parts)].map((amount) => Math.abs(Math.round(amount))),
      overlaps.map((lengths) => lengths.reduce((a, b) => a + b, 0)),
    );
  }
});
