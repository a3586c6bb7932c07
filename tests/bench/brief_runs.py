# SPDX-License-Identifier: GPL-2.0
"""Thousands of binaries that each run for 3 ms and are deleted: their names, and what the daemon keeps of them."""

from fresh import named_share
from guest import Guest
from recording import AWAIT_SAMPLING, Recording
from table import print_table, print_target

ROUNDS = 4
RUNS = 500


def run() -> None:
    with Guest("6.12") as guest:
        result = guest.run(f"""{AWAIT_SAMPLING}; insmod $KSTROBE_KO
            kstrobed --source module -e timer:u -F 999 --budget 50 --dir /tmp/files 2>/tmp/log & await_sampling /tmp/log
            for round in $(seq {ROUNDS}); do
                setarch -R fresh_binaries {RUNS} /tmp 3
                sleep 12
                echo $(ls /proc/$!/fd | wc -l) $(awk '/RssAnon/ {{ print $2 }}' /proc/$!/status) $(cpu_time $!)
            done
            kill $!; wait $!; cp -r /tmp/files .""", timeout=3600)
        share = named_share(Recording(guest.folder / "files"))

    rounds = [[int(field) for field in line.split()] for line in result.stdout.splitlines()]
    before = [0, *(cpu_ns for _, _, cpu_ns in rounds)]
    print_table("Brief runs of deleted binaries",
                ["Binaries", "Descriptors", "Memory, KiB", "CPU time in the round, ms"],
                [[(index + 1) * RUNS, descriptors, memory, (cpu_ns - before[index]) // 10**6]
                 for index, (descriptors, memory, cpu_ns) in enumerate(rounds)])
    print_target("at least 95% of their samples are named", f"{share:.1%}", share >= 0.95)
