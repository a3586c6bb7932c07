// SPDX-License-Identifier: GPL-2.0
// The source view on the module's recording. `told` has the rows of `kstrobe annotate --by-address` for some functions.

import assert from "node:assert/strict";

import { at, cells, eventually, facts, kstrobeJson, percent, settled, story, urlHas } from "./harness.js";
import { CODE, grid, LINES, rowsOf, rowWith, selectedIn, sourceAt } from "./source_panes.js";

const { url, told, lines } = facts;
const report = kstrobeJson("report", facts.recording);

/** What the page must show for the command's share. */
function shown(share) {
  return share ? `${share.toFixed(2)}%` : "";
}

/** Of a function's instructions, each with the line that the command prints at or above it. */
function codeOf(name) {
  let line = 0;

  return told[name]
    .map((row) => ({ ...row, line: (line = row.line || line), address: row.address.toString(16) }))
    .filter((row) => row.address !== "0");
}

for (const name of Object.keys(told)) {
  story(`${name} has the command's shares`, sourceAt(url, name), async (page) => {
    const hot = (await rowsOf(page, LINES)).map((row) => row.cells.slice(0, 4)).filter(([, total]) => total);
    const expected = told[name].filter((row) => row.total).sort((a, b) => a.line - b.line);
    const { total } = report.rows.find((row) => row.function === name);

    assert.deepEqual(
      hot,
      expected.map((row) => [shown(row.self), shown(row.total), String(row.line), row.source]),
    );
    await page.getByText(`Total ${percent(total, report.weight)}`).waitFor();
    if (name === "leaf") return page.getByText("Python is interpreted, so there are no instructions.").waitFor();
    assert.deepEqual(
      (await rowsOf(page, CODE)).map(({ cells: [, share, , address] }) => [share, address]),
      codeOf(name).map((row) => [shown(row.share), row.address]),
    );
  });
}

story("the hottest functions lead to their source, and Back to them", at(url, { view: "source" }), async (page) => {
  await settled(page);
  const [self, , , , name] = (await cells(page, "Functions"))[0];
  assert.deepEqual(
    [self, name.replace(" [k]", "")],
    [percent(report.rows[0].self, report.weight), report.rows[0].function],
  );

  await page.getByRole("link", { name: "inner", exact: true }).click();
  await rowWith(page, LINES, String(lines.body)).getByText("sum = sum * 3 + i;").waitFor();
  await page.goBack();
  await page.getByRole("heading", { name: "Choose a function" }).waitFor();
});

story("a line marks its instructions, and an instruction its line", sourceAt(url, "inner"), async (page) => {
  const marked = async () => (await rowsOf(page, CODE)).filter((row) => row.isMarked).map((row) => row.cells[3]);
  const of = (line) => codeOf("inner").flatMap((row) => (row.line === line ? [row.address] : []));

  assert.deepEqual(await marked(), []);
  await rowWith(page, LINES, String(lines.body)).click();
  await urlHas(page, "line", String(lines.body));
  assert.ok(of(lines.body).length > 1);
  assert.deepEqual(await marked(), of(lines.body));

  await rowWith(page, CODE, of(lines.loop)[0]).getByRole("gridcell").first().click();
  await urlHas(page, "address", of(lines.loop)[0]);
  await page.reload();
  assert.equal((await selectedIn(page, LINES)).cells[2], String(lines.loop));
  assert.deepEqual(await marked(), of(lines.loop));

  await page.goBack();
  await eventually(async () => assert.deepEqual(await marked(), of(lines.body)));
});

story("a jump is an arrow and a link, and the keys follow it", sourceAt(url, "hot"), async (page) => {
  const code = codeOf("hot");
  const jump = code.find((row) => row.instruction.startsWith("jne"));
  const target = /0x(\w+)/.exec(jump.instruction)[1];
  const middle = async (address) => (await rowWith(page, CODE, address).boundingBox()).y + 10;

  await page.getByRole("link", { name: `0x${target}` }).click();
  await urlHas(page, "address", target);
  const arrow = await page.locator(".arrows .selected").boundingBox();
  assert.ok(Math.abs(arrow.y - (await middle(target))) < 9);
  assert.ok(Math.abs(arrow.y + arrow.height - (await middle(jump.address))) < 9);

  await grid(page, CODE).focus();
  for (let at = code.findIndex((row) => row.address === target); code[at] !== jump; at++) {
    await page.keyboard.press("ArrowDown");
    await urlHas(page, "address", code[at + 1].address);
  }
  await page.keyboard.press("Enter");
  await urlHas(page, "address", target);
});

story("calls and inlined code lead down to the hottest line", sourceAt(url, "mid"), async (page) => {
  await rowWith(page, LINES, String(lines.mid)).getByRole("link", { name: "hot" }).click();
  await rowWith(page, LINES, String(lines.hot)).getByText("inlined outer").waitFor();

  await grid(page, CODE).getByRole("row").filter({ hasText: "lea" }).getByRole("gridcell").first().click();
  const chain = `inner layers.c:${lines.body}, inlined at outer layers.c:${lines.outer}, inlined at layers.c:${lines.hot}`;
  await page.getByRole("status", { name: "Selection" }).getByText(chain).getByRole("link", { name: "inner" }).click();
  await page.getByRole("heading", { name: "inner" }).waitFor();
  assert.equal((await selectedIn(page, LINES)).cells[2], String(lines.body));
  await grid(page, CODE).getByText("in hot").waitFor();
});

story("a key steps through the lines from the hottest", sourceAt(url, "leaf"), async (page) => {
  const totals = told.leaf.map((row) => row.total).filter(Boolean);

  assert.ok(totals.length > 1);
  await grid(page, LINES).waitFor();
  for (const total of totals.sort((a, b) => b - a)) {
    await page.keyboard.press("n");
    assert.equal((await selectedIn(page, LINES)).cells[1], shown(total));
  }
});

const kernel = `${report.rows.find((row) => row.kind === "kernel").function} [k]`;

story("the kernel without its vmlinux says what is missing", sourceAt(url, kernel), async (page) => {
  await page.getByRole("heading", { name: kernel }).waitFor();
  await page.getByText("The kernel’s lines come from its vmlinux").waitFor();
  await page.getByText("There is no disassembly of [kernel]").waitFor();
});
