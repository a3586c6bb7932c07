# SPDX-License-Identifier: GPL-2.0
"""Go's compiler takes the pprof of a recording by the module, and optimises the calls that were hot."""

import pytest

from guided import BY_VALUE, GUIDED, UNGUIDED, Go
from recording import RECORD, Recording


def record(guest, go, event):
    assert go.build(guest.folder / "guided") == UNGUIDED
    assert f"sampling {event} at" in guest.run(f"{RECORD} -F 499 -- ./guided").stderr
    Recording(guest.folder / "kstrobe.out").report("--format", "pprof", "-o", str(guest.folder / "default.pgo"))
    return guest.folder / "default.pgo"


def test_go_build_inlines_and_devirtualises_hot_calls(guest, tmp_path_factory):
    go = Go(tmp_path_factory.getbasetemp())

    profile = record(guest, go, "timer")

    assert go.build(guest.folder / "faster", f"-pgo={profile}") - BY_VALUE == GUIDED


@pytest.mark.guests("arm64")
def test_cycles_of_a_pmu_guide_it_too(guest, tmp_path_factory):
    go = Go(tmp_path_factory.getbasetemp(), "arm64")

    assert go.decisions_by(record(guest, go, "cycles")) - BY_VALUE == GUIDED
