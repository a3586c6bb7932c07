# SPDX-License-Identifier: GPL-2.0
"""Instructions for each call of a function that is counted or timed."""

from compiling import compile_for
from guest import Guest
from recording import RECORD
from table import print_table

CALLS = 200000
RUNS = {"No probe": "", "`calls`": f"{RECORD} --profiler calls --function ./called:counted --",
        "`latency`": f"{RECORD} --profiler latency --function ./called:counted --"}


def elapsed_ns(guest: Guest, recorder: str, calls: int) -> int:
    """The guest's clock moves by a nanosecond for each instruction."""
    timed = f"start=$EPOCHREALTIME; ./called count {calls}; echo $start $EPOCHREALTIME"
    start, end = map(float, guest.run(f"cd /tmp; {recorder} bash -c '{timed}'").stdout.split())
    return round((end - start) * 1e9)


def run() -> None:
    with Guest("6.12", cpus=1, icount=True, append="mitigations=off") as guest:
        compile_for(guest, "called", "called.c")
        guest.run("insmod $KSTROBE_KO; cp called /tmp")
        rows = [[title, round((elapsed_ns(guest, recorder, 2 * CALLS) - elapsed_ns(guest, recorder, CALLS)) / CALLS)]
                for title, recorder in RUNS.items()]
    print_table("The cost of a probed call", ["", "Instructions a call"], rows)
