// SPDX-License-Identifier: GPL-2.0
// Light and dark. Style sheets follow data-theme on the root, and what is drawn on a canvas follows the event.

const CHANGED = "kstrobe-theme";
const preference = matchMedia("(prefers-color-scheme: dark)");

export function isDark(): boolean {
  return document.documentElement.dataset.theme === "dark";
}

export function setDark(dark: boolean): void {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  dispatchEvent(new Event(CHANGED));
}

/** Gives the function that ends it. */
export function onThemeChange(listener: () => void): () => void {
  addEventListener(CHANGED, listener);
  return () => removeEventListener(CHANGED, listener);
}

setDark(preference.matches);
preference.addEventListener("change", () => setDark(preference.matches));
