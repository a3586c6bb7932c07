# SPDX-License-Identifier: GPL-2.0
"""A module of another release serves for what it knows, and else is refused with the remedy."""

import pytest

from compiling import compile_for
from recording import Recording

RELOAD = "run `modprobe -r kstrobe && modprobe kstrobe`"
WAITS, PROBES, BRANCHES, UNKNOWN = 1 << 8, 1 << 11, 1 << 12, 1 << 60


def record(guest, difference, flags=""):
    compile_for(guest, "other.so", "-shared -fPIC other_release.c")
    return guest.run(f"{difference} LD_PRELOAD=$PWD/other.so kstrobe record {flags} -- shares 1", check=False)


@pytest.mark.parametrize("difference", [f"OTHER_FEATURES={WAITS | PROBES | BRANCHES}",
                                        f"OTHER_FEATURES={UNKNOWN} LATER_MINOR=1"], ids=["older", "newer"])
def test_module_that_knows_enough_is_used(guest, difference):
    result = record(guest, difference)

    assert result.status == 0 and "through the module" in result.stderr, result.stderr
    assert ";main;" in Recording(guest.folder / "kstrobe.out").report("--format", "folded")


@pytest.mark.parametrize("lack, profiler", [(WAITS, "offcpu"), (PROBES, "calls --function main"), (BRANCHES, "lbr")])
def test_module_that_lacks_a_profiler_is_refused(guest, lack, profiler):
    result = record(guest, f"OTHER_FEATURES={lack}", f"--profiler {profiler}")

    assert result.status == 1 and f"is too old for the profiler {profiler.split()[0]}; {RELOAD}" in result.stderr


@pytest.mark.parametrize("difference", ["LATER_MAJOR=1", "LATER_MAJOR=-1", "LATER_RECORDS=1"])
def test_module_that_speaks_otherwise_is_refused(guest, difference):
    result = record(guest, difference)

    assert result.status == 1 and "speaks API" in result.stderr and RELOAD in result.stderr
