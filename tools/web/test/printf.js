// SPDX-License-Identifier: GPL-2.0
// Numbers as the C library rounds them, and so as the commands print them.

import { execFileSync } from "node:child_process";
import { env } from "node:process";

/** Several values come a line each. */
export function printed(digits, ...values) {
  const exact = values.map((value) => value.toFixed(100));
  const options = { env: { ...env, LC_ALL: "C" }, encoding: "utf-8" };

  return execFileSync("printf", [`%.${digits}f\n`, ...exact], options).trim();
}
