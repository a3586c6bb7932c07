// SPDX-License-Identifier: GPL-2.0
// The strip below the panes, which tells of what is selected.

import type { JSX } from "preact";

import { describeCount, describePercent, describeShare } from "../../amount";
import { NameLink, type PaneProps } from "./cells";
import { describePlace, inlinesOf, pathOf, type Share } from "./listing";

function Figures({ share, whole, unit }: { share: Share; whole: number; unit: string }): JSX.Element {
  return (
    <>
      <span>Self {describeShare(share.self, whole, unit)}</span>
      <span>Total {describeShare(share.total, whole, unit)}</span>
    </>
  );
}

function OfInstruction({ listing, selection, unit }: PaneProps): JSX.Element {
  const instruction = listing.instructions[selection.instruction];
  const line = listing.lines[instruction.line];

  return (
    <>
      <strong>{instruction.address}</strong>
      <Figures share={instruction} whole={listing.total} unit={unit} />
      <span>
        {inlinesOf(listing, instruction).map((inline) => (
          <>
            <NameLink listing={listing} name={inline} changes={{ line: String(inline.number) }} />{" "}
            {describePlace(inline.path, inline.number)}
            <span class="quiet">, inlined at </span>
          </>
        ))}
        {describePlace(pathOf(listing, line), line.number)}
        {instruction.host && <span class="quiet">, within </span>}
        {instruction.host && <NameLink listing={listing} name={instruction.host} />}
      </span>
    </>
  );
}

function OfLine({ listing, code, selection, unit }: PaneProps): JSX.Element {
  const line = listing.lines[selection.line];
  const { instructions, uses } = code[selection.line];

  return (
    <>
      <strong>{describePlace(pathOf(listing, line), line.number) || "No line"}</strong>
      <Figures share={line} whole={listing.total} unit={unit} />
      {listing.instructions.length > 0 && <span>{describeCount(instructions.length, "instruction")}</span>}
      {uses.map((use) => (
        <span>
          <span class="quiet">{use.isInlined ? "Inlines " : "Calls "}</span>
          <NameLink listing={listing} name={use} /> {describePercent(use.total, listing.total)}
        </span>
      ))}
    </>
  );
}

export function Details(props: PaneProps): JSX.Element {
  const { listing, selection } = props;

  return (
    <div class="details" role="status" aria-label="Selection">
      {selection.instruction >= 0 ? (
        <OfInstruction {...props} />
      ) : selection.line >= 0 ? (
        <OfLine {...props} />
      ) : (
        <span class="quiet">
          Shares are of this function’s total.{" "}
          {listing.instructions.length > 0 &&
            "Select a line or an instruction to link the two. A slow instruction’s share usually stands on the next one."}
        </span>
      )}
    </div>
  );
}
