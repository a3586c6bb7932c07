// SPDX-License-Identifier: GPL-2.0
// The control view, with daemons that sample the program `shares` as the service "busy". Host "a" has room for one
// request at a time, of up to 10 minutes. A fleet also has "brief", which takes runs of up to 5 s, and needs a token.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { URL } from "node:url";

import { at, cells, eventually, facts, settled, story, urlHas } from "./harness.js";

const isFleet = Boolean(facts.token);

function controlStory(title, keys, steps) {
  story(title, at(`${facts.url}/`, { view: "control", ...keys }), async (page) => {
    if (isFleet) {
      await page.getByLabel("Token").fill(facts.token);
      await page.keyboard.press("Enter");
    }
    await settled(page);
    await steps(page, page.getByRole("region", { name: "Run", exact: true }));
  });
}

/** Gives the run's id. */
async function start(page) {
  const watched = () => new URL(page.url()).searchParams.get("watch");
  const before = watched();

  await page.getByRole("button", { name: "Start", exact: true }).click();
  await eventually(() => assert.notEqual(watched(), before));
  return watched();
}

controlStory("hosts and the target's rate are those of kstrobe status", {}, async (page) => {
  const hosts = await cells(page, "Hosts");
  const [target, ...others] = await cells(page, "Targets");
  const [wanted, last, , achieved] = target.slice(-4);

  assert.deepEqual(
    hosts.map(([name, state, , , , services]) => [name, state, services.includes("busy")]),
    (isFleet ? ["a", "brief"] : ["a"]).map((name) => [name, "live", true]),
  );
  assert.deepEqual([target[0], others], ["busy/cpu", []]);
  assert.deepEqual(
    [wanted, last, achieved],
    [facts.target, Math.round(facts.measured)]
      .map((rate) => rate.toLocaleString("en"))
      .concat(`${Math.round((100 * facts.measured) / facts.target)}%`),
  );
});

controlStory(
  "a run shows its progress, opens its result, and Back leads to it",
  { where: "pid == 1" },
  async (page, run) => {
    await page.getByRole("link", { name: "busy" }).first().click();
    await page.getByLabel("Duration").fill("4s");
    await page.keyboard.press("Tab");
    await page.keyboard.type("199");
    await page.keyboard.press("Enter");
    await run.getByRole("progressbar").waitFor();

    await urlHas(page, "view", "flame");
    await settled(page);
    const id = new URL(page.url()).searchParams.get("run");
    const [samples] = /^[\d,]+ samples/.exec(await page.locator("footer").textContent());
    const functions = await cells(page, "Functions");
    writeFileSync(facts.seen, JSON.stringify({ id, samples, functions }));

    await page.goBack();
    await run.getByText(`Done: ${samples}`).waitFor();
    await run.getByText(`${id}: --service busy -F 199 for 4 s`).waitFor();
    assert.equal(await page.getByLabel("Duration").inputValue(), "4s");
    await page.getByRole("table", { name: "Runs" }).getByRole("link", { name: "Open" }).click();
    await urlHas(page, "run", id);
  },
);

controlStory("a second run waits in the queue, and both can be stopped", { duration: "9m" }, async (page, run) => {
  const stop = () => run.getByRole("button", { name: "Stop and keep" }).click();
  const first = await start(page);
  await run.getByText(/^Sampling: \d+ s to go$/).waitFor();
  const second = await start(page);
  await run.getByText("Waiting in the queue").waitFor();

  await eventually(async () => {
    const queue = Object.fromEntries((await cells(page, "Queue")).map(([name, , ...rest]) => [name, rest.join("|")]));

    assert.match(queue[first], /^running\|50\|[\d.]+ s of 9 min\|$/);
    assert.match(queue[second], /^waiting\|50\|9 min\|.*budget\.runs/);
    assert.equal(isFleet || /^running\|60\|.*no end/.test(queue.cpu), true);
  });

  await stop();
  await run.getByText(isFleet ? "No host has finished it" : "It has no result").waitFor();
  await page.goBack();
  await run.getByText(first).waitFor();
  await stop();
  await run
    .getByText(isFleet ? /^Partial: [\d,]+ samples from 1 of 2 hosts$/ : /^Ended early: [\d,]+ samples$/)
    .waitFor();
  if (isFleet)
    assert.match((await cells(page, "Parts of the run")).join("\n"), /brief,refused,,.*budget\.duration, 5s/);

  await run.getByRole("button", { name: "Open the result" }).click();
  await urlHas(page, "run", first);
  await page.getByRole("link", { name: "sixty", exact: true }).waitFor();
});

controlStory("mistakes and refusals say why", { duration: "soon" }, async (page, run) => {
  await page.getByRole("button", { name: "Start", exact: true }).click();
  await page.getByRole("alert").getByText("'soon'").waitFor();

  await page.getByLabel("Duration").fill("11 m");
  await start(page);
  await run.getByText("budget.duration, 10m").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);

  await page.getByLabel("Duration").fill("1s");
  await page.getByLabel("More flags").fill(" -p  4000000 ");
  await start(page);
  await run.getByRole("table").getByText("4000000").first().waitFor();
  await urlHas(page, "view", "control");
});
