// SPDX-License-Identifier: GPL-2.0
// A flame graph and a table of the same samples, either or both. Its key in the URL is `panes`.

import type { ComponentChildren, JSX } from "preact";

import { Switch } from "../parts/choice";
import { useAddress } from "../shell/address";
import { FlamePanel, type FlamePanelProps, SearchBox } from "./panel";

export interface GraphAndTableProps extends FlamePanelProps {
  table: (isWide: boolean) => ComponentChildren;
}

export function GraphAndTable({ table, children, ...graph }: GraphAndTableProps): JSX.Element {
  const panes = useAddress().get("panes");
  const controls = (
    <>
      {children}
      <Switch
        label="Panes"
        name="panes"
        options={[
          ["both", "Both"],
          ["graph", "Graph"],
          ["table", "Table"],
        ]}
      />
    </>
  );

  if (panes === "table") {
    return (
      <>
        <div class="toolbar">
          <SearchBox />
          {controls}
        </div>
        {table(true)}
      </>
    );
  }
  return (
    <div class="beside">
      <FlamePanel {...graph}>{controls}</FlamePanel>
      {panes !== "graph" && table(false)}
    </div>
  );
}
