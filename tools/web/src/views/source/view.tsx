// SPDX-License-Identifier: GPL-2.0
// One `function` in one `binary`: its source beside its instructions.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describePercent, describeShare } from "../../amount";
import { functionTitle } from "../../graph/call_tree";
import { Empty, Loaded } from "../../parts/loaded";
import { go, useAddress } from "../../shell/address";
import { useJson } from "../../shell/api";
import { unitOf, useScope, valueOf, viewHref } from "../../shell/scope";
import type { PaneProps } from "./cells";
import { Candidates, Hottest } from "./choosers";
import { Details } from "./details";
import { InstructionPane } from "./instructions";
import { LinePane } from "./lines";
import { type Annotation, baseName, type Binary, byHeat, codeByLine, type Listing } from "./listing";
import { selectAddress, selectionOf, selectLine } from "./selection";

/** By a listing's language. */
const RUNTIMES: Partial<Record<string, string>> = {
  python: "Python is interpreted, so there are no instructions.",
  javascript: "JavaScript is compiled as it runs, and that code is not kept.",
  java: "Java is compiled as it runs, and that code is not kept.",
  erlang: "Erlang is compiled as it runs, and that code is not kept.",
  jit: "This was compiled as it ran, and that code is not kept.",
};

function sentence(clause: string): string {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}

function explainNoCode({ code_problem: problem, language }: Listing): string {
  return problem
    ? sentence(problem)
    : (RUNTIMES[language] ?? "The profile does not say which build this is, so there are no instructions.");
}

function explainNoLines({ language, is_kernel: isKernel }: Listing): string {
  if (RUNTIMES[language]) return "Its runtime gave no lines.";
  return isKernel
    ? "The kernel’s lines come from its vmlinux, with debug data."
    : "There is no debug data for this function. Build with -g, or add the binary’s debug file.";
}

function BinaryChoice({ binaries, listing }: { binaries: Binary[]; listing: Listing }): JSX.Element {
  const whole = binaries.reduce((sum, { total }) => sum + total, 0);
  const describe = ({ path, build_id: id, total }: Binary): string =>
    `${describePercent(total, whole)} in ${baseName(path)} ${id.slice(0, 8)}`;

  if (binaries.length < 2) return <span class="quiet clipped">{listing.path}</span>;
  return (
    <select
      aria-label="Binary"
      title={listing.path}
      value={listing.id}
      onChange={({ currentTarget }) => go({ ...selectAddress(""), binary: currentTarget.value })}
    >
      {binaries.map((binary) => (
        <option value={binary.id}>{describe(binary)}</option>
      ))}
    </select>
  );
}

/** Through the lines, unless there are none or an instruction is selected. */
function selectNextHottest({ listing, selection }: PaneProps, hasLines: boolean): void {
  const isOfCode = selection.instruction >= 0 || !hasLines;
  const order = byHeat(isOfCode ? listing.instructions : listing.lines);
  const next = order.at((order.indexOf(isOfCode ? selection.instruction : selection.line) + 1) % order.length);

  if (next !== undefined) go(isOfCode ? selectAddress(listing.instructions[next].address) : selectLine(listing, next));
}

function Annotated({ annotation, listing }: { annotation: Annotation; listing: Listing }): JSX.Element {
  const code = useMemo(() => codeByLine(listing), [listing]);
  const pane: PaneProps = { listing, code, selection: selectionOf(listing, useAddress()), unit: unitOf(annotation) };
  const name = functionTitle(listing.function, listing.is_kernel);
  const hasLines = listing.lines.some(({ number }) => number);
  const hasCode = listing.instructions.length > 0;

  return (
    <>
      <div class="toolbar annotated">
        <a href={viewHref("source")}>← All functions</a>
        <h1 class="clipped" title={name}>
          {name}
        </h1>
        <BinaryChoice binaries={annotation.binaries} listing={listing} />
        <span class="spread" />
        <span title="Of all the samples that are chosen">
          Total {describeShare(listing.total, valueOf(annotation), pane.unit)}
        </span>
        <a href={viewHref("flame", { function: name })}>Callers and callees</a>
        {(hasLines || hasCode) && (
          <button data-key="n" title="Key: n" onClick={() => selectNextHottest(pane, hasLines)}>
            Next hottest
          </button>
        )}
      </div>
      {hasLines || hasCode ? (
        <>
          {hasLines !== hasCode && (
            <p class="pane-note" role="note">
              {hasLines ? explainNoCode(listing) : explainNoLines(listing)}
            </p>
          )}
          <div class="panes">
            {hasLines && <LinePane {...pane} />}
            {hasCode && <InstructionPane {...pane} />}
          </div>
          <Details {...pane} />
        </>
      ) : (
        <Empty title="There are neither lines nor instructions">
          <p>{explainNoLines(listing)}</p>
          <p>{explainNoCode(listing)}</p>
        </Empty>
      )}
    </>
  );
}

function OneFunction({ typed }: { typed: string }): JSX.Element {
  const binary = useAddress().get("binary") ?? "";
  const answer = useJson<Annotation>("/v1/annotate", { ...useScope(), function: typed, binary });

  if (answer.error?.status === 404) {
    return (
      <Empty title="There is nothing to show">
        <p class="refusal">
          {/\+0x[\da-f]+( \[k\])?$/.test(typed)
            ? `${typed} is a place without a symbol, so the function around it is unknown. Its debug file names it.`
            : answer.error.message}
        </p>
        <a href={viewHref("source")}>← All functions</a>
      </Empty>
    );
  }
  return (
    <Loaded answer={answer}>
      {(annotation) =>
        annotation.listing ? (
          <Annotated key={annotation.listing.function} annotation={annotation} listing={annotation.listing} />
        ) : (
          <Candidates typed={typed} names={annotation.candidates} />
        )
      }
    </Loaded>
  );
}

export function SourceView(): JSX.Element {
  const typed = useAddress().get("function");

  return typed ? <OneFunction typed={typed} /> : <Hottest />;
}
