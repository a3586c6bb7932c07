# SPDX-License-Identifier: GPL-2.0
"""bpftrace's tools, unchanged, on work of known counts. The benchmark script-counts runs bpftrace beside them."""

import re

import pytest

from script_tools import ROUNDS, run_round

# These name functions that the kernel has inlined, closed to probes or renamed.
UNABLE = {"6.1": {"biolatency", "biostacks"}, "debug": {"biolatency", "swapin"}}


@pytest.mark.guests(*UNABLE)
@pytest.mark.parametrize("part", ROUNDS)
def test_tools_count_known_work(guest, part):
    for name, outcome in run_round(guest, "kstrobe script", ROUNDS[part]).items():
        if name in UNABLE[guest.name]:
            assert outcome.count is None and re.search("no such function|can probe none", outcome.messages), name
        elif outcome.count is None or outcome.least == outcome.most:
            assert outcome.count == outcome.least, (name, outcome.messages)
        else:
            assert outcome.least <= outcome.count <= outcome.most, (name, outcome.messages)
