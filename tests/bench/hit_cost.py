# SPDX-License-Identifier: GPL-2.0
"""What a hit of each kind of probe costs a script. The rates at which the daemon detaches one rest on this."""

import re

from guest import Guest
from table import print_table

TIMEOUT_S = 1800
# Enough that the rings are drained many times while the workload times itself, on the one CPU.
HITS = 300_000
SUMMED = "{ @[comm] = count(); }"
RECORDED = "{ @last[tid] = nsecs; }"
PROBES = {"tracepoint:syscalls:sys_enter_getppid": "syscalls", "kprobe:__task_pid_nr_ns": "syscalls",
          "kretprobe:__task_pid_nr_ns": "syscalls", "uprobe:/tmp/traced:step": "calls",
          "uretprobe:/tmp/traced:step": "calls"}


def spend_on_each(guest: Guest, command: str) -> float:
    said = guest.run(f"{command} >/tmp/out 2>&1; cat /tmp/out", timeout=TIMEOUT_S).stdout
    if "Lost" in said:
        raise RuntimeError(f"{command} lost events:\n{said}")
    return int(re.findall(r"^\d+$", said, re.MULTILINE)[0]) / HITS


def run() -> None:
    rows: list[list[object]] = []
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off") as guest:
        guest.run("insmod $KSTROBE_KO; cp $(which traced) /tmp")
        for probe, mode in PROBES.items():
            work = f"/tmp/traced {mode} {HITS}"
            plain = spend_on_each(guest, work)
            costs = (spend_on_each(guest, f"kstrobe script -e '{probe} {action}' -c '{work}'") - plain
                     for action in (SUMMED, RECORDED))
            rows.append([probe.split(":")[0], *(round(cost) for cost in costs)])
    print_table("Instructions that a hit adds", ["Probe", "Summed in the module", "With a record each"], rows)
