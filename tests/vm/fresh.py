# SPDX-License-Identifier: GPL-2.0
"""What a recording of programs/fresh_binaries.c shows."""

import re

from recording import Recording


def named_share(recording: Recording) -> float:
    """Of the samples whose leaf is in one of the deleted binaries, by weight."""
    rows = [row for row in recording.summary("binary", "function")["rows"] if re.search(r"/fresh\d+$", row["binary"])]
    return float(sum(row["self"] for row in rows if "+0x" not in row["function"]) / sum(row["self"] for row in rows))
