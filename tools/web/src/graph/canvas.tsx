// SPDX-License-Identifier: GPL-2.0
// A flame graph as a component, with its zoom in the URL.

import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import { go, useAddress } from "../shell/address";
import { addFilter } from "../shell/scope";
import type { CallTree, Matches } from "./call_tree";
import { FlameGraph, type FlameGraphOptions } from "./flame_graph";
import { callAtPath, pathOf } from "./path";
import { conditionOf } from "./served";

/** A new one draws the graph anew, so it should be remembered. */
export interface Drawing extends Pick<FlameGraphOptions, "unit" | "tint" | "describe"> {
  tree: CallTree;
}

export function useZoom(tree: CallTree, zoomKey: string): number {
  const path = useAddress().get(zoomKey);

  return useMemo(() => callAtPath(tree, path), [tree, path]);
}

export interface FlameCanvasProps {
  drawing: Drawing;
  zoomKey: string;
  matches?: Matches;
}

export function FlameCanvas({ drawing, zoomKey, matches }: FlameCanvasProps): JSX.Element {
  const { tree } = drawing;
  const box = useRef<HTMLDivElement>(null);
  const zoomed = useZoom(tree, zoomKey);
  const graph = useMemo(
    () =>
      new FlameGraph(tree, {
        ...drawing,
        onZoom: (call) => go({ [zoomKey]: pathOf(tree, call) }),
        onPick: (call, isExcluded) => {
          const condition = conditionOf(tree.columns, tree.columns.frame[call]);

          if (condition) addFilter(condition, isExcluded);
        },
      }),
    [drawing, zoomKey],
  );

  useLayoutEffect(() => {
    const hadFocus = box.current?.contains(document.activeElement);

    box.current?.replaceChildren(graph.element);
    if (hadFocus) graph.element.focus();
    return () => graph.destroy();
  }, [graph]);
  useLayoutEffect(() => graph.show(zoomed, matches), [graph, zoomed, matches]);
  return <div class="flame-box" ref={box} />;
}
