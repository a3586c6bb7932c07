// SPDX-License-Identifier: GPL-2.0
// The colours of a flame graph. They are set in flame_graph.css, where a canvas cannot see them by itself.

import type { Frames } from "./call_tree";

const SHADES = 8;

/** Each is a colour's name in the style sheet. */
const FAMILIES = {
  user: "C and other native",
  cxx: "C++",
  rust: "Rust",
  go: "Go",
  python: "Python",
  javascript: "JavaScript",
  java: "Java",
  jit: "Other JIT",
  kernel: "Kernel",
  marker: "Broken stack",
  label: "Thread or label",
};

type Family = keyof typeof FAMILIES;

const BY_LANGUAGE: Partial<Record<string, Family>> = {
  "c++": "cxx",
  rust: "rust",
  go: "go",
  python: "python",
  javascript: "javascript",
  java: "java",
  erlang: "jit",
  jit: "jit",
};

function familyOf(frames: Frames, frame: number): Family {
  return frames.kinds[frame] === "user" ? (BY_LANGUAGE[frames.languages[frame]] ?? "user") : frames.kinds[frame];
}

/** As CSS takes it. */
export function swatchOf(frames: Frames, frame: number): string {
  return `hsl(var(--flame-${familyOf(frames, frame)}))`;
}

/** The colours that these frames have. */
export function legendOf(frames: Frames): [swatch: string, title: string][] {
  const present = new Set<string>(frames.names.map((_, frame) => familyOf(frames, frame)));

  return Object.entries(FAMILIES)
    .filter(([family]) => present.has(family))
    .map(([family, title]) => [`hsl(var(--flame-${family}))`, title]);
}

export function hashOf(name: string): number {
  let hash = 0;

  for (let i = 0; i < Math.min(name.length, 200); i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
  return hash;
}

export class Palette {
  readonly text: string;
  readonly match: string;
  readonly cursor: string;
  readonly font: string;
  private readonly property: (name: string) => string;
  private readonly colours = new Map<string, number[]>();

  constructor(themed: Element) {
    const style = getComputedStyle(themed);

    this.property = (name) => style.getPropertyValue(`--flame-${name}`).trim();
    this.text = this.property("text");
    this.match = this.property("match");
    this.cursor = this.property("cursor");
    this.font = `${style.fontSize} ${style.fontFamily}`;
  }

  /** A name keeps its shade wherever it appears. */
  fill(frames: Frames, frame: number): string {
    const [hue, saturation, lightness] = this.colour(familyOf(frames, frame));
    const shade = hashOf(frames.names[frame]) % SHADES;

    return `hsl(${hue + 1.5 * shade - 5} ${saturation}% ${lightness + ((shade * 3) % SHADES) - 4}%)`;
  }

  /** From -1 to 1. The root of it lets a change of a tenth show. */
  tint(change: number): string {
    const [hue, saturation, lightness] = this.colour(change > 0 ? "more" : change < 0 ? "less" : "label");
    const plain = this.colour("label")[2];
    const strength = change ? Math.sqrt(Math.abs(change)) : 1;

    return `hsl(${hue} ${saturation * (0.4 + 0.6 * strength)}% ${plain + (lightness - plain) * strength}%)`;
  }

  private colour(name: string): number[] {
    const colour = this.colours.get(name) ?? this.property(name).split(" ").map(parseFloat);

    this.colours.set(name, colour);
    return colour;
  }
}
