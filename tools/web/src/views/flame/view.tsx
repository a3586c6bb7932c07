// SPDX-License-Identifier: GPL-2.0
// The flame graph and its table. `root` in the URL is a label to put above the stacks, and `function` is one to look at.

import type { JSX } from "preact";

import { GraphAndTable } from "../../graph/beside";
import { type GraphHead, treeOf } from "../../graph/served";
import { Choice } from "../../parts/choice";
import { Loaded, NoSamples } from "../../parts/loaded";
import { useAddress } from "../../shell/address";
import type { About } from "../../shell/answers";
import { useColumns } from "../../shell/api";
import type { Block } from "../../shell/columns";
import { quoteKey, unitOf, useScope, useSurvey } from "../../shell/scope";
import { FunctionTable } from "./functions";
import { Neighbours } from "./neighbours";

const NO_ROOT = "(nothing)";

/** The first is what the server puts there unless it is told otherwise. */
function RootChoice({ about }: { about: About }): JSX.Element {
  const usual = about.kind === "fleet" ? "service" : "thread";
  const keys = new Set([usual, NO_ROOT, ...(useSurvey().value?.labels.map(({ key }) => key) ?? [])]);

  return (
    <Choice
      label="Root"
      name="root"
      options={[...keys].map((key) => [key, key === NO_ROOT ? "Merged" : `By ${key}`])}
    />
  );
}

function Flame({ about, block }: { about: About; block: Block<GraphHead> }): JSX.Element {
  const name = useAddress().get("function");

  if (!block.head.samples) return <NoSamples />;
  if (name) return <Neighbours block={block} name={name} />;
  return (
    <GraphAndTable
      tree={treeOf(block)}
      unit={unitOf(block.head)}
      table={(isWide) => <FunctionTable block={block} isWide={isWide} />}
    >
      <RootChoice about={about} />
    </GraphAndTable>
  );
}

export function FlameView({ about }: { about: About }): JSX.Element {
  const root = useAddress().get("root");
  const by = root === NO_ROOT ? "function" : root ? quoteKey(root) : undefined;
  const answer = useColumns<GraphHead>("/v1/query", { ...useScope(), by, format: "graph" });

  return <Loaded answer={answer}>{([block]) => <Flame about={about} block={block} />}</Loaded>;
}
