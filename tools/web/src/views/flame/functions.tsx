// SPDX-License-Identifier: GPL-2.0
// The table of functions. A row is a frame's index.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeAmount } from "../../amount";
import { framePlace, frameTitle, ROOT } from "../../graph/call_tree";
import { swatchOf } from "../../graph/palette";
import { nameTest } from "../../graph/search";
import type { GraphHead } from "../../graph/served";
import { type Column, ShareCell, Table } from "../../parts/table";
import { href, useAddress } from "../../shell/address";
import type { Block, Numbers } from "../../shell/columns";
import { unitOf, viewHref } from "../../shell/scope";

export function FunctionLink({ name }: { name: string }): JSX.Element {
  return (
    <a href={href({ function: name, "callers-zoom": "", "callees-zoom": "" })} title={name}>
      {name}
    </a>
  );
}

function columnsOf({ head, columns }: Block<GraphHead>, isWide: boolean): Column<number>[] {
  const { frames } = head;
  const share = (key: string, title: string, values: Numbers): Column<number>[] => {
    const amount = (frame: number): string => describeAmount(values[frame], unitOf(head));
    const cell = (frame: number): JSX.Element => (
      <ShareCell value={values[frame]} whole={columns.frame_total[columns.frame[ROOT]]} title={amount(frame)} />
    );

    return [
      { key, title, cell, value: (frame) => values[frame], isNumber: true, width: "5.6em" },
      ...(isWide ? [{ key: `${key}-amount`, title: "", cell: amount, isNumber: true, width: "8em" }] : []),
    ];
  };
  const name: Column<number> = {
    key: "function",
    title: "Function",
    value: (frame) => frames.names[frame].toLowerCase(),
    cell: (frame) => (
      <span class="legend" style={{ "--swatch": swatchOf(frames, frame) }}>
        <FunctionLink name={frameTitle(frames, frame)} />
      </span>
    ),
  };
  const place: Column<number> = {
    key: "file",
    title: "File and line",
    width: isWide ? "22%" : "27%",
    value: (frame) => framePlace(frames, frame) || "\uffff",
    cell: (frame) => (
      <a class="quiet" href={viewHref("source", { function: frameTitle(frames, frame) })} title={frames.files[frame]}>
        {framePlace(frames, frame) || (isWide ? "" : frames.binaries[frame].replace(/.*\//, ""))}
      </a>
    ),
  };
  const binary: Column<number> = {
    key: "binary",
    title: "Binary",
    width: "22%",
    value: (frame) => frames.binaries[frame],
    cell: (frame) => <span class="quiet">{frames.binaries[frame]}</span>,
  };

  return [
    ...share("self", "Self", columns.frame_self),
    ...share("total", "Total", columns.frame_total),
    name,
    place,
    ...(isWide ? [binary] : []),
  ];
}

export function FunctionTable({ block, isWide }: { block: Block<GraphHead>; isWide: boolean }): JSX.Element {
  const search = useAddress().get("search") ?? "";
  const rows = useMemo(() => {
    const { names, kinds } = block.head.frames;
    const test = nameTest(search);
    const total = block.columns.frame_total;

    return [...names.keys()]
      .filter((frame) => kinds[frame] !== "label" && test(names[frame]))
      .sort((a, b) => total[b] - total[a]);
  }, [block, search]);

  return <Table label="Functions" columns={columnsOf(block, isWide)} rows={rows} firstSort="-self" />;
}
