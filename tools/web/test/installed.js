// SPDX-License-Identifier: GPL-2.0
// The viewer as packaged programs serve it. Both have a batch in which "hot" weighs three times what "cold" does.

import assert from "node:assert/strict";

import { cells, eventually, facts, story } from "./harness.js";

for (const server of ["web", "collector"]) {
  story(`the packaged ${server} serves the page, its style and its data`, `${facts[server]}/`, async (page) => {
    await page.locator(".uplot canvas").waitFor();
    assert.equal(await page.evaluate("getComputedStyle(document.querySelector('main')).display"), "flex");

    await page.getByRole("link", { name: "Flame graph", exact: true }).click();
    await eventually(async () => {
      const [hot, cold] = (await cells(page, "Functions")).map(([self, , name]) => `${name} ${self}`);

      assert.deepEqual([hot, cold], ["hot 75.00%", "cold 25.00%"]);
    });
  });
}
