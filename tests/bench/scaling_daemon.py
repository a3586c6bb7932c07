# SPDX-License-Identifier: GPL-2.0
"""All that a guest executes because kstrobed runs, beside many processes, threads, mappings or stacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from guest import Guest
from recording import Recording
from scaling_growth import INSTRUCTIONS, MEMORY, Cost, Growth, grow

TIMEOUT_S = 1800
HZ = 9999
SAMPLING = f"--cgroup crowd -e timer:u -F {HZ} --budget 50"
NO_SAMPLES = "-a -e emulation-faults:u"  # a chance sample of another program would have that one indexed
A_WINDOW = "sleep 11"

# `observe FLAGS WORK` prints the instructions that a daemon adds to the work, from its start to its end, and its peak
# memory. Nothing polls or touches the host's files meanwhile, since the guest's clock would race ahead. The work gives
# way to the daemon, which on one CPU would else lose samples.
PRELUDE = """results=$PWD; cd /tmp; mkdir -p /sys/fs/cgroup/crowd
    inside() { echo $BASHPID >/sys/fs/cgroup/crowd/cgroup.procs; exec chrt --idle 0 "$@"; }
    round() { echo >&${COPROC[1]}; read -ru ${COPROC[0]}; }
    busy() { awk '$1 == "cpu0" { print $8 }' /proc/schedstat; }
    observe() {
        rm -rf spool; local began=$(busy); eval "$2"; local bare=$(busy) line=
        exec {log}< <(exec time -f%M -o peak kstrobed --source module --dir spool $1 2>&1); local timer=$!
        until [[ $line == *sampling* ]]; do read -ru $log line; done
        eval "$2"
        kill $(</proc/$timer/task/$timer/children); wait $timer
        local ended=$(busy)
        echo $((ended - bare - (bare - began))) $(<peak); exec {log}<&-; cp -r spool $results
    }"""


def distinct(key: str) -> Callable[[Recording], int]:
    return lambda recording: len(recording.weights(key))


def distinct_stacks(recording: Recording) -> int:
    return len(recording.stacks())


def mapping_samples(recording: Recording) -> int:
    return sum(row["samples"] for row in recording.summary("function")["rows"] if row["function"] == "map_pages")


@dataclass(frozen=True)
class Case:
    name: str
    flags: str
    work: str  # which may use $count
    count_seen: Callable[[Recording], int] | None = None  # a daemon that lost its samples would look cheap
    least_seen: float = 0.9  # of the count


SCENES = [
    ("crowd processes", 200, [Case("Idle processes", NO_SAMPLES, A_WINDOW),
                              Case("Sampled processes", SAMPLING, "round", distinct("pid"))]),
    ("crowd threads", 200, [Case("Sampled threads", SAMPLING, "round", distinct("tid")),
                            Case("Waiting threads, `offcpu`", "--cgroup crowd --profiler offcpu", A_WINDOW,
                                 distinct("tid"))]),
    ("crowd falling", 6000, [Case("Mappings, at falling addresses", SAMPLING, "round", mapping_samples, 0.02)]),
    ("crowd rising", 6000, [Case("Mappings, at rising addresses", SAMPLING, "round", mapping_samples, 0.02)]),
    ("", 5000, [Case("Distinct stacks", SAMPLING, "(inside branching ${count}e-4 >/dev/null)", distinct_stacks, 0.5)]),
]


def costs_at(guest: Guest, crowd: str, cases: Sequence[Case], count: int) -> dict[str, Cost]:
    """The smallest size has the least of five runs, since a chance sample can have one more file read and indexed."""
    steps = [f"count={count}", *([f"coproc inside {crowd} $count; read -ru ${{COPROC[0]}}"] if crowd else [])]
    for number, case in enumerate(cases):
        steps += [f"observe '{case.flags}' '{case.work}' >>$results/figures{number}"] * (5 if count == 1 else 1)
        steps += [f"mv $results/spool $results/spool{number}"]
    steps += ["echo 1 >/sys/fs/cgroup/crowd/cgroup.kill; until rmdir /sys/fs/cgroup/crowd; do sleep 1; done"]
    guest.new_folder()
    guest.run("\n".join([PRELUDE, *steps]), timeout=TIMEOUT_S)

    costs = {}
    for number, case in enumerate(cases):
        if case.count_seen and count > 1:
            seen = case.count_seen(Recording(guest.folder / f"spool{number}"))
            assert seen >= case.least_seen * count, f"{case.name}: the recording shows {seen} for {count}"
        runs = (guest.folder / f"figures{number}").read_text().splitlines()
        instructions, peak_kib = min(tuple(map(int, run.split())) for run in runs)
        costs[case.name] = {INSTRUCTIONS: instructions / 1e6, MEMORY: peak_kib / 1024}
    return costs


def measure() -> Iterator[Growth]:
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off norandmaps") as guest:
        guest.run("insmod $KSTROBE_KO")
        for crowd, size, cases in SCENES:
            yield from grow(size, partial(costs_at, guest, crowd, cases))
