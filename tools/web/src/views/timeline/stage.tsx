// SPDX-License-Identifier: GPL-2.0
// The axis and the tracks, which take the pointer and the keys.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { onThemeChange } from "../../theme";
import { shifted, ticksOf } from "./axis";
import type { Events, Range } from "./events";
import { Gutter } from "./gutter";
import { type Hit, hitAt } from "./hit";
import { HEADING_HEIGHT, type Layout } from "./layout";
import { Picture } from "./picture";
import type { Selection } from "./selection";
import type { Steering } from "./steering";
import { Tooltip } from "./tooltip";

/** A press that moves less is a click. */
const DRAG_PIXELS = 4;
const WHEEL_PIXELS_A_STEP = 80;
/** A pinch comes as many small turns, and a notch of a wheel as one large one. */
const MAX_WHEEL_PIXELS = 30;

interface Press {
  x: number;
  shown: Range;
  pans: boolean;
  hasMoved: boolean;
}

export interface StageProps {
  events: Events;
  layout: Layout;
  selection: Selection;
  steering: Steering;
}

function Axis({ shown, whole, width }: { shown: Range; whole: Range; width: number }): JSX.Element {
  const percent = (time: number, [from, to]: Range): string => `${(100 * (time - from)) / (to - from)}%`;

  return (
    <div class="timeline-axis" style={{ width }}>
      {ticksOf(shown, width).map(({ time, text }) => (
        <span style={{ left: percent(time, shown) }}>{text}</span>
      ))}
      <div
        class="timeline-thumb"
        style={{ left: percent(shown[0], whole), width: percent(shown[1] - shown[0], whole) }}
      />
    </div>
  );
}

