// SPDX-License-Identifier: GPL-2.0
// Draws the tracks that are in view, and on top of them the arrows and what is selected. The canvas is only as tall
// as the view.

import { fitText } from "../../graph/flame_graph";
import { ticksOf } from "./axis";
import { Colours } from "./colours";
import type { Events, Range } from "./events";
import { boxOfRequest, type Hit } from "./hit";
import { inView, type Layout } from "./layout";
import { contextOf, Raster } from "./raster";
import { type Label, RowPainter } from "./rows";
import type { Selection } from "./selection";
import { type Arrow, Wakeups } from "./wakeups";

const TEXT_MARGIN = 3;

export interface Scene {
  layout: Layout;
  shown: Range;
  selection: Selection;
  hovered?: Hit;
  scrollTop: number;
  width: number;
  height: number;
}

export class Picture {
  private readonly raster = new Raster();
  private readonly wakeups: Wakeups;
  private colours?: Colours;

  constructor(private readonly events: Events) {
    this.wakeups = new Wakeups(events);
  }

  forgetColours(): void {
    this.colours = undefined;
  }

  /** Those that touch the view, or undefined if they are too many. */
  arrowsOf({ layout, shown, scrollTop, height }: Scene): Arrow[] | undefined {
    const isInView = (y: number): boolean => y >= scrollTop && y < scrollTop + height;

    return this.wakeups.within(shown, layout, ({ from, to }) => isInView(from) || isInView(to));
  }

  draw(canvas: HTMLCanvasElement, scene: Scene, arrows: Arrow[]): void {
    const { shown, width, height } = scene;
    const colours = (this.colours ??= new Colours(canvas, this.events, this.raster));
    const context = contextOf(canvas);
    const labels = this.drawRows(scene, colours);
    const xOf = (time: number): number => ((time - shown[0]) * width) / (shown[1] - shown[0]);
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };

    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    this.raster.copyTo(context);

    context.font = colours.palette.font;
    context.textBaseline = "middle";
    context.fillStyle = colours.palette.text;
    for (const { text, left, width: room, middle, isName } of labels) {
      const fitted = fitText(context, text, room - 2 * TEXT_MARGIN);

      if (isName || fitted === text) context.fillText(fitted, left + TEXT_MARGIN, middle + 0.5);
    }

    context.translate(0, -scene.scrollTop);
    this.drawSelection(context, scene, colours, xOf);
    this.drawArrows(context, scene, colours, xOf, arrows);
  }

  private drawRows(scene: Scene, colours: Colours): Label[] {
    const { layout, shown, scrollTop, width, height } = scene;
    const painter = new RowPainter(this.events, this.raster, colours, shown, scene);
    const line = colours.pixel("line");

    this.raster.clear(width, height);
    for (const { time } of ticksOf(shown, width)) {
      const x = Math.floor(((time - shown[0]) * width) / (shown[1] - shown[0]));

      this.raster.fill(x, Math.min(x + 1, width), 0, height, line);
    }
    for (const { top, bottom } of inView(layout.headings, scene)) {
      this.raster.fill(0, width, top - scrollTop, bottom - scrollTop, colours.pixel("heading"));
    }
    for (const { bottom, rows } of inView(layout.placed, scene)) {
      this.raster.fill(0, width, bottom - 1 - scrollTop, bottom - scrollTop, line);
      for (const placed of rows) painter.draw(placed.row, placed.top - scrollTop);
    }
    return painter.labels;
  }

  /** What is not selected fades. */
  private drawSelection(
    context: CanvasRenderingContext2D,
    scene: Scene,
    colours: Colours,
    xOf: (time: number) => number,
  ): void {
    const { selection, hovered, scrollTop, width, height } = scene;
    const edgesOf = (range: Range): number[] => range.map((time) => Math.min(Math.max(xOf(time), -2), width + 2));

    if (selection.range) {
      const [left, right] = edgesOf(selection.range);

      context.fillStyle = colours.css("veil");
      context.fillRect(-2, scrollTop, left + 2, height);
      context.fillRect(right, scrollTop, width + 2 - right, height);
      context.fillStyle = colours.css("selected");
      for (const x of [left - 1, right]) context.fillRect(Math.round(x), scrollTop, 1, height);
    }

    const selected =
      selection.request === undefined ? undefined : boxOfRequest(this.events, scene.layout, selection.request);
    context.strokeStyle = colours.palette.cursor;
    for (const box of [selected ?? [], hovered ?? []].flat()) {
      const [left, right] = edgesOf(box.range);

      context.strokeRect(Math.floor(left) - 0.5, box.top - 0.5, Math.ceil(right - left) + 1, box.height);
    }
  }

  /** Those of the selected request and of the wait under the pointer stand out, however many others there are. */
  private drawArrows(
    context: CanvasRenderingContext2D,
    scene: Scene,
    colours: Colours,
    xOf: (time: number) => number,
    arrows: Arrow[],
  ): void {
    const { events, wakeups } = this;
    const { layout, hovered, selection } = scene;
    const { request, range = scene.shown } = selection;
    const isOwn = ({ wait }: Arrow): boolean =>
      request !== undefined && events.requestOf(wait) === events.requestOf(request);
    const own = (request !== undefined && wakeups.within(range, layout, isOwn)) || [];
    const pointed = hovered && wakeups.arrowOf(hovered.event, layout);

    context.strokeStyle = context.fillStyle = colours.css("arrow");
    wakeups.draw(context, arrows, xOf);
    context.strokeStyle = context.fillStyle = colours.css("own-arrow");
    context.lineWidth = 2;
    wakeups.draw(context, pointed ? [...own, pointed] : own, xOf);
  }
}
