// SPDX-License-Identifier: GPL-2.0
// A flame graph with its root at the top. The canvas is only as tall as the view, and is drawn again on scrolling,
// since browsers refuse one that is tall enough for the deepest stacks.

import { describeShare } from "../amount";
import { element } from "../element";
import { onThemeChange } from "../theme";
import { CallTree, framePlace, type Matches, ROOT } from "./call_tree";
import { Palette } from "./palette";

const ROW_HEIGHT = 20;
const MIN_WIDTH = 0.5;
const MIN_LABELLED_WIDTH = 28;
const TEXT_MARGIN = 4;
const TOOLTIP_GAP = 14;

/** Neighbouring calls that are each too thin to draw. Left blank, they would look like their caller's own time. */
interface Crowd {
  first: number;
  last: number;
}

export interface FlameGraphOptions {
  unit: string;
  onZoom?: (call: number) => void;
  /** A click or Enter with Shift; or with Alt, which excludes. */
  onPick?: (call: number, isExcluded: boolean) => void;
  /** From -1 for a call that has gone to 1 for one that is new. It takes the place of the frame's own colour. */
  tint?: (call: number) => number;
  /** A tooltip's figures, in place of total and self. */
  describe?: (call: number) => string[];
}

export class FlameGraph {
  /** Fills the box that it is put in. */
  readonly element: HTMLElement;
  private readonly canvas = element("canvas", "");
  private readonly content = element("div", "", this.canvas);
  private readonly tooltip = element("div", "flame-tooltip");
  private zoomed = ROOT;
  /** The call under the pointer, or the one that the keys have moved to. */
  private cursor: number | undefined;
  private matches: Matches | undefined;
  private drawnSize = "";
  private readonly observer = new ResizeObserver(() => this.drawnSize !== this.size() && this.draw());
  private readonly stopTheming = onThemeChange(() => this.draw());

  constructor(
    private readonly tree: CallTree,
    private readonly options: FlameGraphOptions,
  ) {
    this.element = element("div", "flame-graph", this.content, this.tooltip);
    this.element.tabIndex = 0;
    this.element.setAttribute("role", "application");
    this.element.setAttribute("aria-label", "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.");
    this.tooltip.setAttribute("role", "status");
    this.tooltip.hidden = true;

    this.canvas.addEventListener("mousemove", (event) => this.moveCursor(this.callAt(event), event));
    this.canvas.addEventListener("mouseleave", () => this.moveCursor(undefined));
    this.canvas.addEventListener("click", (event) => {
      const call = this.callAt(event);
      if (call !== undefined) this.choose(call, event);
    });
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.element.addEventListener("scroll", () => this.draw());
    this.observer.observe(this.element);
  }

  destroy(): void {
    this.observer.disconnect();
    this.stopTheming();
  }

  zoom(call: number): void {
    this.show(call, this.matches);
    this.options.onZoom?.(call);
  }

  highlight(matches: Matches | undefined): void {
    this.show(this.zoomed, matches);
  }

  show(zoomed: number, matches: Matches | undefined): void {
    this.zoomed = zoomed;
    this.matches = matches;
    this.draw();
  }

  private choose(call: number, { shiftKey, altKey }: MouseEvent | KeyboardEvent): void {
    if (this.options.onPick && (shiftKey || altKey)) this.options.onPick(call, altKey);
    else this.zoom(call);
  }

  private size(): string {
    return `${this.element.clientWidth} ${this.element.clientHeight}`;
  }

