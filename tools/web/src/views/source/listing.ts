// SPDX-License-Identifier: GPL-2.0
// The answer of /v1/annotate, which docs/api.md describes.

import type { Summary } from "../../shell/answers";

export interface Share {
  self: number;
  total: number;
}

export interface Name {
  name: string;
  /** What to ask for to see it; null where it has no samples. */
  function: string | null;
}

export interface Binary extends Share {
  id: string;
  path: string;
  build_id: string;
}

export interface SourceFile {
  path: string;
  origin: "folder" | "upload" | "debuginfod" | null;
  found_as: string | null;
  problem: string | null;
  is_newer: boolean;
}

export interface Line extends Share {
  file: number | null;
  number: number;
  text: string | null;
}

export interface Inline extends Name {
  path: string;
  number: number;
  caller: number | null;
}

export interface Instruction extends Share {
  address: string;
  size: number;
  text: string;
  line: number;
  inline: number | null;
  jump: string | null;
  target: Name | null;
  host: Name | null;
}

export interface Listing extends Binary {
  function: string;
  is_kernel: boolean;
  language: string;
  code_problem: string | null;
  files: SourceFile[];
  lines: Line[];
  inlines: Inline[];
  instructions: Instruction[];
}

export interface Annotation extends Summary {
  candidates: string[];
  binaries: Binary[];
  listing: Listing | null;
}

/** From the innermost. */
export function inlinesOf(listing: Listing, instruction: Instruction): Inline[] {
  const chain: Inline[] = [];

  for (let at = instruction.inline; at !== null; at = listing.inlines[at].caller) chain.push(listing.inlines[at]);
  return chain;
}

export function pathOf(listing: Listing, line: Line): string {
  return line.file === null ? "" : listing.files[line.file].path;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function describePlace(path: string, number: number): string {
  return number ? `${baseName(path)}:${number}` : baseName(path);
}

/** The indexes of those with samples, the hottest first. */
export function byHeat(shares: readonly Share[]): number[] {
  return [...shares.keys()].filter((index) => shares[index].total).sort((a, b) => shares[b].total - shares[a].total);
}

/** A function that a line has inlined or calls, with its part of the line's total. */
export interface Use extends Name {
  isInlined: boolean;
  total: number;
}

export interface LineCode {
  instructions: number[];
  /** The hottest first. */
  uses: Use[];
}

/** For each line. */
export function codeByLine(listing: Listing): LineCode[] {
  const code = listing.lines.map((): LineCode => ({ instructions: [], uses: [] }));

  listing.instructions.forEach((instruction, index) => {
    const { instructions, uses } = code[instruction.line];
    const inline = inlinesOf(listing, instruction).at(-1);
    const used = inline ?? instruction.target;
    const total = inline ? instruction.total : instruction.total - instruction.self;

    instructions.push(index);
    if (!used) return;
    const known = uses.find((use) => use.name === used.name && use.function === used.function);
    if (known) known.total += total;
    else uses.push({ name: used.name, function: used.function, isInlined: Boolean(inline), total });
  });
  for (const { uses } of code) uses.sort((a, b) => b.total - a.total);
  return code;
}
