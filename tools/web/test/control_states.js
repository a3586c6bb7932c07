// SPDX-License-Identifier: GPL-2.0
// The control view where no daemon samples: `open` and `locked` are collectors of simulated hosts, and `empty` of none.

import assert from "node:assert/strict";
import { join } from "node:path";

import { at, cells, eventually, facts, folder, saved, serve, settled, story, urlHas } from "./harness.js";

const { markup, tokens } = facts;
const control = (url, keys = {}) => at(url, { view: "control", ...keys });
const startButton = (page) => page.getByRole("button", { name: "Start", exact: true });

async function giveToken(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

story("names and messages that hold HTML stay text", control(facts.open, { watch: facts.run }), async (page) => {
  await settled(page);

  assert.deepEqual(await cells(page, "Hosts"), [
    [markup, "live", markup, "2", "1", markup, `a config is refused: ${markup}${markup}`],
  ]);
  assert.deepEqual(await cells(page, "Queue"), [[facts.run, markup, "waiting", "50", "10 s", markup]]);
  assert.deepEqual(await cells(page, "Parts of the run"), [[markup, "waiting", "", markup]]);
  assert.equal((await cells(page, "Runs"))[0][1], `--service ${markup}`);
  assert.equal(await page.locator("main :is(img, script)").count(), 0);
});

story("a link fills the form in, and starts nothing", control(facts.empty, { duration: "3s" }), async (page) => {
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.postDataJSON()));
  await page.reload();
  await page.getByText("A daemon needs collector.url").waitFor();
  assert.deepEqual(posts, []);

  await page.getByLabel("Measure").selectOption("wall");
  await page.getByLabel("Keep each sample's time").check();
  await page.getByLabel("Service").fill(" shop ");
  await urlHas(page, "service", " shop ");
  await page.reload();
  await startButton(page).click();
  await page.getByRole("alert").getByText("no live host has the service 'shop'").waitFor();
  assert.deepEqual(posts, [
    { hosts: 10, service: "shop", duration: "3s", flags: ["--profiler", "wall", "--timeline"] },
  ]);
});

story("a run that is not known says so", control(facts.open, { watch: "../hosts" }), async (page) => {
  await page.getByText("there is no such run").waitFor();
  await page.getByRole("link", { name: "Close" }).click();
  await urlHas(page, "watch", null);
});

story("reading needs one token, and starting another", control(facts.locked), async (page) => {
  await page.getByText("token to read, and none was given").waitFor();
  await giveToken(page, tokens.send);
  await page.getByText("token to read, and another was given").waitFor();
  await giveToken(page, ` ${tokens.read} `);
  await eventually(async () => assert.equal((await cells(page, "Hosts"))[0][0], "a"));

  await page.getByLabel("Duration").fill("7s");
  await startButton(page).click();
  await page.getByRole("alert").getByText("token to control").waitFor();
  await giveToken(page, tokens.control);
  await startButton(page).click();
  await page.getByText("-a for 7 s, on 1 of the 10 hosts asked for").waitFor();

  await page.reload();
  await page.getByRole("button", { name: "Stop and keep" }).click();
  await page.getByText("Stopping…").waitFor();
  assert.equal((await cells(page, "Runs")).length, 1);
  assert.ok(!page.url().includes(tokens.control));
});

story("a page on another port cannot start a run", `${facts.empty}v1/status`, async (page, surprises) => {
  const target = `${facts.open}v1/fleet/runs`;
  const count = async () => (await (await page.request.get(target)).json()).runs.length;
  const before = await count();

  // The browser itself stands in for that page's server, which sets no policy.
  await page.route(`${facts.empty}stranger`, (route) => route.fulfill({ contentType: "text/html", body: "" }));
  await page.goto(`${facts.empty}stranger`);
  await page.setContent(`<form method=post enctype=text/plain action="${target}">
    <input name='{"hosts": 1, "flags": ["--profiler' value='cpu"]}'><button>Go</button></form>`);
  await page.getByRole("button").click();

  await page.getByText("requests from other sites' pages are refused").waitFor();
  assert.deepEqual([await count(), surprises.splice(0)], [before, [target]]);
});

story("without a daemon, it says how to get one", control(await serve("--socket", join(folder, "none"))), (page) =>
  page.getByRole("alert").getByText("start kstrobed").waitFor(),
);

story("files have no control", control(await serve(saved("stacks.folded", "main 1\n"))), async (page) => {
  await page.getByText("There is no view “control” here").waitFor();
  assert.equal(await page.getByRole("link", { name: "Control" }).count(), 0);
});
