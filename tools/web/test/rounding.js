// SPDX-License-Identifier: GPL-2.0
// The viewer's figures against printf's.

import assert from "node:assert/strict";
import { test } from "node:test";

import { printed } from "./printf.js";
import { importSources } from "./sources.js";

const { describeAmount, describePercent, fixed } = await importSources("amount");

test("an exact half goes to the even digit", () => {
  assert.equal(describeAmount(684_250, "nanoseconds"), "684.2 µs");
  assert.equal(describeAmount(684_750_000, "nanoseconds"), "684.8 ms");
  assert.equal(describeAmount(1_125_000_000, "nanoseconds"), "1.12 s");
  assert.equal(describePercent(1, 32), "3.12%");
});

test("halves, and what is only near one, are rounded as by printf", () => {
  for (const divisor of [8, 200, 1000]) {
    const values = Array.from({ length: 3000 }, (_, step) => step / divisor);

    for (const digits of [0, 1, 2]) {
      assert.equal(values.map((value) => fixed(value, digits)).join("\n"), printed(digits, ...values));
    }
  }
});
