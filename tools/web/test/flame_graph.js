// SPDX-License-Identifier: GPL-2.0
// The page that `kstrobe report --format html` writes.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { colourAt, kstrobe, MARKUP, pointAt, ROW_HEIGHT, saved, story as storyAt, tooltip } from "./harness.js";

// Row 0 is the root, and row 1 the threads. From the left: app (80%) and then other (20%).
const STACKS = `app;main;parse;parse;parse 500
app;main;write;ksys_write_[k] 300
other;[incomplete];parse 100
other;[incomplete];operator[] 100
`;

function story(title, folded, steps, options) {
  const page = saved(`${title}.html`, kstrobe("report", saved("stacks", folded), "--format", "html"));

  storyAt(title, pathToFileURL(page).href, steps, options);
}

async function search(page, query) {
  await page.getByRole("searchbox").fill(query);
  return page.locator("output").textContent();
}

story("a tooltip gives total and self", STACKS, async (page) => {
  await pointAt(page, 0.6, 4);
  assert.deepEqual(await tooltip(page), ["ksys_write [k]", "Total 30.00% (300)", "Self 30.00% (300)"]);
  await pointAt(page, 0.1, 2);
  assert.deepEqual(await tooltip(page), ["main", "Total 80.00% (800)", "Self 0.00% (0)"]);
  await pointAt(page, 0.9, 5);
  assert.equal(await page.locator(".flame-tooltip").isVisible(), false);
});

story("a click zooms in, and the button zooms out", STACKS, async (page) => {
  await pointAt(page, 0.6, 3);
  await page.mouse.down();
  await page.mouse.up();
  await pointAt(page, 0.05, 4);
  assert.equal((await tooltip(page))[0], "ksys_write [k]");

  await page.getByRole("button", { name: "Reset zoom" }).click();
  await pointAt(page, 0.05, 4);
  assert.equal((await tooltip(page))[0], "parse");
});

story("a search counts each stack once", STACKS, async (page) => {
  assert.equal(await search(page, "PARSE"), "Matched 60.00% (600)");
  assert.equal(await search(page, "^(write|ksys_write)$"), "Matched 30.00% (300)");
  assert.equal(await search(page, "operator["), "Matched 10.00% (100)");
  assert.equal(await search(page, "[incomplete]"), "Matched 20.00% (200)");
  assert.equal(await search(page, "all"), "No match");
});

story("kinds of frame and matches have their own colours", STACKS, async (page) => {
  await pointAt(page, 0.5, 20);
  const user = await colourAt(page, 0.4, 4);
  const kernel = await colourAt(page, 0.7, 4);
  const marker = await colourAt(page, 0.95, 2);
  assert.ok(user.red > user.green && user.green > user.blue + 30, "user frames are orange");
  assert.ok(kernel.blue > kernel.red + 30, "kernel frames are blue");
  assert.ok(marker.red > marker.green + 30 && Math.abs(marker.green - marker.blue) < 30, "markers are red");

  await search(page, "parse");
  const match = await colourAt(page, 0.4, 4);
  assert.ok(match.blue > match.red && match.red > match.green, "matches are purple");
});

story(
  "it starts dark where that is preferred, and can be switched",
  STACKS,
  async (page) => {
    await pointAt(page, 0.5, 20);
    assert.ok((await colourAt(page, 0.4, 4)).red < 180);
    await page.getByRole("button", { name: "Light" }).click();
    assert.ok((await colourAt(page, 0.4, 4)).red > 220);
  },
  { colorScheme: "dark" },
);

story("the keys move, zoom and search", STACKS, async (page) => {
  const reset = page.getByRole("button", { name: "Reset zoom" });

  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.equal((await tooltip(page))[0], "write");
  assert.equal(await reset.isEnabled(), true);
  await page.keyboard.press("Escape");
  assert.equal(await reset.isEnabled(), false);

  await page.keyboard.type("/main");
  assert.equal(await page.locator("output").textContent(), "Matched 80.00% (800)");
});

story("names that hold markup stay text", `${MARKUP};${MARKUP} 1\n`, async (page) => {
  await pointAt(page, 0.5, 2);
  assert.equal((await tooltip(page))[0], MARKUP);
  assert.equal(await page.locator("img").count(), 0);
});

story("the policy stops any other script", STACKS, async (page, surprises) => {
  const title = await page.locator("body").evaluate((body) => {
    const script = body.ownerDocument.createElement("script");
    script.textContent = "document.title = 'ran'";
    body.append(script);
    return body.ownerDocument.title;
  });
  assert.equal(title, "kstrobe: folded");
  assert.match(surprises.pop(), /Content Security Policy/);
});

story("the leaf of a very deep stack can be reached", `app;${"again;".repeat(20000)}leaf 7\n`, async (page) => {
  await pointAt(page, 0.5, 3);
  const bottom = await page.locator(".flame-graph").evaluate((graph) => {
    graph.scrollTop = graph.scrollHeight;
    return graph.clientHeight;
  });
  await pointAt(page, 0.5, bottom / ROW_HEIGHT - 1);
  assert.deepEqual(await tooltip(page), ["leaf", "Total 100.00% (7)", "Self 100.00% (7)"]);
});

story("a profile without samples says so", "app;main 0\n", async (page) => {
  assert.equal(await page.locator("main").textContent(), "This profile has no samples.");
});
