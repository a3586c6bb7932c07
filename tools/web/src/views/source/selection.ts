// SPDX-License-Identifier: GPL-2.0
// What is selected. The URL has an instruction's `address`, or a `line` and, among several files, its `path`.

import type { Changes } from "../../shell/address";
import { viewHref } from "../../shell/scope";
import { type Listing, pathOf } from "./listing";

/** Indexes, or -1. An instruction brings its line. */
export interface Selection {
  line: number;
  instruction: number;
}

export function selectionOf(listing: Listing, query: URLSearchParams): Selection {
  const [address, number, path] = [query.get("address"), query.get("line"), query.get("path")];
  const instruction = listing.instructions.findIndex((one) => one.address === address);

  if (instruction >= 0) return { line: listing.instructions[instruction].line, instruction };
  return {
    line: listing.lines.findIndex((one) => String(one.number) === number && (!path || path === pathOf(listing, one))),
    instruction,
  };
}

export function selectLine(listing: Listing, index: number): Changes {
  const line = listing.lines[index];

  return { address: "", line: String(line.number), path: listing.files.length > 1 ? pathOf(listing, line) : "" };
}

export function selectAddress(address: string): Changes {
  return { address, line: "", path: "" };
}

/** A link to another function, in the same binary if it is there. */
export function functionHref(listing: Listing, name: string, changes: Changes = {}): string {
  return viewHref("source", { function: name, binary: listing.id, ...changes });
}
