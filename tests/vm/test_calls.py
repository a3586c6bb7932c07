# SPDX-License-Identifier: GPL-2.0
"""The calls and latency profilers."""

import json
import re
import statistics

import pytest
from pytest import approx

from checkout import BUILD, make
from compiling import compile_for
from recording import AWAIT_SAMPLING, RECORD, Recording

# `has_probe FUNCTION` compares the first byte of that function in the running $target with its file's.
HELPERS = AWAIT_SAMPLING + """
has_probe() {
    local address=0x$(nm called | awk -v name=$1 '$3 == name { print $1 }')
    [[ $(dd if=/proc/$target/mem bs=1 count=1 skip=$((address)) status=none | od -An -tx1) != \
       $(od -An -tx1 -N1 -j $((address - 0x400000)) called) ]]
}
start_target() { ./called forever & target=$!; until [[ /proc/$target/exe -ef called ]]; do sleep 0.1; done; }
end_target() { touch stop; wait $target; }
"""


def record(guest, flags, command):
    compile_for(guest, "called", "called.c")
    result = guest.run(f"{RECORD} {flags} -- ./called {command}")
    return result, Recording(guest.folder / "kstrobe.out")


def leaves(recording):
    return {stack.frames[-1] for stack in recording.stacks()}


def test_million_calls_are_counted_exactly(guest):
    _, recording = record(guest, "--function counted --window 1s --ring-size 64m", "count 1000000")

    assert leaves(recording) == {"counted"}
    assert recording.weights("call") == {"counted": 1000000}
    assert recording.weight_under("rarely") == approx(250000, rel=0.1)
    assert sum(row["samples"] for row in recording.summary()["rows"]) < 500000


@pytest.mark.guests("6.1", "6.12")
def test_calls_have_their_direct_callers(guest):
    _, recording = record(guest, "--profiler calls --function 'count*' --function ./called:counted --budget 50",
                          "count 8")

    assert {stack.frames[-2:]: stack.weight for stack in recording.stacks()} == {("often", "counted"): 6,
                                                                                 ("rarely", "counted"): 2}
    assert recording.weight_under("main") == 6


@pytest.mark.guests("6.1", "6.12")
def test_known_delays_land_on_their_paths(guest):
    result, recording = record(guest, "--profiler latency --function pause_for --function descend --budget 50",
                               "delays 20")
    seen = {}
    for caller, time_ns in map(str.split, result.stdout.splitlines()):
        seen.setdefault(caller, []).append(int(time_ns))

    report = recording.report("--format", "latency", "--rows", "0")
    for path, caller, least_ns in (("pause_for < briefly", "briefly", 1e6),
                                   ("pause_for < at_length", "at_length", 10e6),
                                   ("descend < delay", "delay", 3e6), ("descend < descend < delay", None, 2e6),
                                   ("descend < descend < descend < delay", None, 1e6)):
        assert [int(count) for count in re.findall(rf"^ +(\d+) .*s  {path} <", report, re.MULTILINE)] == [20, 20]
        frames = tuple(reversed(path.split(" < ")))
        latencies = [int(stack.thread.split()[-1])
                     for stack in recording.stacks("--by", "call.latency", "--value", "samples")
                     if stack.frames[-len(frames):] == frames for _ in range(stack.weight)]
        assert min(latencies) >= least_ns
        if caller:
            # The load of the machine lengthens sleeps, so the program's own clock is the upper bound.
            assert all(ours <= 1.01 * own for ours, own in zip(sorted(latencies), sorted(seen[caller]), strict=True))
            assert statistics.median(latencies) == approx(statistics.median(seen[caller]), rel=0.3)
    assert "[incomplete]" not in report


@pytest.mark.guests("6.1", "6.12", "arm64")
def test_functions_of_libraries_and_of_the_kernel(guest):
    record(guest, "--profiler calls,latency --function getppid --function 'kernel:__*_sys_getppi?' --budget 50",
           "system 300")

    for event in "calls", "latency":
        rows = Recording(guest.folder / "kstrobe.out", event=event).summary("call")["rows"]
        counts = {row["call"]: row["weight" if event == "calls" else "samples"] for row in rows}
        assert counts.pop("getppid") == 300
        assert set(counts.values()) == {300} and all(name.endswith("_sys_getppid") for name in counts)
    stacks = Recording(guest.folder / "kstrobe.out", event="calls").stacks()
    assert all("main" in stack.frames and "getppid" in stack.frames for stack in stacks)


