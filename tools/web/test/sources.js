// SPDX-License-Identifier: GPL-2.0
// For tests of the sources that need no browser.

import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { URL } from "node:url";

/** All that these files of src/ export. */
export function importSources(...names) {
  const bundle = execFileSync("esbuild", ["--bundle", "--format=esm"], {
    input: names.map((name) => `export * from "./${name}";`).join(""),
    cwd: new URL("../src", import.meta.url),
  });

  return import(`data:text/javascript;base64,${Buffer.from(bundle).toString("base64")}`);
}
