# SPDX-License-Identifier: GPL-2.0
"""Instructions that off-CPU profilers add to each switch, and whether their totals agree."""

import re
from dataclasses import dataclass

from guest import Guest
from recording import Recording
from table import print_table, print_target

# Over a second, which kstrobe's windows are cut down to, so that a flush and a batch are counted too.
LONG_ROUNDS = 250_000
SHORT_ROUNDS = 10_000
DEPTH = 28  # with main() and what lies outside it, 31 frames
TIMEOUT_S = 1800

# It reads the clock once, or the time that it takes itself would count for both tasks.
BPFTRACE_SCRIPT = """tracepoint:sched:sched_switch {
    $now = nsecs;
    @left[args->prev_pid] = $now; @kernel[args->prev_pid] = kstack; @user[args->prev_pid] = ustack;
    $left = @left[args->next_pid];
    if ($left) { @ns[args->next_pid, @kernel[args->next_pid], @user[args->next_pid]] = sum($now - $left); }
}"""


@dataclass(frozen=True)
class Tracer:
    name: str
    command: str  # runs until SIGINT
    is_ready: str
    rounds: int


def kstrobe(arguments: str, window: str = "--window 1s") -> Tracer:
    return Tracer(f"`kstrobe {arguments}`", f"kstrobe {arguments} {window} --source module -o /tmp/kstrobe.out",
                  "grep -qs 'through the module' /tmp/log", LONG_ROUNDS)


OFFCPU = kstrobe("record -a --profiler offcpu")
PERF = Tracer("`perf record -a -g -e sched:sched_switch`", "perf record -a -g -e sched:sched_switch -o /tmp/perf.out",
              "test -s /tmp/perf.out", SHORT_ROUNDS)
BPFTRACE = Tracer("bpftrace, summing by both stacks", f"bpftrace -o /tmp/bpftrace.out -e '{BPFTRACE_SCRIPT}'",
                  "grep -qs ^prog_type /proc/$!/fdinfo/*", SHORT_ROUNDS)
TRACERS = (OFFCPU, kstrobe("record -a --profiler wakeup"), kstrobe("record -a --profiler lock"),
           kstrobe("count -a -e task-clock", ""), PERF, BPFTRACE)


def play(guest: Guest, rounds: int, *tracers: Tracer) -> tuple[float, list[int]]:
    """Instructions a switch, and the players' pids. The short game brings files into memory, and has them named."""
    start = "\n".join(f"{tracer.command} >/tmp/log 2>&1 & until {tracer.is_ready}; do kill -0 $!; sleep 0.5; done"
                      for tracer in tracers)
    result = guest.run(f"""set -m; rm -f /tmp/*.out /tmp/log
        {start}
        sleep 2; ping_pong {SHORT_ROUNDS} {DEPTH} >/dev/null; sleep 5
        ping_pong {rounds} {DEPTH} >/tmp/result
        for pid in $(jobs -p); do kill -INT $pid; wait $pid || true; done
        cp /tmp/{{kstrobe,bpftrace}}.out . 2>/dev/null || true; cat /tmp/result""", timeout=TIMEOUT_S)
    elapsed_ns, switches, *pids = map(int, result.stdout.split())
    return elapsed_ns / switches, pids


def compare_totals(guest: Guest) -> None:
    _, pids = play(guest, 10 * SHORT_ROUNDS, OFFCPU, BPFTRACE)
    weights = Recording(guest.folder / "kstrobe.out").weights("pid")
    theirs = (guest.folder / "bpftrace.out").read_text()
    totals = [(weights[pid], sum(map(int, re.findall(rf"^@ns\[{pid},[^@]*?\]: (\d+)$", theirs, re.MULTILINE))))
              for pid in pids]

    print_table("Time off the CPU, with both attached", ["Process", "kstrobe, ms", "bpftrace, ms"],
                [[name, ours // 10**6, peer // 10**6] for name, (ours, peer) in zip(("ping", "pong"), totals)])
    gap = max(abs(ours / peer - 1) for ours, peer in totals)
    print_target("the totals agree within 5%", f"{gap:.2%} apart", gap <= 0.05)


def run() -> None:
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off") as guest:
        plain, _ = play(guest, 10 * SHORT_ROUNDS)
        # Without headers, bpftrace takes the kernel's BTF.
        guest.run("insmod $KSTROBE_KO; rm /lib/modules/*/build")
        added = {tracer: round(play(guest, tracer.rounds, tracer)[0] - plain) for tracer in TRACERS}

        print_table(f"The cost of a switch, beyond its own {plain:,.0f} instructions",
                    ["Tracer", "Added instructions a switch"], [[tracer.name, cost] for tracer, cost in added.items()])
        print_target("offcpu adds at most 400 instructions a switch", str(added[OFFCPU]), added[OFFCPU] <= 400)
        compare_totals(guest)
