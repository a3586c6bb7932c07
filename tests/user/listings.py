# SPDX-License-Identifier: GPL-2.0
"""What `kstrobe annotate` prints, and its comparison with what /v1/annotate gives."""

import re
from dataclasses import dataclass

from pytest import approx


@dataclass
class Row:
    self: float
    total: float
    line: int
    source: str
    share: float
    address: int
    instruction: str


def rows_of(text):
    def percent(cell):
        return float(cell.strip(" %") or 0)

    rows = []
    for row in text.splitlines():
        left, _, right = row.partition(" | ")
        if re.match(r"([ \d.]{6}[% ] ){2}[ \d?]{6}( |$)", left):
            rows.append(Row(percent(left[:8]), percent(left[8:16]), int(left[16:22].strip(" ?") or 0),
                            left[24:].rstrip(" |"), percent(right[:8]), int(right[8:16] or "0", 16), right[18:]))
    return rows


def assert_agrees(listing, text):
    def percent(value):
        return approx(100 * value / listing["total"], abs=0.006)

    rows = rows_of(text)
    assert {row.line: (row.self, row.total, row.source) for row in rows if row.total} == {
        line["number"]: (percent(line["self"]), percent(line["total"]), line["text"] or "")
        for line in listing["lines"] if line["total"]}
    assert {row.address: row.share for row in rows if row.address} == {
        int(one["address"], 16): percent(one["total"]) for one in listing["instructions"]}
