# SPDX-License-Identifier: GPL-2.0
"""More distinct stacks than a guest can sample, from a ring to a report."""

import itertools
import os

from ring_records import feed, own_libc, sample_record


def test_a_million_distinct_stacks_in_one_window_keep_their_own_weights(kstrobe, tmp_path):
    start, offset = own_libc()
    pid, pairs = os.getpid(), list(enumerate(itertools.product(range(1000), repeat=2), 1))

    # A caller's frame is the byte before its return address.
    feed(tmp_path / "out", (sample_record(pid, b"t", weight, (start + leaf, start + caller + 1))
                            for weight, (caller, leaf) in pairs), "--event=timer")

    names = [f"libc.so.6+{offset + step:#x}" for step in range(1000)]
    lines = kstrobe("report", tmp_path / "out", "--format", "folded").stdout.splitlines()
    wrong = set(lines) ^ {f"t;{names[caller]};{names[leaf]} {weight}" for weight, (caller, leaf) in pairs}
    assert sorted(wrong)[:10] == []
