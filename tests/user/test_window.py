# SPDX-License-Identifier: GPL-2.0
"""Made-up stacks, from a ring to a report."""

import itertools
import os
import random
from collections import Counter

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


def test_samples_that_stop_at_one_place_are_told_apart_by_all_else(kstrobe, tmp_path):
    start, offset = own_libc()
    dice = random.Random(1)
    samples = [(dice.choice("tu"), (0, *dice.choices((1, 2), k=dice.randrange(4))), dice.randrange(1, 99))
               for _ in range(5000)]

    feed(tmp_path / "out", (sample_record(os.getpid(), thread.encode(), weight, [start + 2 * step for step in steps])
                            for thread, steps, weight in samples), "--event=timer")

    sums = Counter()
    for thread, steps, weight in samples:
        sums[";".join([thread, *(f"libc.so.6+{offset + max(2 * step - 1, 0):#x}" for step in steps[::-1])])] += weight
    lines = kstrobe("report", tmp_path / "out", "--format", "folded").stdout.splitlines()
    assert sorted(lines) == sorted(f"{stack} {weight}" for stack, weight in sums.items())
