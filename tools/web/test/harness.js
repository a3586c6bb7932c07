// SPDX-License-Identifier: GPL-2.0
// What the stories in this folder share. tests/user/stories.py runs them, and gives them facts as JSON.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { URL, URLSearchParams } from "node:url";
import { chromium } from "playwright-core";
import { printed } from "./printf.js";

export const ROW_HEIGHT = 20;
export const MARKUP = '</script><!--<script><img src=x onerror="alert(1)">&amp';

/** `chromium` and `kstrobe` are programs. The others are the test's own. */
export const facts = JSON.parse(process.argv[2]);
export const folder = mkdtempSync(join(tmpdir(), "kstrobe-stories-"));

const PATIENCE_MS = facts.patienceMs ?? 60_000;
const browser = await chromium.launch({ executablePath: facts.chromium, args: ["--disable-quic"] });
const servers = [];

after(async () => {
  await browser.close();
  for (const server of servers) server.kill();
  rmSync(folder, { recursive: true });
});

export function kstrobe(...args) {
  return execFileSync(facts.kstrobe, args, { encoding: "utf-8", stdio: "pipe", maxBuffer: 1 << 28 });
}

export function kstrobeJson(...args) {
  return JSON.parse(kstrobe(...args, "--format", "json"));
}

/** Gives the path. */
export function saved(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/** Starts `kstrobe web`, and gives its URL. */
export async function serve(...args) {
  const server = spawn("setpriv", ["--pdeathsig", "KILL", facts.kstrobe, "web", ...args]);

  servers.push(server);
  const ended = once(server, "exit").then(() => [undefined]);
  const [url] = await Promise.race([once(createInterface(server.stdout), "line"), ended]);

  assert.ok(url, String(server.stderr.read()));
  return url;
}

/** A URL with these keys. */
export function at(url, keys) {
  return `${url}?${new URLSearchParams(keys)}`;
}

/**
 * Opens `url` at a laptop's size. Every story also shows that the page logs no error, opens no dialog, and asks
 * nothing of any other origin. A refusal by the server is no error of the page's.
 */
export function story(title, url, steps, options = {}) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
    const isOwn = (asked) => asked === url || (url.startsWith("http") && new URL(asked).origin === new URL(url).origin);
    const isRefusal = (text) => text.startsWith("Failed to load resource: the server responded");
    const surprises = [];

    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("console", (entry) => entry.type() === "error" && !isRefusal(entry.text()) && surprises.push(entry.text()));
    page.on("dialog", (dialog) => surprises.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => isOwn(request.url()) || surprises.push(request.url()));
    try {
      await page.goto(url);
      await steps(page, surprises);
      assert.deepEqual(surprises, []);
    } finally {
      await page.close();
    }
  });
}

/** Tries `check` until it throws nothing. */
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await setTimeout(50)) {
    try {
      return await check();
    } catch {
      continue;
    }
  }
  return check();
}

/** Waits until nothing on the page is loading. */
export async function settled(page) {
  await page.locator("main").waitFor();
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
  await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
}

/** Waits until the page's URL has this value, which is null for none. */
export function urlHas(page, key, value) {
  return eventually(() => assert.equal(new URL(page.url()).searchParams.get(key), value));
}

/** The text of each cell, by row. */
export function cells(page, table) {
  return page
    .getByRole("table", { name: table })
    .evaluate(({ tBodies }) => [...tBodies[0].rows].map((row) => [...row.cells].map((cell) => cell.textContent)));
}

export function percent(value, whole) {
  return `${printed(2, (100 * value) / whole)}%`;
}

/** Of the flame graph within `scope`, which is a page or a locator. */
export async function pointAt(scope, fraction, row) {
  const canvas = scope.locator(".flame-graph canvas");
  const box = await canvas.boundingBox();

  await canvas.page().mouse.move(box.x + box.width * fraction, box.y + (row + 0.5) * ROW_HEIGHT);
}

export async function clickAt(page, fraction, row) {
  await pointAt(page, fraction, row);
  await page.mouse.down();
  await page.mouse.up();
}

export function tooltip(scope) {
  return scope.locator(".flame-tooltip > div").allTextContents();
}

export function colourAt(scope, fraction, row) {
  return scope.locator(".flame-graph canvas").evaluate(
    (canvas, [x, y]) => {
      const [red, green, blue] = canvas.getContext("2d").getImageData(canvas.width * x, y, 1, 1).data;
      return { red, green, blue };
    },
    [fraction, row * ROW_HEIGHT + 3],
  );
}

/** From one fraction of the element's width to another. */
export async function drag(element, from, to) {
  const { x, y, width, height } = await element.boundingBox();
  const { mouse } = element.page();

  await mouse.move(x + width * from, y + height / 2);
  await mouse.down();
  await mouse.move(x + width * to, y + height / 2, { steps: 4 });
  await mouse.up();
}

/** Gives the path of the file. */
export async function download(page, name) {
  const started = page.waitForEvent("download");

  await page.getByText("Download").click();
  await page.getByRole("button", { name, exact: true }).click();
  return (await started).path();
}
