// SPDX-License-Identifier: GPL-2.0
// The source view on a made-up profile: odd names, what is missing, and a very long function.

import assert from "node:assert/strict";

import { cells, eventually, facts, MARKUP, serve, story, urlHas } from "./harness.js";
import { CODE, grid, LINES, rowsOf, selectedIn, sourceAt } from "./source_panes.js";

const url = await serve(facts.profile, "--source-dir", facts.folder, "--symbols", facts.folder);

story("markup in names, paths and source stays text", sourceAt(url, "caller"), async (page) => {
  await grid(page, CODE).getByRole("link", { name: MARKUP }).click();
  await page.getByRole("heading", { name: MARKUP }).waitFor();
  await grid(page, LINES).getByText(`/* ${MARKUP} \\u202e */`).waitFor();
  await page.getByText("/<img src=x>.c, from").waitFor();
  await page.getByText(/\/<b>app$/).waitFor();
  assert.equal(await page.locator("main img, main script, main b").count(), 0);
});

story("a long function opens at its hottest place, with few rows in the page", sourceAt(url, "vast"), async (page) => {
  const rows = await rowsOf(page, CODE);

  assert.ok(rows.length < 100);
  assert.ok(rows.find(({ cells }) => cells[1] === "75.00%" && cells[3] === facts.hottest).isInSight);
  await page.getByText("only those with samples are listed").waitFor();
  await page.getByText("There is no debug data for this function.").waitFor();

  await grid(page, CODE).press("End");
  const last = await eventually(async () => (await selectedIn(page, CODE)).cells);
  assert.deepEqual([last[1], last[3]], ["25.00%", facts.last]);
  assert.ok((await selectedIn(page, CODE)).isInSight);

  await page.locator(".heat-strip i").first().click();
  await urlHas(page, "address", facts.hottest);
  assert.ok((await selectedIn(page, CODE)).isInSight);
});

story("each binary is offered, and a source that is missing is named", sourceAt(url, "shared"), async (page) => {
  await page.getByText("The source /src/one.c is not shown: it is not in a source folder").waitFor();
  await page.getByText("There is no disassembly of /lib/one.so: the build that was sampled is not here").waitFor();
  assert.deepEqual((await rowsOf(page, LINES))[0].cells.slice(0, 3), ["100.00%", "100.00%", "7"]);

  await page.getByLabel("Binary").selectOption({ label: "25.00% in two.so cdcdcdcd" });
  await page.getByText("The source /src/two.c is not shown").waitFor();
  await page.goBack();
  await page.getByText("The source /src/one.c is not shown").waitFor();
});

story("a short C++ name offers its instances", sourceAt(url, "shop::Mill::grind"), async (page) => {
  await page.getByRole("table", { name: "Functions" }).waitFor();
  assert.deepEqual(await cells(page, "Functions"), [
    ["30.00%", "30.00%", "shop::Mill<long>::grind(long const&, int) &"],
    ["20.00%", "20.00%", "shop::Mill<double>::grind(double const&, int) &"],
  ]);
  await page.getByRole("link", { name: "<double>" }).click();
  await page.getByText("Total 20.00%").waitFor();
  await grid(page, CODE).getByText("::turn templates.cpp").first().waitFor();
});

for (const [name, keys, text] of [
  ["share", {}, "these are like it:"],
  ["shared", { where: "function == caller" }, "has no samples of timer that match"],
  ["xz+0x1f", {}, "is a place without a symbol"],
  ["bare", {}, "There are neither lines nor instructions"],
]) {
  story(`${name} has nothing to show, and a way on`, sourceAt(url, name, keys), async (page) => {
    await page.getByText(text).waitFor();
    await page.getByRole("link", { name: "All functions" }).click();
    await page.getByRole("table", { name: "Functions" }).waitFor();
  });
}