export function Stage({ events, layout, selection, steering }: StageProps): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const press = useRef<Press>();
  const picture = useMemo(() => new Picture(events), [events]);
  const [view, setView] = useState({ scrollTop: 0, width: 1, height: 1 });
  const [dragged, setDragged] = useState<Range>();
  const [pointed, setPointed] = useState<{ hit: Hit; x: number; y: number; layout: Layout }>();
  const { shown } = steering;
  const hovered = pointed?.layout === layout ? pointed : undefined;
  const scene = { ...view, layout, shown, selection: dragged ? { range: dragged } : selection, hovered: hovered?.hit };
  const arrows = picture.arrowsOf(scene);

  const box = (): DOMRect => canvas.current?.getBoundingClientRect() ?? new DOMRect();
  const shareAt = (x: number): number => Math.min(Math.max((x - box().left) / view.width, 0), 1);
  const timeAt = (x: number): number => shown[0] + shareAt(x) * (shown[1] - shown[0]);
  const hitOf = ({ clientX, clientY, target }: MouseEvent): Hit | undefined =>
    target === canvas.current
      ? hitAt(events, layout, timeAt(clientX), clientY - box().top + view.scrollTop, (shown[1] - shown[0]) / view.width)
      : undefined;

  const measure = (): void => {
    if (!scroller.current || !canvas.current) return;
    setView({
      scrollTop: Math.round(scroller.current.scrollTop),
      width: Math.max(canvas.current.clientWidth, 1),
      height: Math.max(scroller.current.clientHeight, 1),
    });
  };

  const onPointerDown = (event: PointerEvent): void => {
    const target = event.target as Element;
    if (event.button > 1 || (target !== canvas.current && !target.closest(".timeline-axis"))) return;

    press.current = { x: event.clientX, shown, pans: event.shiftKey || event.button === 1, hasMoved: false };
    target.setPointerCapture(event.pointerId);
  };

  const onPointerMove = (event: PointerEvent): void => {
    const began = press.current;
    const hit = began ? undefined : hitOf(event);

    setPointed(hit && { hit, x: event.clientX, y: event.clientY, layout });
    if (!began || !(began.hasMoved ||= Math.abs(event.clientX - began.x) >= DRAG_PIXELS)) return;
    if (began.pans) steering.show(shifted(began.shown, (began.x - event.clientX) / view.width));
    else setDragged([timeAt(Math.min(began.x, event.clientX)), timeAt(Math.max(began.x, event.clientX))]);
  };

  const release = (): void => {
    press.current = undefined;
    setDragged(undefined);
  };

  const onPointerUp = (event: PointerEvent): void => {
    if (dragged) steering.selectRange(dragged, selection.track);
    else if (press.current && !press.current.hasMoved && !press.current.pans) steering.select(hitOf(event));
    release();
  };

  const onWheel = (event: WheelEvent): void => {
    const { deltaX, deltaY } = event;

    setPointed(undefined);
    if (event.ctrlKey || event.metaKey || (!deltaX && !event.shiftKey && event.clientY < box().top)) {
      const pixels = Math.sign(deltaY) * Math.min(Math.abs(deltaY), MAX_WHEEL_PIXELS);

      steering.zoom((-3 * pixels) / WHEEL_PIXELS_A_STEP, shareAt(event.clientX));
    } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      steering.pan((deltaX || deltaY) / view.width);
    } else {
      return;
    }
    event.preventDefault();
  };

  /** The keys have no pointer, so the tooltip stands at the event. */
  const stepOver = (direction: 1 | -1): void => {
    const event = steering.selectNeighbour(selection, direction);
    const placed = layout.placed.find(({ track }) => track === selection.track);
    if (event === undefined || !placed) return;

    const [from, to] = steering.shown;
    const range = events.rangeOf(event);
    const x = box().left + (view.width * (Math.min(range[1], to) - from)) / (to - from);
    const hit = { event, track: placed.track, range, top: placed.anchor - 9, height: 18 };
    setPointed({ hit, x, y: box().top + placed.anchor - view.scrollTop, layout });
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const key = event.key.toLowerCase();
    const tracks = layout.placed.map(({ track }) => track);
    if (event.altKey || event.ctrlKey || event.metaKey) return;

    setPointed(undefined);
    if (key === "n" || key === "p") stepOver(key === "n" ? 1 : -1);
    else if (!steering.press(key, selection, tracks)) return;
    event.preventDefault();
    event.stopPropagation();
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);

    if (scroller.current) observer.observe(scroller.current);
    measure();
    return () => observer.disconnect();
  }, []);
  useEffect(
    () =>
      onThemeChange(() => {
        picture.forgetColours();
        measure();
      }),
    [picture],
  );
  useLayoutEffect(() => {
    const { request, track } = selection;
    const placed =
      request === undefined
        ? layout.placed.find((one) => one.track === track)
        : layout.byThread.get(events.threadOf(request));
    const element = scroller.current;

    if (!placed || !element) return;
    if (
      placed.anchor < element.scrollTop ||
      placed.anchor > element.scrollTop + element.clientHeight - HEADING_HEIGHT
    ) {
      element.scrollTop = placed.anchor - element.clientHeight / 2;
    }
  }, [selection.request, selection.track]);
  useLayoutEffect(() => {
    if (canvas.current) picture.draw(canvas.current, scene, arrows ?? []);
  });

  return (
    <div
      class="timeline-stage"
      role="application"
      aria-label="Tracks. W and S zoom, left and right move, up and down select a track, N and P step through it."
      tabIndex={0}
      onPointerDown={onPointerDown}
      onPointerMove={onPointerMove}
      onPointerUp={onPointerUp}
      onPointerCancel={release}
      onPointerLeave={() => setPointed(undefined)}
      onDblClick={({ target }) => target === canvas.current && steering.fit(selection)}
      onWheel={onWheel}
      onKeyDown={onKeyDown}
    >
      <Axis shown={shown} whole={events.whole} width={view.width} />
      <div class="timeline-scroller" ref={scroller} tabIndex={-1} onScroll={measure}>
        <div class="timeline-content" style={{ height: layout.height }}>
          <canvas ref={canvas} style={{ height: view.height }} />
          <Gutter
            placed={layout.between(view.scrollTop, view.scrollTop + view.height)}
            selected={selection.track}
            steering={steering}
          />
        </div>
      </div>
      {!layout.placed.length && <div class="timeline-note">No track has such a name.</div>}
      {!arrows && <div class="timeline-note">Zoom in to see wake-ups</div>}
      {hovered && <Tooltip events={events} {...hovered} />}
    </div>
  );
}
