// SPDX-License-Identifier: GPL-2.0
// A field for a condition, with completion. The server's complaint about it is shown under the place that it names.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { go, useAddress } from "../shell/address";
import type { Survey } from "../shell/answers";
import { type ApiError, useJson } from "../shell/api";
import { useScope } from "../shell/scope";
import { complete, type Offer } from "./complete";

const NONE = -1;

export interface QueryInputProps {
  /** Its key in the URL, and its flag in the server's messages. */
  name: string;
  label: string;
  placeholder?: string;
  shortcut?: string;
  error?: ApiError;
}

function Mistake({ text, column, message }: { text: string; column: number; message: string }): JSX.Element {
  // The server counts code points.
  const letters = Array.from(text);
  const [, word, rest] = /^(\S*)(.*)$/s.exec(letters.slice(column - 1).join("")) ?? [];

  return (
    <div class="mistake" role="alert">
      <code>
        {letters.slice(0, column - 1).join("")}
        <mark>{word || " "}</mark>
        {rest}
      </code>
      {message}
    </div>
  );
}

export function QueryInput({ name, label, placeholder, shortcut, error }: QueryInputProps): JSX.Element {
  const applied = useAddress().get(name) ?? "";
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(applied);
  /** Undefined while no offers are wanted. */
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(NONE);

  // Of all samples, since the text may be about others than those that the filter keeps now.
  const unfiltered = { ...useScope(), where: undefined, format: "survey" };
  const survey = useJson<Survey>("/v1/query", caret === undefined ? undefined : unfiltered).value;
  const { start, offers } =
    survey && caret !== undefined ? complete(text.slice(0, caret), survey) : { start: 0, offers: [] };
  const mistake = text === applied && new RegExp(`--${name}, column (\\d+): (.*)`).exec(error?.message ?? "");

  useLayoutEffect(() => setText(applied), [applied]);
  useEffect(() => document.getElementById(`${name}-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);

  const follow = (): void => {
    setText(input.current?.value ?? "");
    setCaret(input.current?.selectionStart ?? 0);
    setActive(NONE);
  };
  const accept = (offer: Offer): void => {
    const gap = /[=<>~,]$/.test(text.slice(0, start)) ? " " : "";

    input.current?.setRangeText(gap + offer.text + (offer.text.endsWith("(") ? "" : " "), start, caret ?? 0, "end");
    follow();
  };
  const apply = (value: string): void => {
    setText(value);
    setCaret(undefined);
    go({ [name]: value });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const chosen = active === NONE ? undefined : offers.at(active);
    const isBegun = offers.length > 0 && start !== caret;

    if (event.key === "ArrowDown" && caret === undefined) follow();
    else if (event.key === "ArrowDown") setActive(Math.min(active + 1, offers.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, NONE));
    else if (event.key === "Enter" && chosen) accept(chosen);
    else if (event.key === "Enter") apply(text.trim());
    else if (event.key === "Tab" && !event.shiftKey && (chosen ?? isBegun)) accept(chosen ?? offers[0]);
    else if (event.key === "Escape" && offers.length) setCaret(undefined);
    else if (event.key === "Escape") input.current?.blur();
    else {
      if (/^(ArrowLeft|ArrowRight|Home|End)$/.test(event.key)) setCaret(undefined);
      return;
    }
    event.preventDefault();
  };

  return (
    <div class={text.trim() === applied ? "query" : "query unapplied"}>
      <input
        ref={input}
        role="combobox"
        aria-label={label}
        aria-invalid={Boolean(mistake)}
        aria-expanded={offers.length > 0}
        aria-controls={`${name}-offers`}
        aria-activedescendant={active === NONE ? undefined : `${name}-${active}`}
        placeholder={placeholder ?? 'Filter, such as service == nginx and function =~ "^ssl_"'}
        autocomplete="off"
        spellcheck={false}
        data-key={shortcut}
        value={text}
        onInput={follow}
        onClick={follow}
        onBlur={() => setCaret(undefined)}
        onKeyDown={onKeyDown}
      />
      {text && (
        <button class="clear" aria-label={`Clear ${label}`} onClick={() => apply("")}>
          ✕
        </button>
      )}
      <div class="below">
        {mistake && <Mistake text={applied} column={Number(mistake[1])} message={mistake[2]} />}
        <ul
          id={`${name}-offers`}
          role="listbox"
          hidden={!offers.length}
          onMouseDown={(event) => event.preventDefault()}
        >
          {offers.map((offer, index) => (
            <li id={`${name}-${index}`} role="option" aria-selected={index === active} onClick={() => accept(offer)}>
              <code class="clipped">{offer.text}</code>
              <span class="quiet">{offer.hint}</span>
            </li>
          ))}
        </ul>
      </div>
    </div>
  );
}
