// SPDX-License-Identifier: GPL-2.0
// What the pointer, the keys and the buttons do to a timeline: each is a change of the URL.

import { address, type Changes, go } from "../../shell/address";
import { Signal } from "../../shell/signal";
import { around, confine, scaled, shifted } from "./axis";
import { type Events, Kind, type Range } from "./events";
import type { Hit } from "./hit";
import { NO_SELECTION, requestKey, type Selection } from "./selection";
import type { Track } from "./tracks";

/** A window goes into the URL once it has rested this long. So a gesture is one step for Back, and draws only tracks. */
const REST_MS = 250;
const ZOOM_STEP = 1.5;
const PAN_STEP = 0.15;

export const KEY_HELP: [keys: string, action: string][] = [
  ["Drag", "Select a range"],
  ["Click", "Select a request, a sample or a wait"],
  ["Double click, Z", "Zoom to the selection"],
  ["Ctrl + wheel, W, S", "Zoom in and out"],
  ["Shift + drag, ←, →", "Move sideways"],
  ["0", "Show all"],
  ["M", "Select the range in view"],
  ["↑, ↓", "Select a track"],
  ["Enter", "Show or hide its stacks"],
  ["N, P", "Select its next or previous event"],
  ["Escape", "Select nothing"],
];

export class Steering {
  /** The window that the URL has yet to get, and the one that it had. */
  readonly moving = new Signal<{ range: Range; former: string | null } | undefined>(undefined);
  private timer?: number;

  constructor(private readonly events: Events) {}

  /** A link may be older than the samples, so its window may lie outside them. */
  get shown(): Range {
    const { events } = this;

    return this.pending() ?? confine(events.parseRange(address().get("window")) ?? events.whole, events.whole);
  }

  show(range: Range): void {
    this.moving.value = { range: confine(range, this.events.whole), former: address().get("window") };
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.rest(), REST_MS);
  }

  /** Forgets a window that is not in the URL yet. */
  stop(): void {
    clearTimeout(this.timer);
    this.moving.value = undefined;
  }

  zoom(steps: number, share?: number): void {
    this.show(scaled(this.shown, ZOOM_STEP ** -steps, share));
  }

  pan(share: number): void {
    this.show(shifted(this.shown, share));
  }

  showing(range: Range): Changes {
    const { events } = this;
    const [from, to] = confine(range, events.whole);

    return { window: to - from < events.whole[1] ? events.formatRange([from, to]) : undefined };
  }

  selectingRequest(request: number): Changes {
    return { ...NO_SELECTION, request: requestKey(this.events, request) };
  }

  selectRange(range: Range, track?: Track, more: Changes = {}): void {
    const text = this.events.formatRange([range[0], Math.max(range[1], range[0] + 1)]);

    this.step({ ...NO_SELECTION, range: text, track: track?.key, ...more });
  }

  select(hit: Hit | undefined): void {
    if (!hit) this.step(NO_SELECTION);
    else if (this.events.columns.kind[hit.event] === Kind.request) this.step(this.selectingRequest(hit.event));
    else this.selectRange(hit.range, hit.track);
  }

  /** It keeps a range, and a request gives way. */
  selectTrack(track: Track | undefined): void {
    this.step({ track: track?.key, request: undefined, zoom: undefined });
  }

  /** Adds `value` to those of a key in the URL, or takes it away. */
  toggle(key: "open" | "fold", value: string): void {
    const values = address().getAll(key);

    this.step({ [key]: values.includes(value) ? values.filter((other) => other !== value) : [...values, value] });
  }

  fit({ range }: Selection): void {
    if (range) this.step(this.showing(around(range)));
  }

  /** Selects the event after or before the selected range, or one at the window's edge, and brings it into view. */
  selectNeighbour({ track, range }: Selection, direction: 1 | -1): number | undefined {
    const lane = track?.rows.find(({ type }) => type === "states" || type === "cpu")?.lane;
    if (!lane) return undefined;

    const [from, to] = this.shown;
    const at = direction > 0 ? lane.find(range?.[0] ?? from - 1) + 1 : lane.find((range?.[0] ?? to) - 1);
    if (at < 0 || at >= lane.members.length) return undefined;

    const [begin, end] = this.events.rangeOf(lane.members[at]);
    const middle = (begin + end) / 2;
    const isInView = end > from && begin < to;
    this.selectRange(
      [begin, end],
      track,
      isInView ? {} : this.showing([middle - (to - from) / 2, middle + (to - from) / 2]),
    );
    return lane.members[at];
  }

  /** For the keys that need nothing of the page. Returns whether it was one. */
  press(key: string, selection: Selection, tracks: readonly Track[]): boolean {
    const place = selection.track ? tracks.indexOf(selection.track) : -1;
    const actions: [keys: string, action: () => void][] = [
      ["w + =", () => this.zoom(1)],
      ["s -", () => this.zoom(-1)],
      ["a arrowleft", () => this.pan(-PAN_STEP)],
      ["d arrowright", () => this.pan(PAN_STEP)],
      ["0", () => this.step({ window: undefined })],
      ["z", () => this.fit(selection)],
      ["m", () => this.selectRange(this.shown, selection.track)],
      ["arrowdown", () => this.selectTrack(tracks.at(Math.min(place + 1, tracks.length - 1)))],
      ["arrowup", () => this.selectTrack(tracks.at(Math.max(place - 1, 0)))],
      ["enter", () => selection.track && this.toggle("open", selection.track.key)],
      ["escape", () => this.select(undefined)],
    ];
    const action = actions.find(([keys]) => keys.split(" ").includes(key))?.[1];

    action?.();
    return action !== undefined;
  }

  /** A link or Back that has set another window wins. */
  private pending(): Range | undefined {
    const { range, former } = this.moving.value ?? {};

    return former === address().get("window") ? range : undefined;
  }

  private rest(): void {
    const range = this.pending();

    this.stop();
    if (range) go(this.showing(range));
  }

  private step(changes: Changes): void {
    this.rest();
    go(changes);
  }
}
