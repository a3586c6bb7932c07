// SPDX-License-Identifier: GPL-2.0
// A timeline's colours in one theme, as pixels. They are set in timeline.css.

import { hashOf, Palette } from "../../graph/palette";
import { type Events, STATES } from "./events";
import type { Raster } from "./raster";

/** Hues that follow each other by this lie far apart, however many there are. */
const GOLDEN_ANGLE = 137.5;

export class Colours {
  readonly palette: Palette;
  readonly states: number[];
  private readonly style: CSSStyleDeclaration;
  private readonly byFrame: Uint32Array;
  private readonly byThread: Uint32Array;
  private readonly bySet: Uint32Array;
  private readonly properties = new Map<string, string>();

  constructor(
    themed: Element,
    private readonly events: Events,
    private readonly raster: Raster,
  ) {
    this.palette = new Palette(themed);
    this.style = getComputedStyle(themed);
    this.states = STATES.map((state) => this.pixel(state));
    this.byFrame = new Uint32Array(events.head.frames.names.length);
    this.byThread = new Uint32Array(events.head.threads.length);
    this.bySet = new Uint32Array(events.columns.set_thread.length);
  }

  css(name: string): string {
    const value = this.properties.get(name) ?? this.style.getPropertyValue(`--timeline-${name}`).trim();

    this.properties.set(name, value);
    return value;
  }

  pixel(name: string): number {
    return this.raster.colour(this.css(name));
  }

  ofFrame(frame: number): number {
    return (this.byFrame[frame] ||= this.raster.colour(this.palette.fill(this.events.head.frames, frame)));
  }

  ofThread(thread: number): number {
    return (this.byThread[thread] ||= this.ofHue(thread * GOLDEN_ANGLE));
  }

  /** A name has the same one in every timeline. */
  ofSpan(event: number): number {
    return (this.bySet[this.events.columns.set[event]] ||= this.ofHue(190 + (hashOf(this.events.nameOf(event)) % 150)));
  }

  private ofHue(hue: number): number {
    return this.raster.colour(`hsl(${Math.round(hue) % 360} ${this.css("tone")})`);
  }
}
