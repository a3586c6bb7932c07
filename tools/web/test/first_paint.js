// SPDX-License-Identifier: GPL-2.0
// For tests/bench/first_paint.py: prints the milliseconds from asking for `url` until `selector` has been painted.

import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

const { chromium: executablePath, url, selector, runs, patienceMs } = JSON.parse(process.argv[2]);
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });

// A frame's callback comes before its painting, and a task that it posts comes after.
const WATCH = `window.painted = new Promise(function look(done) {
  requestAnimationFrame(() =>
    document.querySelector(${JSON.stringify(selector)}) ? setTimeout(() => done(performance.now())) : look(done));
})`;

for (let run = 0; run < runs; run++) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });

  await page.addInitScript(WATCH);
  await page.goto(url, { waitUntil: "commit", timeout: patienceMs });
  const painted = await Promise.race([page.evaluate("window.painted"), setTimeout(patienceMs, 0, { ref: false })]);

  if (!painted) throw new Error(`Timeout ${patienceMs}ms exceeded`);
  process.stdout.write(`${painted}\n`);
  await page.close();
}
await browser.close();
