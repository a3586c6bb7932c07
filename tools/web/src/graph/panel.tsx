// SPDX-License-Identifier: GPL-2.0
// A flame graph with its controls. Its keys in the URL are `search`, `shape` and `zoom`.

import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeShare } from "../amount";
import { Switch } from "../parts/choice";
import { go, href, useAddress } from "../shell/address";
import { narrowed, viewHref } from "../shell/scope";
import { type CallTree, type Frames, frameTitle, ROOT } from "./call_tree";
import { type Drawing, FlameCanvas, useZoom } from "./canvas";
import { legendOf } from "./palette";
import { invert } from "./reshape";
import { nameTest } from "./search";
import { conditionOf } from "./served";

/** For a graph that is more than one tree's. A new one draws the graph anew. */
export interface Overlay {
  /** `shape` turns each tree the way that the user wants it. */
  draw: (shape: (tree: CallTree) => CallTree) => Drawing;
  describeMatches: (test: (name: string) => boolean) => string;
  legend: [swatch: string, title: string][];
}

export interface FlamePanelProps {
  tree: CallTree;
  unit: string;
  overlay?: Overlay;
  /** Further controls. */
  children?: ComponentChildren;
}

export function SearchBox({ result }: { result?: string }): JSX.Element {
  return (
    <>
      <input
        type="search"
        aria-label="Search"
        placeholder="Search by text or pattern"
        data-key="/"
        value={useAddress().get("search") ?? ""}
        onInput={(event) => go({ search: event.currentTarget.value }, { replace: true })}
      />
      <output class="spread clipped">{result}</output>
    </>
  );
}

function describeMatches(tree: CallTree, unit: string, test: (name: string) => boolean): string {
  const { total } = tree.search(test);

  return total ? `Matched ${describeShare(total, tree.columns.total[ROOT], unit)}` : "No match";
}

/** What can be done with a frame. */
export function FrameLinks({ frames, frame }: { frames: Frames; frame: number }): JSX.Element {
  const condition = conditionOf(frames, frame);
  const name = frameTitle(frames, frame);
  const isCode = frames.kinds[frame] === "user" || frames.kinds[frame] === "kernel";

  return (
    <>
      {condition && <a href={href({ where: narrowed(condition) })}>Keep only</a>}
      {condition && <a href={href({ where: narrowed(condition, true), function: undefined })}>Leave out</a>}
      {isCode && useAddress().get("function") !== name && (
        <a href={viewHref("flame", { function: name })}>Callers and callees</a>
      )}
      {isCode && <a href={viewHref("source", { function: name })}>Source</a>}
    </>
  );
}

export function Legend({ entries }: { entries: [swatch: string, title: string][] }): JSX.Element {
  return (
    <>
      {entries.map(([swatch, title]) => (
        <span class="legend" style={{ "--swatch": swatch }}>
          {title}
        </span>
      ))}
    </>
  );
}

export function FlamePanel({ tree, unit, overlay, children }: FlamePanelProps): JSX.Element {
  const query = useAddress();
  const search = query.get("search");
  const isInverted = query.get("shape") === "inverted";
  const drawing = useMemo(() => {
    const shape = (one: CallTree): CallTree => (isInverted ? invert(one) : one);

    return overlay?.draw(shape) ?? { tree: shape(tree), unit };
  }, [tree, unit, overlay, isInverted]);
  const found = useMemo(() => {
    if (!search) return undefined;

    const test = nameTest(search);
    return {
      matches: drawing.tree.search(test),
      text: overlay?.describeMatches(test) ?? describeMatches(tree, unit, test),
    };
  }, [drawing, search]);
  const legend = useMemo(() => overlay?.legend ?? legendOf(tree.columns), [tree, overlay]);
  const zoomed = useZoom(drawing.tree, "zoom");

  return (
    <div class="flame-panel">
      <div class="toolbar">
        <SearchBox result={found?.text} />
        {children}
        <Switch
          label="Shape"
          name="shape"
          options={[
            ["calls", "Top down"],
            ["inverted", "Inverted"],
          ]}
        />
      </div>
      <div class="flame-strip">
        {zoomed === ROOT ? (
          <>
            <Legend entries={legend} />
            <span class="spread clipped hint">Click zooms · Shift-click filters</span>
          </>
        ) : (
          <>
            <a href={href({ zoom: undefined })}>Reset zoom</a>
            <strong class="spread clipped">{drawing.tree.title(zoomed)}</strong>
            <FrameLinks frames={drawing.tree.columns} frame={drawing.tree.columns.frame[zoomed]} />
          </>
        )}
      </div>
      <FlameCanvas drawing={drawing} zoomKey="zoom" matches={found?.matches} />
    </div>
  );
}
