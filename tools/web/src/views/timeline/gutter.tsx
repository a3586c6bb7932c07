// SPDX-License-Identifier: GPL-2.0
// The names beside the tracks that are in view.

import type { JSX } from "preact";

import { describeCount } from "../../amount";
import type { Heading, Placed } from "./layout";
import type { Steering } from "./steering";
import type { Track } from "./tracks";

export interface GutterProps {
  headings: Heading[];
  placed: Placed[];
  selected?: Track;
  steering: Steering;
}

interface NameProps {
  placed: Placed;
  isSelected: boolean;
  steering: Steering;
}

function Name({ placed, isSelected, steering }: NameProps): JSX.Element {
  const { track, top, bottom, rows, anchor } = placed;
  const isOpen = rows.length === track.rows.length;
  const hasDetail = track.rows.some(({ isDetail }) => isDetail);

  // The tracks as a whole take the keys, so Tab need not pass through every name.
  return (
    <div class="timeline-track" aria-current={isSelected} style={{ top, height: bottom - top }}>
      <div class="timeline-name" style={{ top: anchor - top }}>
        {hasDetail && (
          <button
            class="opener"
            tabIndex={-1}
            aria-label={`Stacks of ${track.title}`}
            aria-expanded={isOpen}
            onClick={() => steering.toggle("open", track.key)}
          />
        )}
        <button
          class="name clipped"
          tabIndex={-1}
          title={track.title}
          onClick={() => steering.selectTrack(isSelected ? undefined : track)}
        >
          {track.title}
        </button>
      </div>
      {rows.map(
        ({ row, top: rowTop }) =>
          row.title && (
            <div class="timeline-row clipped" style={{ top: rowTop - top }}>
              {row.title}
            </div>
          ),
      )}
    </div>
  );
}

export function Gutter({ headings, placed, selected, steering }: GutterProps): JSX.Element {
  return (
    <div>
      {headings.map(({ group, top, isFolded, count }) => (
        <h3 key={group} class="timeline-heading" style={{ top }}>
          <button class="opener" aria-expanded={!isFolded} onClick={() => steering.toggle("fold", group)}>
            {group} {isFolded && <span class="quiet">{describeCount(count, "track")}</span>}
          </button>
        </h3>
      ))}
      {placed.map((one) => (
        <Name key={one.track.key} placed={one} isSelected={one.track === selected} steering={steering} />
      ))}
    </div>
  );
}
