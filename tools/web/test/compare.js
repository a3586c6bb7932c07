// SPDX-License-Identifier: GPL-2.0
// The comparison. In the recording `new`, parse takes three times as long as in `old`; `both` has one after the other.

import assert from "node:assert/strict";
import { URL } from "node:url";

import * as web from "./harness.js";

const { at, cells, eventually, facts, percent, pointAt, settled, story, tooltip } = web;
const twoFiles = at(await web.serve(facts.old, facts.new), { view: "compare" });
const oneFile = at(await web.serve(facts.both), { view: "compare" });

/** The rows come in the command's order, with its changes of self and total. */
function assertChanges(page, ...args) {
  const { rows } = web.kstrobeJson("diff", ...args);
  const assertCell = (text, { before, after, change }) => {
    if (!before || !after) assert.equal(text, before ? "gone" : after ? "new" : "");
    else assert.ok(Math.abs(parseFloat(text.replace("−", "-")) - 100 * change) <= 0.5, `${text} for ${change}`);
  };

  return eventually(async () => {
    const shown = await cells(page, "Changes");

    assert.equal(shown.length, Math.min(rows.length, 100));
    shown.forEach(([name, , , self, total], index) => {
      assert.equal(name.replace(" [k]", ""), rows[index].function);
      assertCell(self, rows[index].self);
      assertCell(total, rows[index].total);
    });
    return rows;
  });
}

/** Points at the call of `name` that main makes. */
async function find(page, name) {
  for (let fraction = 0.02; fraction < 1; fraction += 0.04) {
    await pointAt(page, fraction, 5);
    if ((await tooltip(page))[0] === name) return fraction;
  }
  assert.fail(`the graph has no ${name}`);
}

story("two files are compared as the command compares them", twoFiles, async (page) => {
  await assertChanges(page, facts.old, facts.new);
  const [before, after] = [facts.old, facts.new].map((file) => {
    const whole = "__libc_start_main reaches parse and not kind == marker";
    const { weight, unfiltered } = web.kstrobeJson("report", file, "--where", whole);

    return percent(weight, unfiltered.weight);
  });

  const grown = await web.colourAt(page, await find(page, "parse"), 5);
  assert.ok(grown.red > grown.blue + 40);
  assert.deepEqual(
    (await tooltip(page)).slice(1, 3).map((line) => line.split(" (")[0]),
    [`Before ${before}`, `After ${after}`],
  );

  await page.getByLabel("File before").selectOption("2");
  await page.getByLabel("File after").selectOption("1");
  await assertChanges(page, facts.new, facts.old);
  const shrunk = await web.colourAt(page, await find(page, "parse"), 5);
  assert.ok(shrunk.blue > shrunk.red + 40);

  await page.getByLabel("Scale").selectOption("rate");
  await assertChanges(page, facts.new, facts.old, "--scale", "rate");
});

story("two sets of labels are compared", oneFile, async (page) => {
  const conditions = ["executable =~ old/app", "executable =~ new/app"];

  await page.getByText("Choose what to compare").waitFor();
  for (const [side, condition] of [
    ["before", "executable =~ ("],
    ["before", conditions[0]],
    ["after", conditions[1]],
  ]) {
    await page.getByRole("combobox", { name: `Condition ${side}` }).fill(condition);
    await page.keyboard.press("Enter");
    if (!conditions.includes(condition)) await page.getByRole("region", { name: "Before" }).locator("mark").waitFor();
  }
  const rows = await assertChanges(page, facts.both, "--before", conditions[0], "--after", conditions[1]);
  assert.equal(rows.find((row) => row.function === "parse").total.significant, true);
});

story("two ranges are compared", oneFile, async (page) => {
  const conditionOf = (side) => {
    const keys = new URL(page.url()).searchParams;

    return `time >= @${keys.get(`${side}-from`)} and time < @${keys.get(`${side}-to`)}`;
  };

  for (const [name, from, to] of [
    ["Before", 0.02, 0.4],
    ["After", 0.65, 0.98],
  ]) {
    await settled(page);
    await web.drag(page.getByRole("region", { name }).locator(".u-over"), from, to);
    await page
      .getByRole("region", { name })
      .getByRole("link", { name: /^Clear/ })
      .waitFor();
  }
  await assertChanges(page, facts.both, "--before", conditionOf("before"), "--after", conditionOf("after"));
});

// The collector has `old` and `new`.
const newSince = `@${Math.floor(web.kstrobeJson("report", facts.new).start_unix_ns / 1e9)}`;

story(
  "a collector compares its time with the time before",
  at(facts.collector, { view: "compare", since: newSince }),
  async (page) => {
    const rows = await assertChanges(page, "--server", facts.collector, "--since", newSince);

    assert.equal(rows.find((row) => row.function === "parse").total.significant, true);
  },
);
