# SPDX-License-Identifier: GPL-2.0
"""Which tasks and CPUs are sampled."""

import pytest
from pytest import approx

from recording import AWAIT_SAMPLING, RECORD, Recording

SOURCES = pytest.mark.parametrize("source", ["module", "perf"])


def threads(guest, name="kstrobe.out"):
    return Recording(guest.folder / name).weights("thread")


@pytest.mark.guests("6.12")
@SOURCES
def test_process_with_present_and_future_threads_and_children(guest, source):
    guest.run(f"""{AWAIT_SAMPLING}
        mkfifo /tmp/go
        named 60 stranger &
        bash -c 'named 60 present & read </tmp/go; named 0.4 future second; (named 0.4 grandchild); kill $!' &
        family=$!
        until grep -qs present /proc/[0-9]*/task/*/comm; do sleep 0.1; done
        kstrobe record --source {source} -e timer:u -p $family 2>log &
        await_sampling log
        echo >/tmp/go; rm /tmp/go
        wait $!""")

    assert {"present", "future", "second", "grandchild"} <= threads(guest).keys()
    assert "stranger" not in threads(guest)
    assert Recording(guest.folder / "kstrobe.out").weights("function")["work"] > 1e9


@pytest.mark.guests("6.1", "arm64-6.12")
def test_cgroup_and_those_below_it(guest):
    guest.run(f"""cd /sys/fs/cgroup; mkdir -p wanted/below other; cd - >/dev/null
        for group in wanted wanted/below other; do
            (echo $BASHPID >/sys/fs/cgroup/$group/cgroup.procs; exec named 60 ${{group#*/}}) &
        done
        until [ $(cat /proc/[0-9]*/task/*/comm | grep -cxE 'wanted|below|other') = 3 ]; do sleep 0.1; done
        {RECORD} -e timer:u --cgroup /sys/fs/cgroup/wanted -d 1
        {RECORD} -e timer:u --cgroup wanted/below -d 1 -o below.out
        kill $(jobs -p); wait; rmdir /sys/fs/cgroup/{{wanted/below,wanted,other}}""")

    assert threads(guest).keys() == {"wanted", "below"}
    assert threads(guest, "below.out").keys() == {"below"}


def test_sixteen_cgroups_and_no_more(guest):
    result = guest.run(f"""mkdir /sys/fs/cgroup/many{{1..17}}; trap 'rmdir /sys/fs/cgroup/many*' EXIT
        {RECORD} -e timer:u -d 0.1 --cgroup=many{{1..16}}
        {RECORD} -e timer:u -d 0.1 --cgroup=many{{1..17}} -o refused.out""", check=False)

    assert result.status == 2 and "at most 16 cgroups can be sampled at once" in result.stderr
    assert [path.name for path in guest.folder.glob("*.out")] == ["kstrobe.out"]


@pytest.mark.guests("6.12")
def test_pid_that_is_used_again_leaves_the_filter(guest):
    guest.run(f"""{AWAIT_SAMPLING}
        sleep 60 & keeper=$!
        named 60 first & first=$!
        {RECORD} -e timer:u -p $keeper,$first 2>log & recorder=$!
        await_sampling log; sleep 0.5
        kill $first; wait $first || true
        until [ $! = $first ]; do echo $((first - 1)) >/proc/sys/kernel/ns_last_pid; named 0.5 second & wait $!; done
        kill $keeper; wait $recorder""")

    assert threads(guest).keys() - {"named"} == {"first"}


@pytest.mark.guests("6.12")
def test_inside_a_pid_namespace(guest):
    guest.run(f"""named 60 outside &
        unshare --pid --fork --mount-proc bash -c '
            shares 60 & echo $! >pid; {RECORD} -e timer:u -a -d 2'""")

    recording = Recording(guest.folder / "kstrobe.out")
    pids = {row["thread"]: row["pid"] for row in recording.summary("thread", "pid")["rows"]}
    assert pids["shares"] == int((guest.folder / "pid").read_text())
    assert pids["outside"] == 0
    outside = {stack.frames for stack in recording.stacks() if stack.thread == "outside"}
    assert outside == {("[incomplete]", "[unknown]")}
    assert recording.weight_under("sixty") > 0


@pytest.mark.guests("6.12")
def test_several_captures_at_once(guest):
    result = guest.run(f"""{AWAIT_SAMPLING}
        {RECORD} --raw -a -F 101 -o slow.out 2>slow & await_sampling slow
        {RECORD} --raw -a -F 997 -o fast.out 2>fast & await_sampling fast
        kstrobe status >status
        {RECORD} --raw -F 499 -o own.out -- deep 3 2
        kill -INT $(jobs -p); wait""")

    assert "captures running: 2" in (guest.folder / "status").read_text()
    for name in "slow.out", "fast.out", "own.out":
        assert threads(guest, name)["deep"] == approx(int(result.stdout), rel=0.15)


@pytest.mark.guests("debug")
def test_cpu_that_is_toggled_under_lockdep(guest):
    guest.run(f"""{RECORD} --raw -a -e timer:u,page-faults:u --sample-cpu -- bash -ec '
        for state in 0 1 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done; taskset 2 named 0.5 back'""")

    rows = Recording(guest.folder / "kstrobe.out", event="timer:u").summary("thread", "cpu")["rows"]
    assert [row["cpu"] for row in rows if row["thread"] == "back"] == [1]


@pytest.mark.guests("6.1", "6.12", "arm64")
def test_cpu_that_starts_offline_and_is_toggled(guest):
    """Each time that it is back, the timer, the counters and the side band must all work on it again."""
    events = ["timer:u", "page-faults:u", *(["cycles:u"] if guest.arch == "arm64" else [])]
    guest.run(f"""{AWAIT_SAMPLING}
        online=/sys/devices/system/cpu/cpu1/online; trap 'echo 1 >$online' EXIT
        echo 0 >$online
        {RECORD} -a -e {','.join(events)} --sample-cpu --budget 50 2>log & await_sampling log
        for round in 1 2 3; do
            echo 1 >$online; sleep 0.7
            taskset 2 named 0.4 round$round
            taskset 2 touch_pages 500
            echo 0 >$online
        done
        kill -INT $!; wait $!""")

    for event in events:
        recording = Recording(guest.folder / "kstrobe.out", event=event)
        if event == "page-faults:u":
            assert recording.weight_under("touch") == approx(1500, rel=0.1)
            continue
        on_cpu = {row["thread"]: row["weight"] for row in recording.summary("thread", "cpu")["rows"] if row["cpu"] == 1}
        assert [on_cpu.get(f"round{round}") for round in (1, 2, 3)] == approx([0.4e9] * 3, rel=0.6)
        assert recording.weight_under("work") > 0.6e9


@pytest.mark.guests("6.12")
def test_idle_cpus_are_sampled_only_on_request(guest):
    guest.run(f"{RECORD} --raw -a -d 1 -o busy.out; {RECORD} --raw -a --idle -d 1 -o all.out")

    everything = Recording(guest.folder / "all.out").summary()
    assert everything["weight"] == approx(2 * everything["duration_ns"], rel=0.15)
    assert Recording(guest.folder / "busy.out").weights("pid").get(0, 0) < everything["weight"] / 8