@pytest.mark.parametrize("flags, message", [
    ("--function nowhere -- ./called", "no function matches 'nowhere'"),
    ("--function libnowhere:f -- ./called", "'libnowhere' names no program or library"),
    ("--function kernel:nowhere -a", "cannot attach kprobe:nowhere: the kernel has no such function"),
    ("--function counted -a", "--function must say where 'counted' is"),
    ("--profiler latency -- ./called", "needs --function"),
    ("--function 'kernel:*' -a", "narrow the pattern"),
])
def test_mistakes_are_named(guest, flags, message):
    compile_for(guest, "called", "called.c")

    result = guest.run(f"{RECORD} -d 1 {flags}", check=False)

    assert result.status and message in result.stderr


def test_process_in_its_own_mount_namespace(guest):
    compile_for(guest, "called", "called.c")

    guest.run(f"""mkdir hidden
        unshare -m sh -c 'mount -t tmpfs none hidden; cp called hidden/; exec hidden/called forever' & target=$!
        until [[ $(readlink /proc/$target/exe) == */called ]]; do sleep 0.1; done
        kstrobe top --source module --function counted -p $target -d 2 >top
        {RECORD} --function $PWD/hidden/called:counted -p $target -d 1; touch stop; wait""")

    assert leaves(Recording(guest.folder / "kstrobe.out")) == {"counted"}
    assert "counted" in (guest.folder / "top").read_text()


@pytest.mark.guests("6.1", "6.12")
def test_functions_of_a_cgroup_are_counted_in_it_alone(guest):
    compile_for(guest, "called", "-no-pie called.c")

    inside = guest.run(HELPERS + f"""group=/sys/fs/cgroup/called; mkdir $group
        start_target; start_target; echo $target >$group/cgroup.procs; echo $target
        {RECORD} --profiler calls,latency --function pause_for --cgroup $group 2>log & recorder=$!
        await_sampling log; has_probe pause_for
        (echo $BASHPID >$group/cgroup.procs; echo $BASHPID; exec ./called delays 3 >/dev/null)
        kill -INT $recorder; wait $recorder
        end_target; wait; rmdir $group""").stdout.split()

    for event in "calls", "latency":
        rows = Recording(guest.folder / "kstrobe.out", event=event).summary("pid")["rows"]
        counts = {str(row["pid"]): row["weight" if event == "calls" else "samples"] for row in rows}
        assert counts.keys() <= set(inside) and counts[inside[1]] == 12


def test_tracepoints_are_found_where_tracefs_is_not_mounted(guest):
    make(BUILD / "tests" / "sites_driver")

    number, found = guest.run(f"""cat /sys/kernel/tracing/events/sched/sched_switch/id
        unshare -m sh -ec 'umount /sys/kernel/tracing; {BUILD}/tests/sites_driver tracepoints "sche?" "*_switch"'
        """).stdout.splitlines()

    assert [(site["name"], site["tracepoint"]) for site in json.loads(found)] == [("sched_switch", int(number))]


def test_killing_either_side_leaves_no_probe(guest):
    compile_for(guest, "called", "-no-pie called.c")

    guest.run(HELPERS + f"""start_target
        {RECORD} --profiler latency --function pause_for -p $target 2>log & recorder=$!
        await_sampling log; has_probe pause_for; sleep 0.5
        kill -9 $recorder; wait $recorder || true
        if has_probe pause_for; then exit 1; fi
        sleep 0.2; kill -0 $target

        {RECORD} --profiler latency --function pause_for -p $target 2>log2 & recorder=$!
        await_sampling log2; sleep 1; kill -9 $target; wait $recorder
        start_target
        if has_probe pause_for; then exit 1; fi
        end_target""")

    assert leaves(Recording(guest.folder / "kstrobe.out")) == {"pause_for"}


def test_daemon_takes_functions_from_its_config_and_from_requests(guest):
    compile_for(guest, "called", "-no-pie called.c")
    (guest.folder / "kstrobed.yaml").write_text(json.dumps({
        "capture": {"source": "module"}, "spool": {"folder": "spool"}, "budget": {"cpu": "100%"},
        "profiles": {**{name: {"enabled": False} for name in ("cpu", "offcpu", "faults")},
                     "latency": {"function": [f"{guest.guest_folder}/called:pause_for"], "window": "500ms"}}}))

    guest.run(HELPERS + """start_target
        kstrobed --config kstrobed.yaml 2>log & daemon=$!
        until has_probe pause_for && kstrobe status &>/dev/null; do kill -0 $daemon; sleep 0.2; done
        kstrobe run --profiler calls --function counted -p $target -d 2 -o asked.out
        until kstrobe query --dir spool --profiler latency --format latency 2>&1 | tee spooled | grep -q pause_for; do
            kill -0 $daemon; sleep 0.5; done
        kill -9 $daemon; wait $daemon || true
        if has_probe pause_for || has_probe counted; then exit 1; fi
        end_target""")

    assert leaves(Recording(guest.folder / "asked.out")) == {"counted"}
    assert "pause_for < main" in (guest.folder / "spooled").read_text()
