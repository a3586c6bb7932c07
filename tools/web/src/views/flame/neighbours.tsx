// SPDX-License-Identifier: GPL-2.0
// The callers and the callees of one function: all of them as graphs, and the direct ones as tables.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeAmount, describeShare } from "../../amount";
import { type CallTree, framePlace, frameTitle, ROOT, functionTitle } from "../../graph/call_tree";
import { FlameCanvas } from "../../graph/canvas";
import { FrameLinks } from "../../graph/panel";
import { calleesOf, callersOf } from "../../graph/reshape";
import { type GraphHead, treeOf } from "../../graph/served";
import { Empty, Loaded } from "../../parts/loaded";
import { type Column, ShareCell, Table } from "../../parts/table";
import { href } from "../../shell/address";
import { type Answer, useJson } from "../../shell/api";
import type { Block } from "../../shell/columns";
import { unitOf, useScope } from "../../shell/scope";
import { FunctionLink } from "./functions";

interface Neighbour {
  function: string;
  kind: string;
  total: number;
}

type Side = "callers" | "callees";

interface HalfProps {
  side: Side;
  title: string;
  tree: CallTree;
  unit: string;
  direct: Answer<Record<Side, Neighbour[]>>;
}

function Half({ side, title, tree, unit, direct }: HalfProps): JSX.Element {
  const drawing = useMemo(() => ({ tree, unit }), [tree, unit]);
  const columns: Column<Neighbour>[] = [
    {
      key: "total",
      title: "Share",
      isNumber: true,
      width: "5.6em",
      value: (row) => row.total,
      cell: (row) => <ShareCell value={row.total} whole={tree.columns.total[ROOT]} />,
    },
    { key: "amount", title: "", isNumber: true, width: "7em", cell: (row) => describeAmount(row.total, unit) },
    {
      key: "function",
      title,
      value: (row) => row.function.toLowerCase(),
      cell: (row) => <FunctionLink name={functionTitle(row.function, row.kind === "kernel")} />,
    },
  ];

  return (
    <section class="beside half" aria-label={title}>
      <div class="flame-panel">
        <h2>{title}</h2>
        <FlameCanvas drawing={drawing} zoomKey={`${side}-zoom`} />
      </div>
      <Loaded answer={direct}>
        {(report) => (
          <Table label={title} columns={columns} rows={report[side]} sortKey={`${side}-sort`} firstSort="-total" />
        )}
      </Loaded>
    </section>
  );
}

export function Neighbours({ block, name }: { block: Block<GraphHead>; name: string }): JSX.Element {
  const { frames } = block.head;
  const tree = treeOf(block);
  const unit = unitOf(block.head);
  const frame = frames.kinds.findIndex((kind, index) => kind !== "label" && frameTitle(frames, index) === name);
  const trees = useMemo(() => [callersOf(tree, frame), calleesOf(tree, frame)], [tree, frame]);
  const scope = useScope();
  const direct = useJson<Record<Side, Neighbour[]>>("/v1/query", frame < 0 ? undefined : { ...scope, function: name });
  const back = <a href={href({ function: "", "callers-zoom": "", "callees-zoom": "" })}>← All functions</a>;
  const share = (column: string): string => describeShare(block.columns[column][frame], tree.columns.total[ROOT], unit);

  if (frame < 0) return <Empty title={`These samples have no function “${name}”`}>{back}</Empty>;
  return (
    <>
      <div class="toolbar chosen">
        {back}
        <h1 class="clipped" title={name}>
          {name}
        </h1>
        <span class="quiet spread clipped">{framePlace(frames, frame)}</span>
        <span>Total {share("frame_total")}</span>
        <span>Self {share("frame_self")}</span>
        <FrameLinks frames={frames} frame={frame} />
      </div>
      <Half side="callers" title="Callers" tree={trees[0]} unit={unit} direct={direct} />
      <Half side="callees" title="Callees" tree={trees[1]} unit={unit} direct={direct} />
    </>
  );
}
