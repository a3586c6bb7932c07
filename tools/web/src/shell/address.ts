// SPDX-License-Identifier: GPL-2.0
// All that the page shows follows from its URL's query, so that a link or Back brings it again.

import { Signal } from "./signal";

/** A key whose value is empty or undefined is taken away. */
export type Changes = Record<string, string | readonly string[] | undefined>;

/** Browsers refuse more than some hundred changes of history in a few seconds, which a wheel can make. */
const REPLACE_DELAY_MS = 150;

const current = new Signal(new URLSearchParams(location.search));
let pendingReplace: number | undefined;

export function address(): URLSearchParams {
  return current.value;
}

export function useAddress(): URLSearchParams {
  return current.use();
}

export function changed(query: URLSearchParams, changes: Changes): URLSearchParams {
  const result = new URLSearchParams(query);

  for (const [key, value] of Object.entries(changes)) {
    result.delete(key);
    for (const one of [value ?? []].flat()) if (one) result.append(key, one);
  }
  return result;
}

/** For a link. A plain click on it goes there without loading the page again. */
export function href(changes: Changes): string {
  return `?${changed(address(), changes).toString()}`;
}

function settle(): void {
  if (pendingReplace !== undefined) history.replaceState(null, "", href({}));
  clearTimeout(pendingReplace);
  pendingReplace = undefined;
}

/** With `replace`, Back skips the state that is left: for typing and dragging. */
export function visit(link: string, { replace = false } = {}): void {
  const next = new URLSearchParams(link);

  if (next.toString() === address().toString()) return;
  if (replace) {
    pendingReplace ??= setTimeout(settle, REPLACE_DELAY_MS);
  } else {
    settle();
    history.pushState(null, "", link);
  }
  current.value = next;
}

export function go(changes: Changes, options: { replace?: boolean } = {}): void {
  visit(href(changes), options);
}

addEventListener("popstate", () => {
  clearTimeout(pendingReplace);
  pendingReplace = undefined;
  current.value = new URLSearchParams(location.search);
});

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest('a[href^="?"]')?.getAttribute("href");

  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  visit(link);
});
