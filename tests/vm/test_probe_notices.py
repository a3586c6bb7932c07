# SPDX-License-Identifier: GPL-2.0
"""Profilers and scripts say which of their probes the kernel could not have."""

from recording import RECORD, Recording

PRESENT = "__x64_sys_getppid"
NOTICE = "1 of 2 probes were left out, since this kernel cannot have them, such as kprobe:nowhere"


def test_profiler_names_a_probe_that_was_left_out(guest):
    said = guest.run(f"{RECORD} --function kernel:nowhere --function kernel:{PRESENT} -- traced syscalls 30").stderr
    summary = Recording(guest.folder / "kstrobe.out").summary()

    assert said.count(NOTICE) == 1 and NOTICE in summary["notices"] and summary["weight"] == 30


def test_script_names_it_too(guest):
    script = f'kprobe:nowhere, kprobe:{PRESENT} /comm == "traced"/ {{ @ = count(); }}'
    said = guest.run(f"kstrobe script -o a.out -c 'traced syscalls 30' -e '{script}'").stderr
    summary = Recording(guest.folder / "a.out").summary()

    assert said.count(NOTICE) == 1 and NOTICE in summary["notices"] and summary["weight"] == 30
