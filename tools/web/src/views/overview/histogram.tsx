// SPDX-License-Identifier: GPL-2.0
// The buckets of a script's histogram, in their order. Each is a link that filters by it.

import type { JSX } from "preact";

import { describeAmount, describePercent } from "../../amount";
import { href } from "../../shell/address";
import type { Survey, Tally } from "../../shell/answers";
import { narrowed, quote, unitOf } from "../../shell/scope";

export const RANGE_KEY = "bucket.range";

interface Bucket {
  range: string;
  /** As they are written, since a number may have more digits than JavaScript's. */
  start: string;
  end: string;
  sum: number;
}

/** Such as "[4, 8)", "(..., 0)" and "[100, ...)". */
function bucketOf([range, sum]: [string, number]): Bucket {
  const [, start = "...", end = "..."] = /^[[(](-?\d+|\.{3}), (-?\d+|\.{3})\)$/.exec(range) ?? [];

  return { range, start, end, sum };
}

function rankOf({ start }: Bucket): number {
  return start === "..." ? -Number.MAX_VALUE : Number(start);
}

export function Histogram({ survey, tally }: { survey: Survey; tally: Tally }): JSX.Element {
  const buckets = tally.values.map(bucketOf).sort((one, other) => rankOf(one) - rankOf(other));
  const largest = Math.max(...buckets.map(({ sum }) => sum));
  const isWhole = buckets.length === tally.distinct;
  const rows = buckets.flatMap((bucket, index) => {
    const { end } = buckets[index - 1] ?? { end: bucket.start };

    return isWhole && end !== bucket.start ? [bucketOf([`[${end}, ${bucket.start})`, 0]), bucket] : [bucket];
  });

  return (
    <section class="card ranking histogram" aria-label="Histogram">
      <div class="row">
        <h2>Histogram of {survey.event}</h2>
        <span class="quiet">{!isWhole && `The largest ${buckets.length} of ${tally.distinct} buckets`}</span>
      </div>
      <ol>
        {rows.map(({ range, sum }) => (
          <li>
            <a class="number range" href={href({ where: narrowed(`${RANGE_KEY} == ${quote(range)}`) })}>
              {range}
            </a>
            <span class="spread">
              <span class="bar" style={{ width: describePercent(sum, largest) }} />
            </span>
            <span class="number quiet count">{describeAmount(sum, unitOf(survey))}</span>
            <span class="number percent">{describePercent(sum, tally.total)}</span>
          </li>
        ))}
      </ol>
    </section>
  );
}
