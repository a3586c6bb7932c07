// SPDX-License-Identifier: GPL-2.0
// Reads the pointer, the wheel and the keys on the tracks.

import type { DOMAttributes, RefObject } from "preact";
import { useRef, useState } from "preact/hooks";

import { shifted } from "./axis";
import type { Events, Range } from "./events";
import { type Hit, hitAt } from "./hit";
import type { Layout } from "./layout";
import type { Scene } from "./picture";
import type { Steering } from "./steering";
import { STATES_HEIGHT, type Track } from "./tracks";

/** A press that moves less is a click. */
const DRAG_PIXELS = 4;
/** A pinch comes as many small turns, and a notch of a wheel as one large one, which makes one step. */
const WHEEL_PIXELS_A_STEP = 30;

interface Press {
  x: number;
  shown: Range;
  pans: boolean;
  hasMoved: boolean;
  /** The selected one, which a drag keeps unless it began on another. */
  track?: Track;
}

export interface Pointed {
  hit: Hit;
  x: number;
  y: number;
}

export interface Gestures {
  handlers: DOMAttributes<HTMLDivElement>;
  dragged?: Range;
  pointed?: Pointed;
}

export function useGestures(
  events: Events,
  steering: Steering,
  canvas: RefObject<HTMLCanvasElement>,
  scene: Scene,
): Gestures {
  const { layout, shown, selection, scrollTop, width } = scene;
  const press = useRef<Press>();
  const [dragged, setDragged] = useState<Range>();
  const [pointed, setPointed] = useState<Pointed & { layout: Layout }>();

  const box = (): DOMRect => canvas.current?.getBoundingClientRect() ?? new DOMRect();
  const shareAt = (x: number): number => Math.min(Math.max((x - box().left) / width, 0), 1);
  const timeAt = (x: number): number => shown[0] + shareAt(x) * (shown[1] - shown[0]);
  const between = (a: number, b: number): Range => [timeAt(Math.min(a, b)), timeAt(Math.max(a, b))];
  const isOnCanvas = ({ target }: Event): boolean => target === canvas.current;
  const heightOf = ({ clientY }: MouseEvent): number => clientY - box().top + scrollTop;
  const hitOf = (event: MouseEvent): Hit | undefined =>
    isOnCanvas(event)
      ? hitAt(events, layout, timeAt(event.clientX), heightOf(event), (shown[1] - shown[0]) / width)
      : undefined;

  const onPointerDown = (event: PointerEvent): void => {
    const target = event.target as Element;
    if (event.button > 1 || !(isOnCanvas(event) || target.closest(".timeline-axis"))) return;

    const track =
      isOnCanvas(event) && layout.at(heightOf(event))?.track !== selection.track ? undefined : selection.track;
    press.current = { x: event.clientX, shown, pans: event.shiftKey || event.button === 1, hasMoved: false, track };
    target.setPointerCapture(event.pointerId);
  };

  const onPointerMove = (event: PointerEvent): void => {
    const began = press.current;
    const hit = began ? undefined : hitOf(event);

    setPointed(hit && { hit, x: event.clientX, y: event.clientY, layout });
    if (!began || !(began.hasMoved ||= Math.abs(event.clientX - began.x) >= DRAG_PIXELS)) return;
    if (began.pans) steering.show(shifted(began.shown, (began.x - event.clientX) / width));
    else setDragged(between(began.x, event.clientX));
  };

  const onPointerCancel = (): void => {
    press.current = undefined;
    setDragged(undefined);
  };

  const onPointerUp = (event: PointerEvent): void => {
    const began = press.current;

    onPointerCancel();
    if (!began || began.pans) return;
    if (began.hasMoved) steering.selectRange(between(began.x, event.clientX), began.track);
    else steering.select(hitOf(event));
  };

  const onWheel = (event: WheelEvent): void => {
    const { deltaX, deltaY } = event;
    const isSideways = event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY);

    setPointed(undefined);
    if (isSideways) steering.pan((deltaX || deltaY) / width);
    else if (!event.ctrlKey && !event.metaKey && event.clientY >= box().top) return;
    else steering.zoom(Math.min(Math.max(-deltaY / WHEEL_PIXELS_A_STEP, -1), 1), shareAt(event.clientX));
    event.preventDefault();
  };

  /** The keys have no pointer, so the tooltip stands at the event. */
  const stepOver = (direction: 1 | -1): void => {
    const event = steering.selectNeighbour(selection, direction);
    const placed = layout.of(selection.track);
    if (event === undefined || !placed) return;

    const [from, to] = steering.shown;
    const range = events.rangeOf(event);
    const x = box().left + (width * (Math.min(range[1], to) - from)) / (to - from);
    const hit = { event, track: placed.track, range, top: placed.anchor - STATES_HEIGHT / 2, height: STATES_HEIGHT };
    setPointed({ hit, x, y: box().top + placed.anchor - scrollTop, layout });
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const key = event.key.toLowerCase();
    const tracks = layout.placed.map(({ track }) => track);
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (key === "enter" && (event.target as Element).matches("h3 button")) return;

    setPointed(undefined);
    if (key === "n" || key === "p") stepOver(key === "n" ? 1 : -1);
    else if (!steering.press(key, selection, tracks)) return;
    event.preventDefault();
  };

  const onPointerLeave = (): void => setPointed(undefined);
  const onDblClick = (event: MouseEvent): void => (isOnCanvas(event) ? steering.fit(selection) : undefined);
  return {
    handlers: {
      onPointerDown,
      onPointerMove,
      onPointerUp,
      onPointerCancel,
      onPointerLeave,
      onDblClick,
      onWheel,
      onKeyDown,
    },
    dragged,
    pointed: pointed?.layout === layout ? pointed : undefined,
  };
}
