# SPDX-License-Identifier: GPL-2.0
"""`kstrobe script` beside bpftrace: instructions for each event and to start. And what `calls` and `latency` cost."""

from guest import Guest
from table import print_table, print_target

TIMEOUT_S = 1800
TRACERS = ("kstrobe script", "bpftrace")
# Enough that the rings are drained many times while the events come.
FEW, MANY = 2_000, 202_000

COUNTING = "tracepoint:raw_syscalls:sys_enter { @[comm] = count(); }"
LATENCY = """uprobe:/tmp/traced:step { @start[tid] = nsecs; }
    uretprobe:/tmp/traced:step /@start[tid]/ { @ns = hist(nsecs - @start[tid]); delete(@start[tid]); }"""
# step() calls nothing, and so gets the kernel's trampoline. An exception could pass through detour().
SCRIPTS = {"Counting system calls by name": (COUNTING, "syscalls"), "A function's latency": (LATENCY, "calls"),
           "The same, by its exits": (LATENCY.replace("step", "detour"), "detours")}
PROFILERS = {"calls": ("calls", "step", "calls"), "latency": ("latency", "step", "calls"),
             "latency, by exits": ("latency", "detour", "detours")}

# Without headers, bpftrace takes the kernel's BTF.
PREPARE = "insmod $KSTROBE_KO; rm /lib/modules/*/build; cp $(which traced) /tmp"
# With icount, this clock counts instructions. Idle time is on it too, so a spinner soaks that up and is taken off.
MEASURE = """
    ticks() { read -r ns _ </proc/$1/schedstat; echo $ns; }
    (while :; do :; done) & spinner=$!
    chrt --idle -p 0 $spinner
    start=$(date +%%s%%N) idle=$(ticks $spinner)
    %s >/tmp/out 2>/tmp/err
    echo $(($(date +%%s%%N) - start - $(ticks $spinner) + idle)); kill $spinner; cat /tmp/out /tmp/err >&2
"""


def spend(guest: Guest, command: str) -> int:
    """The instructions of all that the guest does while the command runs."""
    result = guest.run(MEASURE % command, timeout=TIMEOUT_S)
    if "Lost" in result.stderr:
        raise RuntimeError(f"{command} lost events:\n{result.stderr}")
    return int(result.stdout)


def measure_profilers(guest: Guest) -> None:
    rows: list[list[object]] = []
    for name, (profiler, function, work) in PROFILERS.items():
        record = f"kstrobe record --profiler {profiler} --function {function} -o /tmp/calls.out --"
        plain = spend(guest, f"/tmp/traced {work} {MANY}") - spend(guest, f"/tmp/traced {work} {FEW}")
        _, few, many = (spend(guest, f"{record} /tmp/traced {work} {count}") for count in (1, FEW, MANY))
        rows.append([name, round((many - few - plain) / (MANY - FEW))])
    print_table("Instructions that a profiler adds", ["Profiler", "A call"], rows)


def measure_cost() -> None:
    rows: list[list[object]] = []
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off") as guest:
        guest.run(PREPARE)
        for name, (script, work) in SCRIPTS.items():
            plain = spend(guest, f"/tmp/traced {work} {MANY}") - spend(guest, f"/tmp/traced {work} {FEW}")
            starts, events = [], []
            for tracer in TRACERS:
                # The first run brings files into memory.
                _, few, many = (spend(guest, f"{tracer} -e '{script}' -c '/tmp/traced {work} {count}'")
                                for count in (1, FEW, MANY))
                events.append(round((many - few - plain) / (MANY - FEW)))
                starts.append(round((few - FEW * (many - few) / (MANY - FEW)) / 1e6))
            rows.append([name, *events, *starts])
            print_target(f"{name}: no more instructions an event than bpftrace", f"{events[0]} and {events[1]}",
                         events[0] <= events[1])
            print_target(f"{name}: starts 10 times as fast", f"{starts[1] / starts[0]:.1f} times",
                         starts[1] >= 10 * starts[0])
        measure_profilers(guest)

    print_table("Instructions that a script adds",
                ["Script", "kstrobe, an event", "bpftrace, an event", "kstrobe, millions to start and end",
                 "bpftrace, millions to start and end"], rows)
