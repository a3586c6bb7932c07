// SPDX-License-Identifier: GPL-2.0
// The axis and the tracks, which take the pointer and the keys.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { onThemeChange } from "../../theme";
import { ticksOf } from "./axis";
import type { Events, Range } from "./events";
import { useGestures } from "./gestures";
import { Gutter } from "./gutter";
import { HEADING_HEIGHT, inView, type Layout } from "./layout";
import { Picture } from "./picture";
import type { Selection } from "./selection";
import type { Steering } from "./steering";
import { Tooltip } from "./tooltip";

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
  const picture = useMemo(() => new Picture(events), [events]);
  const [view, setView] = useState({ scrollTop: 0, width: 1, height: 1 });
  const scene = { ...view, layout, shown: steering.shown, selection };
  const { handlers, dragged, pointed } = useGestures(events, steering, canvas, scene);
  const arrows = picture.arrowsOf(scene);

  const measure = (): void => {
    if (!scroller.current || !canvas.current) return;
    setView({
      scrollTop: Math.round(scroller.current.scrollTop),
      width: Math.max(canvas.current.clientWidth, 1),
      height: Math.max(scroller.current.clientHeight, 1),
    });
  };

  steering.moving.use();
  useLayoutEffect(() => () => steering.stop(), [steering]);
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
    const placed = request === undefined ? layout.of(track) : layout.byThread.get(events.threadOf(request));
    if (!placed || !scroller.current) return;

    // A click on a track's stacks must not move them away from the pointer.
    const { scrollTop, clientHeight } = scroller.current;
    if (
      (track ? placed.bottom - HEADING_HEIGHT : placed.top) < scrollTop ||
      placed.anchor + HEADING_HEIGHT > scrollTop + clientHeight
    ) {
      scroller.current.scrollTop = placed.anchor - clientHeight / 2;
    }
  }, [selection.request, selection.track]);
  useLayoutEffect(() => {
    const drawn = { ...scene, selection: dragged ? { range: dragged } : selection, hovered: pointed?.hit };

    if (canvas.current) picture.draw(canvas.current, drawn, arrows ?? []);
  });

  return (
    <div
      class="timeline-stage"
      role="application"
      aria-label="Tracks. W and S zoom, left and right move, up and down select a track, N and P step through it."
      tabIndex={0}
      {...handlers}
    >
      <Axis shown={scene.shown} whole={events.whole} width={view.width} />
      <div class="timeline-scroller" ref={scroller} tabIndex={-1} onScroll={measure}>
        <div class="timeline-content" style={{ height: layout.height }}>
          <canvas ref={canvas} style={{ height: view.height }} />
          <Gutter
            headings={inView(layout.headings, view)}
            placed={inView(layout.placed, view)}
            selected={selection.track}
            steering={steering}
          />
        </div>
      </div>
      {!layout.height && <div class="timeline-note">No track has such a name.</div>}
      {!arrows && <div class="timeline-note">Zoom in to see wake-ups</div>}
      {pointed && <Tooltip events={events} {...pointed} />}
    </div>
  );
}
