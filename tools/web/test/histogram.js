// SPDX-License-Identifier: GPL-2.0
// A script's histogram, as the module has recorded it. See tests/vm/test_script_policy.py.

import assert from "node:assert/strict";

import * as web from "./harness.js";

const { eventually, facts, settled, story } = web;
const recording = await web.serve(facts.recording);

story("buckets are in their order, with the gaps between them, and filter", recording, async (page) => {
  const card = page.getByRole("region", { name: "Histogram" });
  const texts = (selector) => card.locator(selector).allTextContents();

  await settled(page);
  assert.deepEqual(await texts(".range"), ["(..., 0)", "[0, 2)", "[2, 4)", "[4, 16)", "[16, 32)"]);
  assert.deepEqual(await texts(".count"), ["100", "0", "400", "0", "200"]);

  const widths = await card.locator(".bar").evaluateAll((bars) => bars.map((bar) => bar.offsetWidth));
  assert.deepEqual(
    widths.map((width) => Math.round((4 * width) / widths[2])),
    [1, 0, 4, 0, 2],
  );

  await card.getByRole("link", { name: "[16, 32)" }).click();
  await eventually(async () => assert.deepEqual(await texts(".count"), ["200"]));
});
