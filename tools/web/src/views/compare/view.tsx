// SPDX-License-Identifier: GPL-2.0
// Two ranges, files or sets of labels, as `kstrobe diff` compares them.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { GraphAndTable } from "../../graph/beside";
import { treeOf } from "../../graph/served";
import { Choice } from "../../parts/choice";
import { Empty, Loaded } from "../../parts/loaded";
import { type Changes, useAddress } from "../../shell/address";
import type { About } from "../../shell/answers";
import { useColumns } from "../../shell/api";
import type { Block } from "../../shell/columns";
import { rangeCondition, scopeOf, unitOf } from "../../shell/scope";
import { ChangeTable } from "./changes";
import type { DiffHead } from "./diff";
import { overlayOf } from "./overlay";
import { fileOf, Side } from "./side";

/** Undefined while nothing tells the sides apart. A recorder's are then its time and the time before that. */
function parametersOf(query: URLSearchParams, about: About): Changes | undefined {
  const [before, after] = (["before", "after"] as const).map((side) => ({
    conditions: [query.get(side) ?? "", rangeCondition(query, `${side}-`)].filter(Boolean),
    file: fileOf(query, about, side),
  }));
  const hasConditions = before.conditions.length + after.conditions.length > 0;

  if (about.kind === "files" && before.file === after.file && !hasConditions) return undefined;
  return {
    ...scopeOf(query),
    ...Object.fromEntries(["scale", "before-since", "before-until"].map((key) => [key, query.getAll(key)])),
    file: undefined,
    before: before.conditions,
    after: after.conditions,
    "before-file": before.file,
    "after-file": after.file,
    by: "function",
    format: "graph",
  };
}

function Result({ blocks }: { blocks: Block<DiffHead>[] }): JSX.Element {
  const { diff } = blocks[0].head;
  const [before, after] = blocks.map(treeOf);
  const overlay = useMemo(() => overlayOf(before, after, diff), [blocks]);

  return (
    <GraphAndTable
      tree={after}
      unit={unitOf(diff.after)}
      overlay={overlay}
      table={(isWide) => <ChangeTable diff={diff} isWide={isWide} />}
    >
      <Choice
        label="Scale"
        name="scale"
        options={[
          ["share", "By share"],
          ["rate", "Per second"],
          ["sum", "By sum"],
        ]}
      />
    </GraphAndTable>
  );
}

export function CompareView({ about }: { about: About }): JSX.Element {
  const parameters = parametersOf(useAddress(), about);
  const answer = useColumns<DiffHead>("/v1/diff", parameters);
  const diff = parameters && !answer.error ? answer.value?.[0].head.diff : undefined;

  return (
    <>
      <div class="sides">
        <Side about={about} side="before" summary={diff?.before} error={answer.error} />
        <Side about={about} side="after" summary={diff?.after} factor={diff?.factor} error={answer.error} />
      </div>
      {parameters ? (
        <Loaded answer={answer}>{(blocks) => <Result blocks={blocks} />}</Loaded>
      ) : (
        <Empty title="Choose what to compare">
          Drag over a chart, or give a condition. If only one side has one, the other is all the rest.
        </Empty>
      )}
    </>
  );
}
