// SPDX-License-Identifier: GPL-2.0
// Controls for one key of the URL that has a few values. The first is the default, which the URL leaves out.

import type { JSX, TargetedEvent } from "preact";

import { go, href, useAddress } from "../shell/address";

export interface ChoiceProps {
  label: string;
  name: string;
  options: (readonly [value: string, title: string])[];
}

/** Side by side. */
export function Switch({ label, name, options }: ChoiceProps): JSX.Element {
  const chosen = useAddress().get(name) ?? options[0][0];

  return (
    <div class="switch" role="group" aria-label={label}>
      {options.map(([value, title], index) => (
        <a href={href({ [name]: index ? value : undefined })} aria-current={value === chosen}>
          {title}
        </a>
      ))}
    </div>
  );
}

/** In a list that drops down. */
export function Choice({ label, name, options }: ChoiceProps): JSX.Element {
  const chosen = useAddress().get(name) ?? options[0][0];
  const choose = ({ currentTarget }: TargetedEvent<HTMLSelectElement>): void =>
    go({ [name]: currentTarget.selectedIndex ? currentTarget.value : undefined });

  return (
    <select aria-label={label} title={label} value={chosen} onChange={choose}>
      {options.map(([value, title]) => (
        <option value={value}>{title}</option>
      ))}
      {!options.some(([value]) => value === chosen) && <option value={chosen}>{chosen}</option>}
    </select>
  );
}
