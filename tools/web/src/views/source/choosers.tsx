// SPDX-License-Identifier: GPL-2.0
// Tables from which a function is chosen.

import type { JSX } from "preact";

import { functionTitle } from "../../graph/call_tree";
import { SearchBox } from "../../graph/panel";
import type { GraphHead } from "../../graph/served";
import { Loaded, NoSamples } from "../../parts/loaded";
import { type Column, ShareCell, Table } from "../../parts/table";
import type { Summary } from "../../shell/answers";
import { useColumns, useJson } from "../../shell/api";
import { useScope, valueOf, viewHref } from "../../shell/scope";
import { FunctionTable } from "../flame/functions";
import type { Share } from "./listing";

export function Hottest(): JSX.Element {
  const answer = useColumns<GraphHead>("/v1/query", { ...useScope(), by: "function", format: "graph" });

  return (
    <>
      <div class="toolbar">
        <h1>Choose a function</h1>
        <SearchBox />
      </div>
      <Loaded answer={answer}>
        {([block]) => (block.head.samples ? <FunctionTable block={block} isWide /> : <NoSamples />)}
      </Loaded>
    </>
  );
}

interface Candidate extends Share {
  function: string;
  kind: string;
}

function titleOf(row: Candidate): string {
  return functionTitle(row.function, row.kind === "kernel");
}

function columnsOf(whole: number): Column<Candidate>[] {
  const share = (key: keyof Share, title: string): Column<Candidate> => ({
    key,
    title,
    isNumber: true,
    width: "5.6em",
    value: (row) => row[key],
    cell: (row) => <ShareCell value={row[key]} whole={whole} />,
  });
  const link = (row: Candidate): JSX.Element => (
    <a href={viewHref("source", { function: titleOf(row) })} title={titleOf(row)}>
      {titleOf(row)}
    </a>
  );

  return [share("self", "Self"), share("total", "Total"), { key: "function", title: "Function", cell: link }];
}

/** For a short name, which stands for all overloads and instances. */
export function Candidates({ typed, names }: { typed: string; names: string[] }): JSX.Element {
  const answer = useJson<Summary & { rows: Candidate[] }>("/v1/query", useScope());
  const wanted = new Set(names);

  return (
    <>
      <div class="toolbar">
        <h1 class="clipped">“{typed}” fits several functions</h1>
      </div>
      <Loaded answer={answer}>
        {(report) => {
          const rows = report.rows.filter((row) => wanted.has(row.function) || wanted.has(titleOf(row)));

          if (!rows.length) return <NoSamples />;
          return <Table label="Functions" columns={columnsOf(valueOf(report))} rows={rows} firstSort="-total" />;
        }}
      </Loaded>
    </>
  );
}
