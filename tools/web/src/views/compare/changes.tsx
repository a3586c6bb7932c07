// SPDX-License-Identifier: GPL-2.0
// The table of functions by their change, in the order of `kstrobe diff` until it is sorted.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeAmount, describePercent } from "../../amount";
import { functionTitle } from "../../graph/call_tree";
import { nameTest } from "../../graph/search";
import { type Column, Table } from "../../parts/table";
import { go, useAddress } from "../../shell/address";
import { unitOf } from "../../shell/scope";
import { type Change, describeChange, type Diff, type DiffRow } from "./diff";

function describeInterval({ low, high }: Change): string {
  return low === null
    ? ""
    : `${low === -1 ? "−100%" : describeChange(low)} to ${high === null ? "any" : describeChange(high)}`;
}

function ChangeCell({ change }: { change: Change }): JSX.Element {
  const colour = !change.significant ? "quiet" : (change.change ?? 1) > 0 ? "more" : "less";

  return (
    <span class={colour} title={describeInterval(change)}>
      {change.before || change.after ? describeChange(change.change) : ""}
    </span>
  );
}

function partColumns(diff: Diff, part: "self" | "total", isWide: boolean): Column<DiffRow>[] {
  const number = { isNumber: true, width: isWide ? "8.6em" : "6em" };
  const name = part === "self" ? "Self" : "Total";
  const side = (key: "before" | "after"): Column<DiffRow> => ({
    ...number,
    key: `${part}-${key}`,
    title: isWide ? `${name} ${key}` : key === "before" ? "Before" : "After",
    value: (row) => row[part][key],
    cell: (row) => (
      <span title={describePercent(row[part][key], diff.whole[key])}>
        {row[part][key] ? describeAmount(row[part][key], unitOf(diff[key])) : ""}
      </span>
    ),
  });
  const change: Column<DiffRow> = {
    ...number,
    key: part,
    title: isWide ? "Change" : name,
    value: (row) => diff.factor * row[part].after - row[part].before,
    cell: (row) => <ChangeCell change={row[part]} />,
  };
  const interval: Column<DiffRow> = {
    key: `${part}-interval`,
    title: `${100 * diff.confidence}% interval`,
    width: "12em",
    cell: (row) => <span class="quiet">{row[part].before || row[part].after ? describeInterval(row[part]) : ""}</span>,
  };

  if (isWide) return [side("before"), side("after"), change, interval];
  return part === "self" ? [side("before"), side("after"), change] : [change];
}

export function ChangeTable({ diff, isWide }: { diff: Diff; isWide: boolean }): JSX.Element {
  const search = useAddress().get("search") ?? "";
  const rows = useMemo(() => {
    const test = nameTest(search);

    return diff.rows.filter((row) => test(row.function));
  }, [diff, search]);
  const name: Column<DiffRow> = {
    key: "function",
    title: "Function",
    value: (row) => row.function.toLowerCase(),
    cell: (row) => (
      <button class="link" title={`Find ${row.function}`} onClick={() => go({ search: row.function })}>
        {functionTitle(row.function, row.kind === "kernel")}
      </button>
    ),
  };
  const columns = [name, ...partColumns(diff, "self", isWide), ...partColumns(diff, "total", isWide)];

  return <Table label="Changes" columns={columns} rows={rows} />;
}
