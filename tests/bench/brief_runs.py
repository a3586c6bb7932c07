# SPDX-License-Identifier: GPL-2.0
"""Thousands of binaries that each run for 3 ms and are deleted: their names, and what the daemon keeps of them."""

from fresh import RUNS_A_ROUND, run_beside_daemon
from guest import Guest
from table import print_table, print_target

ROUNDS = 4


def run() -> None:
    with Guest("6.12") as guest:
        guest.run("insmod $KSTROBE_KO")
        share, uses = run_beside_daemon(guest, ROUNDS)

    print_table("Brief runs of deleted binaries",
                ["Binaries", "Descriptors", "Memory, KiB", "CPU time in the round, ms"],
                [[number * RUNS_A_ROUND, *use] for number, use in enumerate(uses, 1)])
    print_target("at least 95% of their samples are named", f"{share:.1%}", share >= 0.95)
