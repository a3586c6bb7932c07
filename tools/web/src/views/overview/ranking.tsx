// SPDX-License-Identifier: GPL-2.0
// The largest values of one key. Each is a link that filters by it.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { describeAmount, describePercent } from "../../amount";
import { href } from "../../shell/address";
import type { Survey, Tally } from "../../shell/answers";
import { narrowed, unitOf, valueOf } from "../../shell/scope";

const FIRST_SHOWN = 6;

export interface Entry {
  name: string;
  detail?: string;
  condition: string;
}

export interface RankingProps {
  title: string;
  survey: Survey;
  tally: Tally | undefined;
  entryOf: (value: string) => Entry;
  /** Beside the title. */
  children?: ComponentChildren;
}

export function Ranking({ title, survey, tally, entryOf, children }: RankingProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const values = tally?.values ?? [];
  const whole = valueOf(survey);

  const item = ([value, sum]: [string, number]): JSX.Element => {
    const { name, detail, condition } = entryOf(value);
    const percent = describePercent(sum, whole);

    return (
      <li class="share" style={{ backgroundSize: `${percent} 100%` }}>
        <a class="spread clipped" href={href({ where: narrowed(condition) })} title={`Keep only ${condition}`}>
          {name || "(empty)"} <span class="quiet">{detail}</span>
        </a>
        <a class="leave" href={href({ where: narrowed(condition, true) })} aria-label={`Leave out ${name}`}>
          Leave out
        </a>
        <span class="number quiet">{describeAmount(sum, unitOf(survey))}</span>
        <span class="number percent">{percent}</span>
      </li>
    );
  };

  return (
    <section class="card ranking" aria-label={title}>
      <div class="row">
        <h2>{title}</h2>
        {children}
        <span class="spread" />
        {tally && values.length > FIRST_SHOWN && (
          <button class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen
              ? "Fewer"
              : `${values.length < tally.distinct ? `Top ${values.length} of` : "All"} ${tally.distinct}`}
          </button>
        )}
      </div>
      <ol>{values.slice(0, isOpen ? undefined : FIRST_SHOWN).map(item)}</ol>
      {!values.length && <p class="quiet">These samples do not say.</p>}
      {tally && tally.total > 0 && tally.total < whole && (
        <p class="quiet">{describePercent(whole - tally.total, whole)} have none.</p>
      )}
    </section>
  );
}
