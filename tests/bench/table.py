# SPDX-License-Identifier: GPL-2.0
"""Results, printed as the Markdown that docs/performance.md holds."""

from collections.abc import Sequence


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in headings, ["---"] * len(headings), *rows:
        print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row) + " |")
    print(flush=True)


def print_target(target: str, figure: str, met: bool) -> None:
    print(f"Target: {target}. Measured: {figure}. {'Met' if met else 'MISSED'}.", flush=True)
