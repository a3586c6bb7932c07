// SPDX-License-Identifier: GPL-2.0
// The pane of instructions, in the order of their addresses, with an arrow for each jump.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { go, href, visit } from "../../shell/address";
import { Heat, HeatHeading, NameLink, type PaneProps } from "./cells";
import { type Arrow, arrowsOf, MAX_LANES } from "./jumps";
import { byHeat, describePlace, type Instruction, type Listing } from "./listing";
import { ROW_HEIGHT, Rows } from "./rows";
import { functionHref, selectAddress } from "./selection";

const LANE_WIDTH = 7;
/** From the nearest lane to the instruction. */
const TIP_WIDTH = 12;

interface ArrowsProps {
  arrows: Arrow[];
  width: number;
  first: number;
  end: number;
  selected: number;
}

/** An arrow for which there was no lane is drawn only while one of its ends is selected. */
function Arrows({ arrows, width, first, end, selected }: ArrowsProps): JSX.Element {
  const yOf = (row: number): number => (Math.max(-1, Math.min(row, end) - first) + 0.5) * ROW_HEIGHT + 0.5;

  const draw = (arrow: Arrow): JSX.Element | false => {
    const isSelected = arrow.to === selected || arrow.from.includes(selected);
    const x = width - TIP_WIDTH - arrow.lane * LANE_WIDTH + 0.5;
    const ends = [arrow.to, ...arrow.from].filter((row) => row >= first && row < end);
    const line = `M${x} ${yOf(arrow.first)}V${yOf(arrow.last)}${ends.map((row) => `M${x} ${yOf(row)}H${width - 2}`).join("")}`;

    return (
      (isSelected || arrow.lane < MAX_LANES) && (
        <path class={isSelected ? "selected" : ""} d={`${line}M${width - 6} ${yOf(arrow.to) - 3}l4 3l-4 3z`} />
      )
    );
  };

  return (
    <svg
      class="arrows"
      aria-hidden
      width={width}
      height={(end - first) * ROW_HEIGHT}
      style={{ top: first * ROW_HEIGHT }}
    >
      {arrows.filter((arrow) => arrow.first < end && arrow.last >= first).map(draw)}
    </svg>
  );
}

function followsGap(before: Instruction | undefined, { address }: Instruction): boolean {
  return !!before && BigInt(`0x${before.address}`) + BigInt(before.size) !== BigInt(`0x${address}`);
}

/** Said where it changes. */
function Origin({ listing, index }: { listing: Listing; index: number }): JSX.Element | null {
  const { inline, host } = listing.instructions[index];
  const before = index ? listing.instructions[index - 1] : undefined;

  if (host && host.name !== before?.host?.name) {
    return (
      <>
        in <NameLink listing={listing} name={host} isInRow />
      </>
    );
  }
  if (inline === null || inline === before?.inline) return null;

  const { path, number } = listing.inlines[inline];
  return (
    <>
      <NameLink listing={listing} name={listing.inlines[inline]} changes={{ line: String(number) }} isInRow />{" "}
      {describePlace(path, number)}
    </>
  );
}

export function InstructionPane({ listing, code, selection, unit }: PaneProps): JSX.Element {
  const { instructions, lines } = listing;
  const { arrows, inside, width, digits, hottest, hasOrigins } = useMemo(() => {
    const arrows = arrowsOf(instructions);

    return {
      arrows,
      inside: new Set(arrows.flatMap(({ from }) => from)),
      width: TIP_WIDTH + 4 + LANE_WIDTH * arrows.reduce((most, { lane }) => Math.max(most, lane), 0),
      digits: instructions.reduce((most, { address }) => Math.max(most, address.length), "Address".length),
      hottest: byHeat(instructions).at(0) ?? 0,
      hasOrigins: instructions.some(({ inline, host }) => inline !== null || host),
    };
  }, [listing]);
  const marked = selection.line < 0 ? [] : code[selection.line].instructions;
  const hottestMarked = marked.at(byHeat(marked.map((index) => instructions[index])).at(0) ?? 0);
  const shown = selection.instruction >= 0 ? selection.instruction : selection.line < 0 ? hottest : hottestMarked;

  const cells = (index: number): JSX.Element => {
    const { address, text, line, jump, target } = instructions[index];
    const operand = (jump && inside.has(index)) || target ? text.lastIndexOf(" ") + 1 : text.length;

    return (
      <>
        <Heat share={instructions[index]} listing={listing} unit={unit} />
        <span role="gridcell" class="line-number">
          {(!index || instructions[index - 1].line !== line) && (lines[line].number || "")}
        </span>
        <span role="gridcell" class="address">
          {address}
        </span>
        <span role="gridcell" class="text" title={text}>
          {text.slice(0, operand)}
          {jump && inside.has(index) && (
            <a href={href(selectAddress(jump))} tabIndex={-1}>
              {text.slice(operand)}
            </a>
          )}
          {target && <NameLink listing={listing} name={target} isInRow />}
        </span>
        {hasOrigins && (
          <span role="gridcell" class="from">
            <Origin listing={listing} index={index} />
          </span>
        )}
      </>
    );
  };

  const classOf = (index: number): string =>
    [
      instructions[index].line === selection.line && "marked",
      instructions[index].inline !== null && "of-inline",
      followsGap(index ? instructions[index - 1] : undefined, instructions[index]) && "after-gap",
    ]
      .filter(Boolean)
      .join(" ");

  const enter = (index: number): void => {
    const { jump, target, inline } = instructions[index];
    const name = (target ?? (inline === null ? null : listing.inlines[inline]))?.function;

    if (jump && inside.has(index)) go(selectAddress(jump));
    else if (name) visit(functionHref(listing, name));
  };

  return (
    <section class="pane instructions" aria-label="Disassembly" style={{ "--digits": digits, "--lanes": `${width}px` }}>
      {listing.code_problem && (
        <p class="pane-note" role="note">
          Here, {listing.code_problem}.
        </p>
      )}
      <Rows
        label="Instructions"
        heading={
          <>
            <HeatHeading />
            <span role="columnheader" class="line-number">
              Line
            </span>
            <span role="columnheader" class="address">
              Address
            </span>
            <span role="columnheader" class="text">
              Instruction
            </span>
            {hasOrigins && (
              <span role="columnheader" class="from">
                Inlined
              </span>
            )}
          </>
        }
        shares={instructions}
        columns={0}
        cells={cells}
        classOf={classOf}
        overlay={(first, end) => (
          <Arrows arrows={arrows} width={width} first={first} end={end} selected={selection.instruction} />
        )}
        selected={selection.instruction}
        shown={shown ?? -1}
        onSelect={(index, replace) => go(selectAddress(instructions[index].address), { replace })}
        onEnter={enter}
      />
    </section>
  );
}
