# SPDX-License-Identifier: GPL-2.0
"""Instructions for each sample, of kstrobe and its peers. docs/performance.md explains the method."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from guest import Guest
from recording import Recording
from table import print_table, print_target

# At 1,000 Hz this spans one of kstrobe's windows, so the making of a batch is counted too.
WORK_MILLIONS = 10_200
WORK = f"fixed_work {WORK_MILLIONS}"
TIMEOUT_S = 1800


def kstrobe_samples(output: Path, pid: int) -> int:
    return int(next(row["samples"] for row in Recording(output).summary("pid")["rows"] if row["pid"] == pid))


def perf_samples(output: Path, pid: int) -> int:
    script = ["perf", "script", "-i", str(output), "-F", "pid", "-G"]
    return subprocess.run(script, check=True, capture_output=True, text=True).stdout.split().count(str(pid))


def bpftrace_samples(output: Path, pid: int) -> int:
    return sum(map(int, re.findall(rf"^@\[{pid},.*?\]: (\d+)$", output.read_text(), re.MULTILINE | re.DOTALL)))


@dataclass(frozen=True)
class Sampler:
    name: str
    command: str  # writes /tmp/output until SIGINT
    count_samples: Callable[[Path, int], int]


@dataclass(frozen=True)
class Cost:
    samples: int
    per_sample: int
    start_up: int
    naming: int  # before and after the timed work


KSTROBE_FP = Sampler("`kstrobe record -a --unwind fp`",
                     "kstrobe record --source module -a --unwind fp -e timer -F 1000 -o /tmp/output", kstrobe_samples)
PERF_FP = Sampler("`perf record -a -g`", "perf record -a -g -e cpu-clock -F 1000 -o /tmp/output", perf_samples)
KSTROBE_AUTO = Sampler("`kstrobe record -a --unwind auto`",
                       "kstrobe record --source module -a -e timer -F 1000 -o /tmp/output", kstrobe_samples)
PERF_DWARF = Sampler("`perf record -a --call-graph dwarf`",
                     "perf record -a --call-graph dwarf -e cpu-clock -F 1000 -o /tmp/output", perf_samples)
BPFTRACE = Sampler("bpftrace, `@[pid, kstack, ustack] = count()`",
                   "bpftrace -o /tmp/output -e 'profile:hz:1000 { @[pid, kstack, ustack] = count(); }'",
                   bpftrace_samples)


def time_work(guest: Guest) -> int:
    return int(guest.run(f"fixed_work 1 >/dev/null; {WORK} >/tmp/elapsed; cat /tmp/elapsed", timeout=TIMEOUT_S).stdout)


def measure(guest: Guest, sampler: Sampler, plain_ns: int) -> Cost:
    """The first round only brings the sampler's files into memory. The sleep lets kstrobe close its first window."""
    guest.run(f"""set -m
        for work in 'fixed_work 20' '{WORK}'; do
            rm -f /tmp/output*
            {sampler.command} >/tmp/log 2>&1 & sampler=$!
            until grep -qE 'on_expiry|perf_swevent_hrtimer' /proc/timer_list; do kill -0 $sampler; sleep 0.5; done
            sleep 1; cpu_time $sampler >/tmp/started
            fixed_work 50 >/dev/null; head -c 100M /dev/zero | cat >/dev/null
            sleep 11; cpu_time $sampler >/tmp/warm
            $work >/tmp/elapsed & echo $! >/tmp/pid; wait $!
            cpu_time $sampler >/tmp/worked
            times >/tmp/before; kill -INT $sampler; wait $sampler || true; times >/tmp/after
        done
        cp /tmp/{{output,started,warm,elapsed,pid,worked,before,after}} .""", timeout=TIMEOUT_S)

    def number(name: str) -> int:
        return int((guest.folder / name).read_text())

    def children_ns(name: str) -> int:
        times = re.findall(r"(\d+)m([\d.]+)s", (guest.folder / name).read_text().splitlines()[1])
        return round(sum(60 * int(minutes) + float(seconds) for minutes, seconds in times) * 1e9)

    samples = sampler.count_samples(guest.folder / "output", number("pid"))
    ending = children_ns("after") - children_ns("before") - number("worked")
    return Cost(samples, round((number("elapsed") - plain_ns) / samples), number("started"),
                number("warm") - number("started") + max(ending, 0))


def run() -> None:
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off") as guest:
        plain_ns = time_work(guest)
        guest.run("insmod $KSTROBE_KO")
        loaded_ns = time_work(guest)
        costs = {sampler: measure(guest, sampler, plain_ns)
                 for sampler in (KSTROBE_FP, PERF_FP, BPFTRACE, KSTROBE_AUTO, PERF_DWARF)}

    print_table("The cost of a sample",
                ["Sampler", "Samples", "Instructions a sample", "Start-up, millions", "Naming and ending, millions"],
                [[sampler.name, cost.samples, cost.per_sample, round(cost.start_up / 1e6), round(cost.naming / 1e6)]
                 for sampler, cost in costs.items()])
    for mode, ours, theirs in ("frame pointers", KSTROBE_FP, PERF_FP), ("unwinding", KSTROBE_AUTO, PERF_DWARF):
        ratio = costs[ours].per_sample / costs[theirs].per_sample
        print_target(f"with {mode}, at most half of perf's instructions", f"{ratio:.2f} of them", ratio <= 0.5)
    idle = 100 * (loaded_ns - plain_ns) / plain_ns
    print_target("a loaded module with no capture costs nothing", f"{idle:+.4f}% on the workload", abs(idle) < 0.01)
