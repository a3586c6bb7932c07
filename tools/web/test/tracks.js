// SPDX-License-Identifier: GPL-2.0
// What the timeline's stories share. A place is a share of the tracks' width, and pixels below a track's name.

import assert from "node:assert/strict";
import { URL } from "node:url";
import { eventually, settled } from "./harness.js";

/** From the row that a track's name stands beside. */
export const SPAN_ROW = -17;

export function canvasOf(page) {
  return page.locator(".timeline-stage canvas");
}

export function nameOf(page, track) {
  return page.locator(".timeline-name").getByRole("button", { name: track, exact: true });
}

export async function trackNames(page) {
  await canvasOf(page).waitFor();
  await settled(page);
  return page.locator(".timeline-name .name").allTextContents();
}

export async function placeOf(page, track, share, below = 0) {
  const [name, canvas] = [await nameOf(page, track).boundingBox(), await canvasOf(page).boundingBox()];

  return [canvas.x + canvas.width * share, name.y + name.height / 2 + below];
}

export async function drag(page, track, from, to) {
  await page.mouse.move(...(await placeOf(page, track, from)));
  await page.mouse.down();
  await page.mouse.move(...(await placeOf(page, track, to)), { steps: 3 });
  await page.mouse.up();
}

/** Its title, its facts by name, and its frames. */
export function shownTooltip(page) {
  return page.locator(".timeline-tooltip").evaluate((box) => ({
    title: box.firstChild.textContent,
    facts: Object.fromEntries(
      [...box.querySelectorAll("dt")].map((key) => [key.textContent, key.nextSibling.textContent]),
    ),
    frames: [...box.querySelectorAll("li")].map((frame) => frame.textContent),
  }));
}

export async function tooltipAt(page, ...place) {
  await page.mouse.move(...(await placeOf(page, ...place)));
  await settled(page);
  return shownTooltip(page);
}

/** Of the nine pixels from left to right around a place, as "#rrggbb". */
export async function coloursAt(page, ...place) {
  await settled(page);
  return canvasOf(page).evaluate(
    (canvas, [x, y]) => {
      const box = canvas.getBoundingClientRect();
      const { data } = canvas.getContext("2d").getImageData(x - box.x - 4, y - box.y, 9, 1);
      const hex = [...data].map((byte) => byte.toString(16).padStart(2, "0")).join("");

      return hex.match(/.{8}/g).map((pixel) => `#${pixel.slice(0, 6)}`);
    },
    await placeOf(page, ...place),
  );
}

/** Waits until the flame graph's heading has these: what is selected, and then its weights. */
export function selectionIs(page, ...texts) {
  const heading = page.locator(".timeline-stacks > .toolbar").locator("strong, .switch a");

  return eventually(async () => assert.deepEqual((await heading.allTextContents()).slice(0, texts.length), texts));
}

export function urlValue(page, key) {
  return new URL(page.url()).searchParams.get(key);
}

/** Waits until a search of the selection's flame graph says this. */
export async function searchFinds(page, text, result) {
  await page.getByRole("searchbox", { name: "Search" }).fill(text);
  await eventually(async () => assert.equal(await page.locator(".timeline-stacks output").textContent(), result));
}
