// SPDX-License-Identifier: GPL-2.0
// The viewer on made-up profiles: names that hold markup, losses, failures and keys. See tests/user/test_viewer.py.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import * as web from "./harness.js";

const { at, cells, eventually, facts, pointAt, settled, story, tooltip, urlHas } = web;
const odd = await web.serve(facts.odd, facts.odd);
const folded = await web.serve(web.saved("folded", "\ufeffapp;main;parse;parse 6\r\n\r\napp;main;write 4\r\n"));
const status = (page, pattern) =>
  eventually(async () => assert.match(await page.locator("footer").textContent(), pattern));

story("names that hold markup stay text in every view", odd, async (page) => {
  for (const keys of [
    {},
    { by: facts.name },
    { view: "flame" },
    { view: "flame", function: facts.name },
    { view: "compare" },
    { view: facts.name },
  ]) {
    await page.goto(at(odd, keys));
    await settled(page);
    assert.ok((await page.locator("main").textContent()).includes(facts.name), JSON.stringify(keys));
    assert.equal(await page.locator("body script, main img, footer img").count(), 0);
  }
});

story("every name that is shown works as a filter", at(odd, { file: "1" }), async (page) => {
  await settled(page);
  const keys = await page.getByLabel("Label", { exact: true }).locator("option").allTextContents();

  assert.ok(keys.includes("file") && keys.includes(facts.name));
  for (const key of keys) {
    await page.goto(at(odd, { file: "1", by: key }));
    await settled(page);
    await page
      .getByRole("region", { name: "Shares by" })
      .getByRole("listitem")
      .first()
      .getByRole("link")
      .first()
      .click();
    await status(page, /^30 samples.*75.00% matched/);
  }
  for (const name of ["Processes", "Programs", "Libraries", "Functions"]) {
    await page.goto(at(odd, { file: "1" }));
    await page.getByRole("region", { name }).getByRole("listitem").first().getByRole("link").first().click();
    await status(page, /^30 samples/);
  }
  for (const row of [1, 2]) {
    await page.goto(at(odd, { file: "1", view: "flame" }));
    await settled(page);
    await page.keyboard.down("Alt");
    await web.clickAt(page, 0.4, row);
    await page.keyboard.up("Alt");
    await status(page, /^10 samples/);
  }
});

const hidden = "f(\x1b\\x07\u202e1\u{e0001})";

story(
  "a function with control characters in its name can be kept",
  at(await web.serve(web.saved("hidden", `app;${hidden} 6\napp;${hidden}2 4\n`)), { view: "flame" }),
  async (page) => {
    await settled(page);
    await web.clickAt(page, 0.5, 2);
    await page.getByRole("link", { name: "Keep only" }).click();
    await status(page, /60.00% matched/);
  },
);

story(
  "a filter with or in it is narrowed as a whole",
  at(odd, { file: "1", where: "pid == 7 or pid == 8" }),
  async (page) => {
    await page.getByRole("region", { name: "Services" }).getByRole("link", { name: "other", exact: true }).click();
    await urlHas(page, "where", "(pid == 7 or pid == 8) and service == other");
    await status(page, /^10 samples/);
  },
);

story("losses, broken stacks and notices are in plain sight", at(odd, { file: "1" }), async (page) => {
  await status(page, /5 lost \(ring_full\)75.00% in whole stacks/);
  assert.equal(await page.getByRole("region", { name: "Lost samples" }).textContent(), "Lost samples5ring_full 5");
  await page.getByText("1 notice").click();
  assert.equal(await page.locator("footer p").textContent(), facts.name);
  await page.getByRole("link", { name: "25.00% incomplete" }).click();
  await status(page, /^10 samples/);
});

story("a trace is downloaded where samples have times", await web.serve(facts.timed), async (page) => {
  assert.equal(
    readFileSync(await web.download(page, "Trace"), "utf-8"),
    web.kstrobe("report", facts.timed, "--format", "trace"),
  );
});

story("the keys reach views, graphs and filters", folded, async (page) => {
  await page.getByText("These samples have no time.").waitFor();
  await page.keyboard.press("2");
  assert.deepEqual((await cells(page, "Functions"))[0].slice(0, 3), ["60.00%", "60.00%", "parse"]);
  await page.getByRole("application").focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Shift+Enter"])
    await page.keyboard.press(key);
  await urlHas(page, "where", "function == write");
  await settled(page);
  await page.keyboard.press("ArrowDown");
  assert.deepEqual((await tooltip(page)).slice(0, 2), ["app", "Total 100.00% (4)"]);
  await page.keyboard.press("?");
  assert.equal(await page.getByText("Edit the filter").isVisible(), true);
  await page.keyboard.press("Escape");
  assert.equal(await page.getByText("Edit the filter").isVisible(), false);
});

story(
  "it starts dark where that is preferred, and remembers another choice",
  at(folded, { view: "flame" }),
  async (page) => {
    await settled(page);
    assert.ok((await web.colourAt(page, 0.9, 2)).red < 180);
    await page.getByRole("button", { name: "Light" }).click();
    assert.ok((await web.colourAt(page, 0.9, 2)).red > 220);
    await page.reload();
    await settled(page);
    assert.ok((await web.colourAt(page, 0.9, 2)).red > 220);
  },
  { colorScheme: "dark" },
);

story("a slow answer shows that it loads, and a failed one can be tried again", folded, async (page) => {
  const asked = new Promise((resolve) => void page.route(/format=graph/, resolve, { times: 1 }));

  await page.getByRole("link", { name: "Flame graph" }).click();
  await page.getByText("Loading…").waitFor();
  await (await asked).fulfill({ status: 503, body: "the server is busy\n" });
  assert.match(await page.getByRole("alert").textContent(), /the server is busy/);
  await page.getByRole("button", { name: "Try again" }).click();
  await pointAt(page, 0.5, 2);
  assert.equal((await tooltip(page))[0], "main");
});

story("the policy stops any other script, and any other origin", folded, async (page, surprises) => {
  await settled(page);
  await page.evaluate("document.body.append(Object.assign(document.createElement('script'), { text: 'alert(1)' }))");
  assert.equal(
    await page.evaluate(`fetch("${odd}", { mode: "no-cors" }).then(() => "sent", () => "refused")`),
    "refused",
  );
  await eventually(() => assert.ok(surprises.length >= 2));
  for (const text of surprises.splice(0)) assert.match(text, /Content Security Policy/);
});
