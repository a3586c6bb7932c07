// SPDX-License-Identifier: GPL-2.0
// The colours of a flame graph. They are set in flame_graph.css, where a canvas cannot see them by itself.

import type { FrameKind } from "./call_tree";

const SHADES = 8;

function shadeOf(name: string): number {
  let hash = 0;

  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
  return hash % SHADES;
}

export class Palette {
  readonly text: string;
  readonly match: string;
  readonly cursor: string;
  readonly font: string;
  private readonly shades: Record<FrameKind, string[]>;

  constructor(themed: Element) {
    const style = getComputedStyle(themed);
    const property = (name: string): string => style.getPropertyValue(`--flame-${name}`).trim();
    const shadesOf = (kind: FrameKind): string[] => {
      const [hue, saturation, lightness] = property(kind).split(" ").map(parseFloat);

      return Array.from(
        { length: SHADES },
        (_, shade) => `hsl(${hue + 2.5 * shade - 9} ${saturation}% ${lightness + ((shade * 3) % SHADES) - 4}%)`,
      );
    };

    this.text = property("text");
    this.match = property("match");
    this.cursor = property("cursor");
    this.font = `${style.fontSize} ${style.fontFamily}`;
    this.shades = {
      user: shadesOf("user"),
      kernel: shadesOf("kernel"),
      marker: shadesOf("marker"),
      label: shadesOf("label"),
    };
  }

  /** A name keeps its shade wherever it appears. */
  fill(kind: FrameKind, name: string): string {
    return this.shades[kind][shadeOf(name)];
  }
}
