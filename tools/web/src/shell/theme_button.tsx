// SPDX-License-Identifier: GPL-2.0
// The choice of light or dark is the reader's, so it is kept in the browser and not in links.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { isDark, onThemeChange, setDark } from "../theme";

const STORED_KEY = "kstrobe-theme";

if (localStorage.getItem(STORED_KEY)) setDark(localStorage.getItem(STORED_KEY) === "dark");

export function ThemeButton(): JSX.Element {
  const [dark, follow] = useState(isDark());
  const toggle = (): void => {
    localStorage.setItem(STORED_KEY, dark ? "light" : "dark");
    setDark(!dark);
  };

  useEffect(() => onThemeChange(() => follow(isDark())), []);
  return <button onClick={toggle}>{dark ? "Light" : "Dark"}</button>;
}
