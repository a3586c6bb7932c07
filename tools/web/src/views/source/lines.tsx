// SPDX-License-Identifier: GPL-2.0
// The pane of source lines.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { go, visit } from "../../shell/address";
import { Heat, HeatHeading, NameLink, type PaneProps } from "./cells";
import { byHeat, type Listing, type SourceFile } from "./listing";
import { Rows } from "./rows";
import { functionHref, selectLine } from "./selection";

const MAX_USES = 2;
const MAX_PROBLEMS = 3;

/** A line's index, or else a title between lines. */
type Row = number | string;

function describeOrigin({ path, origin, found_as: foundAs }: SourceFile): string {
  if (origin === "folder") return `${path}, from ${foundAs ?? ""} in a source folder`;
  return origin ? `${path}, from ${origin === "upload" ? "an upload" : origin}` : path;
}

function rowsOf({ lines, files }: Listing): Row[] {
  return lines.flatMap(({ file, number, text }, index): Row[] => {
    const before = index ? lines[index - 1] : undefined;

    if (before?.file !== file && files.length > 1) return [file === null ? "No file" : files[file].path, index];
    return before && text !== null && before.number + 1 < number ? ["⋯", index] : [index];
  });
}

function Problems({ files }: { files: SourceFile[] }): JSX.Element {
  const told = files.filter(({ problem, is_newer: isNewer }) => problem ?? isNewer);

  return (
    <>
      {told.slice(0, MAX_PROBLEMS).map(({ path, problem }) => (
        <p class="pane-note" role="note">
          {problem
            ? `The source ${path} is not shown: ${problem}.`
            : `The source ${path} is newer than the samples, so its lines may have moved.`}
        </p>
      ))}
      {told.length > MAX_PROBLEMS && <p class="pane-note">So it is with {told.length - MAX_PROBLEMS} more files.</p>}
    </>
  );
}

export function LinePane({ listing, code, selection, unit }: PaneProps): JSX.Element {
  const { lines, files } = listing;
  const { rows, shares, columns, hottest } = useMemo(() => {
    const rows = rowsOf(listing);

    return {
      rows,
      shares: rows.map((row) => (typeof row === "number" ? lines[row] : undefined)),
      columns: lines.reduce((most, { text }) => Math.max(most, text?.length ?? 0), 0),
      hottest: byHeat(lines)[0],
    };
  }, [listing]);
  const current = selection.line < 0 ? hottest : selection.line;
  const { file } = lines[current];
  const origin = file === null ? "" : describeOrigin(files[file]);

  const cells = (row: Row): JSX.Element => {
    if (typeof row === "string") return <span role="gridcell">{row}</span>;

    const line = lines[row];
    return (
      <>
        <Heat share={line} listing={listing} unit={unit} />
        <span role="gridcell" class="line-number">
          {line.number || "?"}
        </span>
        <span role="gridcell" class="text">
          {line.text ?? (!line.number && <span class="quiet">Code that has no line</span>)}
        </span>
        <span role="gridcell" class="uses">
          {code[row].uses
            .filter(({ total }) => total)
            .slice(0, MAX_USES)
            .map((use) => (
              <span class={use.isInlined ? "inlined" : ""}>
                {use.isInlined ? "inlined " : "→ "}
                <NameLink listing={listing} name={use} isInRow />
              </span>
            ))}
        </span>
      </>
    );
  };

  const classOf = (row: Row): string => {
    if (typeof row === "string") return "between";
    return listing.instructions.length && !code[row].instructions.length && !lines[row].total ? "idle" : "";
  };

  const enter = (row: number): void => {
    const name = code[Number(rows[row])].uses.find((use) => use.function)?.function;

    if (name) visit(functionHref(listing, name));
  };

  return (
    <section class={columns ? "pane" : "pane textless"} aria-label="Source">
      <Problems files={files} />
      <Rows
        label="Source lines"
        heading={
          <>
            <HeatHeading />
            <span role="columnheader" class="line-number">
              Line
            </span>
            <span role="columnheader" class="origin" title={origin}>
              {origin}
            </span>
          </>
        }
        shares={shares}
        columns={columns}
        cells={(row) => cells(rows[row])}
        classOf={(row) => classOf(rows[row])}
        selected={rows.indexOf(selection.line)}
        shown={rows.indexOf(current)}
        onSelect={(row, replace) => go(selectLine(listing, Number(rows[row])), { replace })}
        onEnter={enter}
      />
    </section>
  );
}
