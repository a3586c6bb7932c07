# SPDX-License-Identifier: GPL-2.0
"""Runs of programs/fresh_binaries.c, and what a recording of them shows."""

import re
from typing import NamedTuple

from guest import JOB_TIMEOUT_S, Guest
from recording import AWAIT_SAMPLING, Recording

RUNS_A_ROUND = 500


class Use(NamedTuple):
    """The daemon's, at the end of a round. The time is that round's alone."""
    descriptors: int
    kilobytes: int
    cpu_ms: int


def named_share(recording: Recording) -> float:
    """Of the samples whose leaf is in one of the deleted binaries, by weight."""
    rows = [row for row in recording.summary("binary", "function")["rows"] if re.search(r"/fresh\d+$", row["binary"])]
    return float(sum(row["self"] for row in rows if "+0x" not in row["function"]) / sum(row["self"] for row in rows))


def run_beside_daemon(guest: Guest, rounds: int) -> tuple[float, list[Use]]:
    """Each binary runs for 3 ms. Gives the share of their samples that are named, too."""
    result = guest.run(f"""{AWAIT_SAMPLING}
        kstrobed --source module -e timer:u -F 999 --budget 50 --dir /tmp/files 2>/tmp/log & await_sampling /tmp/log
        for round in $(seq {rounds}); do
            before=$(cpu_time $!)
            setarch -R fresh_binaries {RUNS_A_ROUND} /tmp 3
            sleep 12
            echo $(ls /proc/$!/fd | wc -l) $(awk '/RssAnon/ {{ print $2 }}' /proc/$!/status) \\
                $((($(cpu_time $!) - before) / 1000000))
        done
        kill $!; wait $!; cp -r /tmp/files .""", timeout=rounds * JOB_TIMEOUT_S)

    uses = [Use(*map(int, line.split())) for line in result.stdout.splitlines()]
    return named_share(Recording(guest.folder / "files")), uses
