// SPDX-License-Identifier: GPL-2.0
// What the rows of both panes, and the strip below them, are made of.

import type { JSX } from "preact";

import { describeAmount, describePercent } from "../../amount";
import type { Changes } from "../../shell/address";
import type { LineCode, Listing, Name, Share } from "./listing";
import { functionHref, type Selection } from "./selection";

export interface PaneProps {
  listing: Listing;
  code: LineCode[];
  selection: Selection;
  unit: string;
}

export function HeatHeading(): JSX.Element {
  return (
    <>
      <span role="columnheader" class="heat" title="In this function, or in code that was inlined into it">
        Self
      </span>
      <span role="columnheader" class="heat" title="With callees">
        Total
      </span>
    </>
  );
}

/** Shares of the function's total. The square root keeps a few percent visible. */
export function Heat({ share, listing, unit }: { share: Share; listing: Listing; unit: string }): JSX.Element {
  return (
    <>
      {[share.self, share.total].map((value) => (
        <span
          role="gridcell"
          class="heat"
          style={{ "--heat": Math.sqrt(value / listing.total) }}
          title={value ? describeAmount(value, unit) : undefined}
        >
          {value ? describePercent(value, listing.total) : ""}
        </span>
      ))}
    </>
  );
}

interface NameLinkProps {
  listing: Listing;
  name: Name;
  changes?: Changes;
  /** In a row, which the arrow keys reach. */
  isInRow?: boolean;
}

export function NameLink({ listing, name, changes, isInRow }: NameLinkProps): JSX.Element {
  if (!name.function) return <span title={`${name.name} has no samples`}>{name.name}</span>;
  return (
    <a href={functionHref(listing, name.function, changes)} title={name.function} tabIndex={isInRow ? -1 : 0}>
      {name.name}
    </a>
  );
}
