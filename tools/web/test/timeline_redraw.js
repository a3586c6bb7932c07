// SPDX-License-Identifier: GPL-2.0
// Measures, for tests/bench/timeline_redraw.py, how long each turn of the wheel takes to be drawn.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { at, facts, serve, settled, story } from "./harness.js";
import { canvasOf } from "./tracks.js";

const TURNS = 24;
const server = await serve(facts.recording);
const results = {};

/** Until the end of the frame that shows a turn: a task that the frame posts runs after that. */
const AWAIT_TURN = `window.drawn = new Promise((done) => addEventListener("wheel", ({ timeStamp }) => {
  const arrival = performance.now();
  const channel = new MessageChannel();

  channel.port1.onmessage = () => done({ drawing_ms: performance.now() - arrival, delivery_ms: arrival - timeStamp });
  requestAnimationFrame(() => channel.port2.postMessage(0));
}, { once: true, capture: true })); 0`;

function checksumOf(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);

  return new Uint32Array(data.buffer).reduce((sum, pixel) => (sum * 31 + pixel) | 0);
}

for (const [name, { keys, ...options }] of Object.entries(facts.scenes)) {
  story(
    name,
    `${server}viewer.svg`,
    async (page) => {
      const began = Date.now();
      await page.goto(at(server, { view: "timeline", ...keys }));
      await canvasOf(page).waitFor();
      await settled(page);
      const result = (results[name] = { load_ms: Date.now() - began, turns: [] });

      await canvasOf(page).hover();
      await page.keyboard.down("Control");
      for (let turn = 0; turn < 2 * TURNS; turn++) {
        const before = await canvasOf(page).evaluate(checksumOf);

        await page.evaluate(AWAIT_TURN);
        await page.mouse.wheel(0, turn < TURNS ? -120 : 120);
        result.turns.push(await page.evaluate("window.drawn"));
        assert.notEqual(await canvasOf(page).evaluate(checksumOf), before);
      }
      writeFileSync(facts.results, JSON.stringify(results));
    },
    options,
  );
}
