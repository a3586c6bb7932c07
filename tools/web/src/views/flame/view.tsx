// SPDX-License-Identifier: GPL-2.0
// The flame graph and its table. `root` in the URL is a label to put above the stacks, and `function` is one to look at.

import type { JSX } from "preact";

import { GraphAndTable } from "../../graph/beside";
import { type GraphHead, treeOf } from "../../graph/served";
import { Choice } from "../../parts/choice";
import { Loaded, NoSamples } from "../../parts/loaded";
import { useAddress } from "../../shell/address";
import { useColumns } from "../../shell/api";
import type { Block } from "../../shell/columns";
import { quoteKey, unitOf, useScope, useSurvey } from "../../shell/scope";
import { FunctionTable } from "./functions";
import { Neighbours } from "./neighbours";

const NO_ROOT = "(nothing)";

function RootChoice(): JSX.Element {
  const keys = useSurvey().value?.labels.map(({ key }) => key) ?? [];
  const others = keys.filter((key) => key !== "thread").map((key) => [key, `By ${key}`] as const);

  return <Choice label="Root" name="root" options={[["thread", "By thread"], [NO_ROOT, "Merged"], ...others]} />;
}

function Flame({ block }: { block: Block<GraphHead> }): JSX.Element {
  const name = useAddress().get("function");

  if (!block.head.samples) return <NoSamples />;
  if (name) return <Neighbours block={block} name={name} />;
  return (
    <GraphAndTable
      tree={treeOf(block)}
      unit={unitOf(block.head)}
      table={(isWide) => <FunctionTable block={block} isWide={isWide} />}
    >
      <RootChoice />
    </GraphAndTable>
  );
}

export function FlameView(): JSX.Element {
  const root = useAddress().get("root");
  const by = root === NO_ROOT ? "function" : root ? `${quoteKey(root)},function` : undefined;
  const answer = useColumns<GraphHead>("/v1/query", { ...useScope(), by, format: "graph" });

  return <Loaded answer={answer}>{([block]) => <Flame block={block} />}</Loaded>;
}
