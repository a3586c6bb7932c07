// SPDX-License-Identifier: GPL-2.0
// The samples in scope, as a file. It is fetched, since a plain link could not carry a token.

import type { JSX, TargetedEvent } from "preact";
import { useState } from "preact/hooks";

import { closeMenu, Menu } from "../parts/menu";
import { hasTimes } from "./answers";
import { asApiError, send } from "./api";
import { useScope, useSurvey } from "./scope";

const FORMATS = [
  { format: "pprof", title: "pprof", file: "kstrobe.pb.gz" },
  { format: "folded", title: "Folded stacks", file: "kstrobe.folded" },
  { format: "trace", title: "Trace", file: "kstrobe.trace.json", needsTimes: true },
  { format: "html", title: "Flame graph page", file: "kstrobe.html" },
];

export function Downloads(): JSX.Element {
  const scope = useScope();
  const survey = useSurvey().value;
  const [state, setState] = useState("");

  const download = async (button: Element, format: string, file: string): Promise<void> => {
    setState("Preparing…");
    const blob = await (await send("GET", "/v1/query", { ...scope, format })).blob();
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: file });

    link.click();
    URL.revokeObjectURL(link.href);
    setState("");
    closeMenu(button);
  };

  return (
    <Menu title="Download" isAtRight>
      {FORMATS.map(({ format, title, file, needsTimes }) => {
        const isLacking = needsTimes && survey && !hasTimes(survey);
        const start = ({ currentTarget }: TargetedEvent): void =>
          void download(currentTarget as Element, format, file).catch((error: unknown) =>
            setState(asApiError(error).message),
          );

        return (
          <button class="item" disabled={isLacking} onClick={start}>
            {isLacking ? `${title} (needs a timeline)` : title}
          </button>
        );
      })}
      {state && <p role="status">{state}</p>}
    </Menu>
  );
}
