# SPDX-License-Identifier: GPL-2.0
"""What kstrobed costs at its defaults, in instructions and in memory. docs/performance.md explains the method."""

from collections.abc import Sequence
from statistics import mean

from guest import Guest
from recording import AWAIT_SAMPLING
from table import print_table, print_target

TIMEOUT_S = 3600
PROCESSES = 500
SQL = """CREATE TABLE t AS SELECT value AS id, printf('item %d', value * 31 % 503) AS item
    FROM generate_series(1, 8000);
CREATE INDEX by_item ON t (item); SELECT count(*) FROM t a JOIN t b USING (item) WHERE a.id < b.id"""

# `rounds SECONDS COMMAND` repeats it for that long, and prints the microseconds of a round. It has a root in memory,
# since the clock of a guest that waits for the host's files races ahead.
PRELUDE = f"""{AWAIT_SAMPLING}; mkdir /tmp/root; cd /tmp/root
    programs=$(type -P bash xz sqlite3 true ls)
    cp --parents $programs $(ldd $programs | grep -o '/lib[^ ]*' | sort -u) .; head -c 200K /usr/bin/python3 >input
    work() {{ xz -6 <input >output; sqlite3 :memory: "{SQL}" >output; }}
    storm() {{ for _ in {{1..50}}; do /usr/bin/true; ls /usr/bin >output; done; }}
    repeat() {{
        local start=${{EPOCHREALTIME/./}} count=0 elapsed=0
        while ((elapsed < $1 * 1000000)); do $2; count=$((count + 1)) elapsed=$((${{EPOCHREALTIME/./}} - start)); done
        echo $((elapsed / count))
    }}
    rounds() {{ LC_ALL=C chroot . bash -ec "$(declare -f work storm repeat); repeat $*" >figure; cat figure; }}
    start() {{ kstrobed --source module --config kstrobed.yaml --dir spool 2>log & daemon=$!; await_sampling log; }}
    reload() {{ echo "$1" >kstrobed.yaml; kill -HUP $daemon; }}
    echo >kstrobed.yaml"""

# The runs on intervals come once in 15 minutes, which is too long to emulate. So they are measured more often.
INTERVAL_S = 900
SHORT_INTERVAL_S = 20
WITHOUT_INTERVALS = "profiles: {offcpu: {enabled: no}, faults: {enabled: no}}"
# What the first hour would bring: every binary that runs has been sampled, and has its index.
EAGER = "profiles: {cpu: {frequency: 4999, window: 500ms, budget: 10%}}"
SHORT_INTERVALS = f"profiles: {{offcpu: {{every: {SHORT_INTERVAL_S}s}}, faults: {{every: {SHORT_INTERVAL_S}s}}}}"


def percent(plain: Sequence[int], profiled: int) -> float:
    return 100 * (profiled / mean(plain) - 1)


def measure_instructions() -> None:
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off norandmaps") as guest:
        result = guest.run(f"""{PRELUDE}; insmod $KSTROBE_KO
            rounds 1 work >/dev/null; rounds 5 work; rounds 5 work; rounds 2 storm
            start; rounds 60 work
            reload '{EAGER}'; rounds 2 work >/dev/null; sleep 60
            reload '{WITHOUT_INTERVALS}'; rounds 1 work >/dev/null; sleep 20; rounds 20 work
            reload '{SHORT_INTERVALS}'; sleep {2 * SHORT_INTERVAL_S}; rounds {SHORT_INTERVAL_S} work
            reload '{WITHOUT_INTERVALS}'; rounds 1 storm >/dev/null; sleep 12; rounds 10 storm
            kill $daemon; wait $daemon""", timeout=TIMEOUT_S)
    *plain, plain_storm, first, continuous, frequent, storm = map(int, result.stdout.split())

    of_intervals = (percent(plain, frequent) - percent(plain, continuous)) * SHORT_INTERVAL_S / INTERVAL_S
    steady, stormy = percent(plain, continuous) + of_intervals, percent([plain_storm], storm)
    costs = {
        "xz and sqlite3 run, in the first minute": percent(plain, first),
        "xz and sqlite3 run, in the steady state": steady,
        "Of that, for `offcpu` and `faults`": of_intervals,
        "A shell forks and execs without a pause": stormy,
        "No daemon runs: the method's own error": abs(percent(plain[:1], plain[1])),
    }
    print_table("The daemon's share of all instructions", ["While", "Percent"],
                [[name, f"{cost:.3f}"] for name, cost in costs.items()])
    print_target("at most 0.1% in the steady state", f"{steady:.3f}%", steady <= 0.1)
    print_target("at most 2% under a storm of fork and exec", f"{stormy:.2f}%", stormy <= 2)


def measure_memory() -> None:
    """The second round finds its indexes in the cache. Rings are among the kernel memory of the daemon's cgroup."""
    with Guest("6.12") as guest:
        result = guest.run(f"""{PRELUDE}; insmod $KSTROBE_KO
            echo '{SHORT_INTERVALS}' >kstrobed.yaml; mkfifo never
            for _ in $(seq {PROCESSES // 5}); do
                sleep 1h & tail -s 20 -f /dev/null & cat never & timeout 1h sleep 1h &
            done
            while :; do work; done & sleep 10
            add_up() {{ awk '/^Pss:/ {{ n += $2 * 1024 }} /^kernel / {{ n += $2 }} /^slab_reclaimable / {{ n -= $2 }}
                END {{ print n }}'; }}
            kstrobed() {{ echo $BASHPID >$group/cgroup.procs; exec kstrobed "$@"; }}
            group=/sys/fs/cgroup/daemon; echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir $group
            for round in cold warm; do
                rm -f log; start; most=0; end=$((SECONDS + 60))
                while ((SECONDS < end)); do
                    files=$(printf '/proc/%s/smaps_rollup ' $(<$group/cgroup.procs))
                    sum=$({{ cat $group/memory.stat $files || :; }} | add_up)
                    most=$((sum > most ? sum : most)); sleep 0.1
                done 2>/dev/null
                echo $most; kill $daemon; wait $daemon
            done""", timeout=TIMEOUT_S)
    cold, warm = (int(figure) / 1e6 for figure in result.stdout.split())

    print_table(f"The daemon's memory, with {PROCESSES} processes", ["Symbol cache", "Peak PSS and buffers, MB"],
                [["Empty", f"{cold:.1f}"], ["Filled", f"{warm:.1f}"]])
    print_target("under 50 MB", f"{max(cold, warm):.1f} MB", max(cold, warm) < 50)
