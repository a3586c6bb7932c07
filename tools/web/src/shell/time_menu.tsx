// SPDX-License-Identifier: GPL-2.0
// The time that a recorder or a collector is asked about.

import type { JSX, TargetedSubmitEvent } from "preact";

import { closeMenu, Menu } from "../parts/menu";
import { describeMoment } from "../time";
import { go, useAddress } from "./address";

const DEFAULT_SINCE = "10m";

const PRESETS = ["1m", DEFAULT_SINCE, "1h", "6h", "24h", "7d"];

function describeBound(text: string): string {
  return /^@[\d.]+$/.test(text) ? describeMoment(Number(text.slice(1))) : text;
}

function describeTime(since: string, until: string | null): string {
  if (until) return `${describeBound(since)} to ${describeBound(until)}`;
  return /^[\d.]+[a-zµ]+$/i.test(since) ? `Last ${since}` : `Since ${describeBound(since)}`;
}

export function TimeMenu(): JSX.Element {
  const query = useAddress();
  const [since, until] = [query.get("since") ?? DEFAULT_SINCE, query.get("until")];
  const choose = (control: Element, start: string, end = ""): void => {
    go({ since: start.trim(), until: end.trim(), from: "", to: "" });
    closeMenu(control);
  };
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    const fields = new FormData(event.currentTarget);

    event.preventDefault();
    choose(event.currentTarget, fields.get("since") as string, fields.get("until") as string);
  };

  return (
    <Menu title={describeTime(since, until)}>
      <div class="row">
        {PRESETS.map((preset) => (
          <button onClick={(event) => choose(event.currentTarget, preset)}>{preset}</button>
        ))}
      </div>
      <form class="fields" key={`${since} ${until ?? ""}`} onSubmit={submit}>
        <label>
          Since <input name="since" defaultValue={since} />
        </label>
        <label>
          Until <input name="until" defaultValue={until ?? ""} placeholder="now" />
        </label>
        <p class="quiet">A time back from now, as 90m, or a date, as 2025-03-01T14:30Z.</p>
        <button class="primary">Apply</button>
      </form>
    </Menu>
  );
}
