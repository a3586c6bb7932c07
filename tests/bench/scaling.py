# SPDX-License-Identifier: GPL-2.0
"""What ten times the processes, stacks, samples or hosts cost. docs/performance.md explains the method."""

import scaling_collector
import scaling_daemon
import scaling_files
from scaling_growth import Growth
from table import print_table, print_target

PARTS = {"The daemon": scaling_daemon.measure, "Rings and files": scaling_files.measure,
         "The collector on SQLite, with N hosts": scaling_collector.measure}
# "About ten": to sort 100,000 things takes 12.5 times the comparisons of 10,000.
MOST_TIMES = 13


def describe(row: Growth, measure: str) -> str:
    return f"{row.small[measure]:,.0f} to {row.large[measure]:,.0f} ({row.times(measure):.1f})"


def report(title: str, rows: list[Growth]) -> None:
    measures = list(rows[0].small)
    print_table(title, ["From N to 10 N (times)", "N", *measures],
                [[row.name, row.size, *(describe(row, measure) for measure in measures)] for row in rows])
    for measure in measures:
        most, name = max((row.times(measure), row.name) for row in rows)
        print_target(f"at most {MOST_TIMES} times the {measure.split(',')[0]}", f"{most:.1f} ({name})",
                     most <= MOST_TIMES)


def run() -> None:
    for title, measure in PARTS.items():
        report(title, list(measure()))
