// SPDX-License-Identifier: GPL-2.0
// A table that sorts by a click on a heading, and shows its rows a part at a time.

import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { describePercent } from "../amount";
import { go, useAddress } from "../shell/address";

const ROWS_AT_ONCE = 100;

export interface Column<Row> {
  /** Its name in the URL. */
  key: string;
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Without it, the column does not sort. */
  value?: (row: Row) => number | string;
  /** It is set to the right, and sorts from the largest first. */
  isNumber?: boolean;
  width?: string;
}

export interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  /** The key of the URL that holds the order: a column's key, with a minus for from the largest. */
  sortKey?: string;
  /** Without it, the rows begin in the order that they have. */
  firstSort?: string;
}

function sorted<Row>(rows: readonly Row[], columns: Column<Row>[], order: string): readonly Row[] {
  const value = columns.find(({ key }) => key === order.replace(/^-/, ""))?.value;
  const sign = order.startsWith("-") ? -1 : 1;

  if (!value) return rows;
  return rows
    .map((row) => ({ row, key: value(row) }))
    .sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)))
    .map(({ row }) => row);
}

export function Table<Row>({ label, columns, rows, sortKey = "sort", firstSort = "" }: TableProps<Row>): JSX.Element {
  const order = useAddress().get(sortKey) ?? firstSort;
  const ordered = useMemo(() => sorted(rows, columns, order), [rows, order]);
  const [shown, setShown] = useState(ROWS_AT_ONCE);

  const heading = ({ key, title, value, isNumber, width }: Column<Row>): JSX.Element => {
    const direction = order === key ? "ascending" : order === `-${key}` ? "descending" : undefined;
    const next = (direction ? direction === "ascending" : isNumber) ? `-${key}` : key;

    return (
      <th class={isNumber ? "number" : ""} style={{ width }} aria-sort={direction}>
        {value ? <button onClick={() => go({ [sortKey]: next })}>{title}</button> : title}
      </th>
    );
  };

  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {ordered.slice(0, shown).map((row) => (
            <tr>
              {columns.map(({ cell, isNumber }) => (
                <td class={isNumber ? "number" : ""}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button class="more" onClick={() => setShown(shown * 4)}>
          Show more of {rows.length.toLocaleString("en")}
        </button>
      )}
    </div>
  );
}

/** A percentage over a bar of that length, for a cell. */
export function ShareCell({ value, whole, title }: { value: number; whole: number; title?: string }): JSX.Element {
  const percent = describePercent(value, whole);

  return (
    <span class="share" style={{ backgroundSize: `${percent} 100%` }} title={title}>
      {percent}
    </span>
  );
}