  private draw(): void {
    const { depth, total } = this.tree.columns;
    const height = this.element.clientHeight;
    const scale = this.scale();
    const visible: number[] = [];
    const crowds: Crowd[] = [];
    let deepest = depth[this.zoomed];

    for (let call = this.zoomed; call !== ROOT; call = this.tree.parent[call]) visible.push(this.tree.parent[call]);
    for (let call = this.zoomed; call < this.tree.end[this.zoomed];) {
      if (total[call] * scale < MIN_WIDTH) {
        const last = crowds.at(-1);

        if (last && this.tree.end[last.last] === call && depth[last.last] === depth[call]) last.last = call;
        else crowds.push({ first: call, last: call });
        call = this.tree.end[call];
        continue;
      }
      deepest = Math.max(deepest, depth[call]);
      visible.push(call++);
    }
    this.drawnSize = this.size();
    this.content.style.height = `${Math.max((deepest + 1) * ROW_HEIGHT, height)}px`;

    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(this.element.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    if (!context) return;

    const palette = new Palette(this.element);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = palette.font;
    context.textBaseline = "middle";

    const top = this.element.scrollTop;
    const view = this.element.clientWidth;
    context.fillStyle = palette.tint(0);
    for (const { first, last } of crowds) {
      const [left] = this.span(first, view);
      const width = (this.tree.start[last] + total[last] - this.tree.start[first]) * scale;

      if (width >= 1) context.fillRect(left, depth[first] * ROW_HEIGHT - top + 6, width, ROW_HEIGHT - 13);
    }
    for (const call of visible) {
      const y = depth[call] * ROW_HEIGHT - top;
      if (y > -ROW_HEIGHT && y < height) this.drawCall(context, palette, call, y, view);
    }
  }

  /** Pixels for each unit of weight. */
  private scale(view = this.element.clientWidth): number {
    return view / (this.tree.columns.total[this.zoomed] || 1);
  }

  /** The callers of the zoomed call span the whole view. */
  private span(call: number, view: number): [left: number, width: number] {
    if (call <= this.zoomed) return [0, view];

    const scale = this.scale(view);
    return [(this.tree.start[call] - this.tree.start[this.zoomed]) * scale, this.tree.columns.total[call] * scale];
  }

  private drawCall(context: CanvasRenderingContext2D, palette: Palette, call: number, y: number, view: number): void {
    const [left, width] = this.span(call, view);
    const name = this.tree.name(call);
    const frame = this.tree.columns.frame[call];
    const matched = this.matches?.frames[frame];
    const { tint } = this.options;

    context.globalAlpha = !matched && (this.matches || call < this.zoomed) ? 0.5 : 1;
    if (tint) context.fillStyle = palette.tint(tint(call));
    else context.fillStyle = matched ? palette.match : palette.fill(this.tree.columns, frame);
    context.fillRect(left, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    context.globalAlpha = 1;

    if (call === this.cursor) {
      context.strokeStyle = palette.cursor;
      context.lineWidth = 2;
      context.strokeRect(left + 1, y + 1, Math.max(width - 3, 0), ROW_HEIGHT - 3);
    }
    if (width >= MIN_LABELLED_WIDTH) {
      context.fillStyle = palette.text;
      context.fillText(fitText(context, name, width - 2 * TEXT_MARGIN), left + TEXT_MARGIN, y + ROW_HEIGHT / 2);
    }
  }

  private callAt(event: MouseEvent): number | undefined {
    const { depth, total } = this.tree.columns;
    const row = Math.floor((event.offsetY + this.element.scrollTop) / ROW_HEIGHT);
    const weight = this.tree.start[this.zoomed] + event.offsetX / this.scale();
    let call: number | undefined = this.zoomed;

    while (call !== ROOT && depth[call] > row) call = this.tree.parent[call];
    while (call !== undefined && depth[call] < row) {
      call = this.tree
        .callees(call)
        .find((callee) => weight >= this.tree.start[callee] && weight < this.tree.start[callee] + total[callee]);
    }
    return call;
  }

  private moveCursor(call: number | undefined, point?: { clientX: number; clientY: number }): void {
    if (call !== this.cursor) {
      this.cursor = call;
      this.canvas.style.cursor = call === undefined ? "" : "pointer";
      if (call !== undefined) this.tooltip.replaceChildren(...this.describe(call));
      this.draw();
    }

    this.tooltip.hidden = call === undefined;
    if (!point) return;

    const { offsetWidth, offsetHeight, style } = this.tooltip;
    const below = point.clientY + TOOLTIP_GAP;
    style.left = `${Math.max(0, Math.min(point.clientX + TOOLTIP_GAP, innerWidth - offsetWidth - TOOLTIP_GAP))}px`;
    style.top = `${below + offsetHeight < innerHeight ? below : point.clientY - TOOLTIP_GAP - offsetHeight}px`;
  }

  private describe(call: number): HTMLElement[] {
    const { columns } = this.tree;
    const frame = columns.frame[call];
    const share = (value: number): string => describeShare(value, columns.total[ROOT], this.options.unit);
    const figures = this.options.describe?.(call) ?? [
      `Total ${share(columns.total[call])}`,
      `Self ${share(columns.self[call])}`,
    ];
    const place = [framePlace(columns, frame), columns.binaries[frame]].filter(Boolean).join(" · ");

    return [
      element("div", "flame-name", this.tree.title(call)),
      ...figures.map((figure) => element("div", "", figure)),
      ...(place ? [element("div", "flame-place", place)] : []),
    ];
  }

  /** Where an arrow key leads from `call`, if anywhere. Down takes the widest callee. */
  private neighbour(call: number, key: string): number | undefined {
    const { parent, end, columns } = this.tree;

    if (key === "ArrowUp") return parent[call];
    if (key === "ArrowDown") {
      const callees = this.tree.callees(call);
      if (call < this.zoomed) return callees.find((callee) => end[callee] > this.zoomed);
      return callees.sort((a, b) => columns.total[b] - columns.total[a]).at(0);
    }

    const step = key === "ArrowLeft" ? -1 : 1;
    for (
      let other = call + step;
      call > this.zoomed && other > this.zoomed && other < end[this.zoomed];
      other += step
    ) {
      if (columns.depth[other] === columns.depth[call]) return other;
    }
    return undefined;
  }

  private moveByKey(call: number): void {
    const top = this.tree.columns.depth[call] * ROW_HEIGHT;
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const box = this.element.getBoundingClientRect();

    this.element.scrollTop = Math.max(Math.min(scrollTop, top), top + ROW_HEIGHT - clientHeight);
    this.moveCursor(call, {
      clientX: box.left + this.span(call, clientWidth)[0],
      clientY: box.top + top + ROW_HEIGHT / 2 - this.element.scrollTop,
    });
  }

  private onKey(event: KeyboardEvent): void {
    const call = this.cursor ?? this.zoomed;

    if ((event.altKey && event.key !== "Enter") || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) {
      this.moveByKey(this.neighbour(call, event.key) ?? call);
    } else if (event.key === "Enter") {
      this.choose(call, event);
      this.moveByKey(call);
    } else if (event.key === "Escape") {
      this.zoom(ROOT);
      this.moveCursor(undefined);
    } else {
      return;
    }
    event.preventDefault();
  }
}

export function fitText(context: CanvasRenderingContext2D, text: string, width: number): string {
  // No letter is narrower than this, and a name may have millions.
  let fitted = text.slice(0, Math.ceil(width / 2));
  let measured = context.measureText(fitted).width;

  for (let length = fitted.length; measured > width && length > 0; measured = context.measureText(fitted).width) {
    length = Math.min(length - 1, Math.floor((length * width) / measured));
    fitted = `${text.slice(0, length)}…`;
  }
  return fitted;
}
