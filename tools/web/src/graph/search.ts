// SPDX-License-Identifier: GPL-2.0

/** Names such as `operator[]` and `xz+0x1f` are found as typed, so the query is tried as text and as a pattern. */
export function nameTest(query: string): (name: string) => boolean {
  const text = query.toLowerCase();
  let pattern: RegExp | undefined;

  try {
    // As a pattern, "[incomplete]" would match any one of its letters.
    pattern = /^\[[^\]]*\]$/.test(query) ? undefined : new RegExp(query, "i");
  } catch {
    pattern = undefined;
  }
  return (name) => name.toLowerCase().includes(text) || (pattern?.test(name) ?? false);
}
