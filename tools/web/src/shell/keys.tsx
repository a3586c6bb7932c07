// SPDX-License-Identifier: GPL-2.0
// Keys that work anywhere on the page. An element takes one with the attribute data-key.

import type { JSX } from "preact";

import { Menu } from "../parts/menu";

const HELP = [
  ["1 to 6", "Go to a view"],
  ["f", "Edit the filter"],
  ["/", "Search"],
  ["n", "Next hottest line of a source"],
  ["r", "Load again"],
  ["Arrow keys", "Move in a graph"],
  ["Enter, Esc", "Zoom in and out"],
  ["Shift-click, Shift-Enter", "Keep only this"],
  ["Alt-click, Alt-Enter", "Leave this out"],
  ["?", "Show these keys"],
];

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, select, textarea");
  const owner = [...document.querySelectorAll<HTMLElement>("[data-key]")].find((one) => one.dataset.key === event.key);

  if (!owner || isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  owner.focus();
  owner.click();
});

export function KeyHelp(): JSX.Element {
  return (
    <Menu title="Keys" shortcut="?" isAtRight>
      <dl>
        {HELP.map(([keys, meaning]) => (
          <>
            <dt>{keys}</dt>
            <dd>{meaning}</dd>
          </>
        ))}
      </dl>
    </Menu>
  );
}
