// SPDX-License-Identifier: GPL-2.0
// How the stories of the source view read its two panes.

import { at, settled } from "./harness.js";

export const LINES = "Source lines";
export const CODE = "Instructions";

export function sourceAt(url, name, keys = {}) {
  return at(url, { view: "source", function: name, ...keys });
}

export function grid(page, name) {
  return page.getByRole("grid", { name });
}

/** The rows that are in the page, each with the text of its cells. */
export async function rowsOf(page, name) {
  await grid(page, name).waitFor();
  await settled(page);
  return grid(page, name).evaluate((box) =>
    [...box.querySelectorAll("[role=rowgroup] > [role=row]")].map((row) => ({
      cells: [...row.children].map((cell) => cell.textContent),
      isSelected: row.ariaSelected === "true",
      isMarked: row.classList.contains("marked"),
      isInSight:
        row.getBoundingClientRect().top >= box.getBoundingClientRect().top + row.clientHeight &&
        row.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom + 1,
    })),
  );
}

export async function selectedIn(page, name) {
  return (await rowsOf(page, name)).find((row) => row.isSelected);
}

export function rowWith(page, name, text) {
  return grid(page, name)
    .getByRole("row")
    .filter({ has: page.getByRole("gridcell", { name: text, exact: true }) });
}
