// SPDX-License-Identifier: GPL-2.0
// A grid of rows of one height, of which only those in sight are in the page. One may be selected, also by keys.

import type { ComponentChildren, JSX, TargetedKeyboardEvent, TargetedMouseEvent } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { useAddress } from "../../shell/address";
import type { Share } from "./listing";

export const ROW_HEIGHT = 20;
const SPARE_ROWS = 20;
/** Of the strip that shows where the heat is. */
const STRIP_STEPS = 200;

export interface RowsProps {
  label: string;
  heading: ComponentChildren;
  /** One for each row; a row that has none cannot be selected. */
  shares: readonly (Share | undefined)[];
  /** The widest row, in characters. */
  columns: number;
  cells: (row: number) => ComponentChildren;
  classOf: (row: number) => string;
  /** What is drawn over these rows. */
  overlay?: (first: number, end: number) => ComponentChildren;
  /** Both may be -1. The second is brought into sight at each change of the URL. */
  selected: number;
  shown: number;
  onSelect: (row: number, isByKey: boolean) => void;
  onEnter: (row: number) => void;
}

function Strip({ shares, onSelect }: Pick<RowsProps, "shares" | "onSelect">): JSX.Element {
  const marks = useMemo(() => {
    const hottest = new Map<number, { row: number; total: number }>();

    shares.forEach((share, row) => {
      const step = Math.floor((row * STRIP_STEPS) / shares.length);

      if (share && share.total > (hottest.get(step)?.total ?? 0)) hottest.set(step, { row, total: share.total });
    });
    return [...hottest.values()];
  }, [shares]);
  const most = Math.max(...marks.map(({ total }) => total));

  return (
    <div class="heat-strip" aria-hidden>
      {marks.map(({ row, total }) => (
        <i
          style={{ top: `${(100 * row) / shares.length}%`, opacity: 0.15 + 0.85 * Math.sqrt(total / most) }}
          onClick={() => onSelect(row, false)}
        />
      ))}
    </div>
  );
}

/** The nearest row that can be selected, from `wanted` on in `direction`, or else back from it. */
function nearest(shares: RowsProps["shares"], wanted: number, direction: number): number {
  for (const step of [direction, -direction])
    for (let row = Math.max(0, Math.min(wanted, shares.length - 1)); row in shares; row += step)
      if (shares[row]) return row;
  return -1;
}

export function Rows(props: RowsProps): JSX.Element {
  const { shares, selected, shown, onSelect } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const [sight, setSight] = useState({ top: 0, count: 0 });
  const id = useId();
  const query = useAddress();
  const first = Math.max(0, sight.top - SPARE_ROWS);
  const end = Math.min(shares.length, sight.top + sight.count + SPARE_ROWS);

  const measure = (): void => {
    const { scrollTop = 0, clientHeight = 0 } = scroller.current ?? {};

    setSight({ top: Math.floor(scrollTop / ROW_HEIGHT), count: Math.floor(clientHeight / ROW_HEIGHT) - 1 });
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);

    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box || shown < 0) return;

    // The heading takes one row. A step scrolls by a step, and a leap ends in the middle.
    const room = box.clientHeight - 2 * ROW_HEIGHT;
    const top = shown * ROW_HEIGHT;
    const near = Math.min(top, Math.max(box.scrollTop, top - room));
    box.scrollTop = Math.abs(near - box.scrollTop) <= 2 * ROW_HEIGHT && sight.count ? near : top - room / 2;
    measure();
  }, [shown, shares, query]);

  const press = (event: TargetedKeyboardEvent<HTMLElement>): void => {
    const steps: Partial<Record<string, number>> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -sight.count,
      PageDown: sight.count,
      Home: -shares.length,
      End: shares.length,
    };
    const step = steps[event.key];

    if (event.altKey || event.ctrlKey || event.metaKey || event.target !== event.currentTarget) return;
    if (event.key === "Enter" && selected >= 0) props.onEnter(selected);
    if (!step) return;
    event.preventDefault();
    const wanted = selected < 0 && Math.abs(step) === 1 ? shown : Math.max(selected, shown) + step;
    onSelect(nearest(shares, wanted, Math.sign(step)), true);
  };

  const click = ({ target }: TargetedMouseEvent<HTMLElement>, row: number): void => {
    if (shares[row] && !(target instanceof Element && target.closest("a"))) onSelect(row, false);
  };

  return (
    <div class="rows">
      <div
        ref={scroller}
        role="grid"
        tabIndex={0}
        aria-label={props.label}
        aria-rowcount={shares.length + 1}
        aria-activedescendant={selected >= first && selected < end ? `${id}-${selected}` : undefined}
        style={{ "--columns": `${props.columns}ch` }}
        onScroll={measure}
        onKeyDown={press}
      >
        <div role="row" class="heading" aria-rowindex={1}>
          {props.heading}
        </div>
        <div role="rowgroup" style={{ height: shares.length * ROW_HEIGHT, paddingTop: first * ROW_HEIGHT }}>
          {Array.from({ length: Math.max(0, end - first) }, (_, offset) => first + offset).map((row) => (
            <div
              key={row}
              id={`${id}-${row}`}
              role="row"
              class={props.classOf(row)}
              aria-rowindex={row + 2}
              aria-selected={shares[row] && row === selected}
              onClick={(event) => click(event, row)}
            >
              {props.cells(row)}
            </div>
          ))}
          {props.overlay?.(first, end)}
        </div>
      </div>
      {shares.length > sight.count && <Strip shares={shares} onSelect={onSelect} />}
    </div>
  );
}
