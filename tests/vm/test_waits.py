# SPDX-License-Identifier: GPL-2.0
"""Time off the CPU: offcpu, wall, wakeup and lock. And faults."""

import re
from dataclasses import dataclass

import pytest
from pytest import approx

from compiling import SOURCES
from recording import AWAIT_SAMPLING, RECORD, STOCK, Recording

WARM_UP = "waits 0.01 long short migrating >/dev/null"


@dataclass
class Life:
    name: str
    tid: int
    rounds: int
    wall_ns: int
    queued_ns: int
    cpu_ns: int


def lives_in(output):
    return [Life(name, *map(int, numbers)) for name, *numbers in map(str.split, output.splitlines())]


def states_of(recording, life):
    return {row["state"]: row["weight"] for row in recording.summary("tid", "state")["rows"] if row["tid"] == life.tid}


def user_frames(frames):
    """Those of our own programs."""
    return [frame for frame in frames if not re.search(r"_\[k\]$|\+0x|^_|sleep$|^pthread_|^m?map|^mprotect", frame)]


@pytest.mark.guests(*STOCK)
def test_on_cpu_and_off_cpu_add_up_to_wall_time(guest):
    result = guest.run(f"""{WARM_UP}
        {RECORD} --profiler wall -F 499 --budget 50 --window 700ms -- waits 4 long migrating""")
    recording = Recording(guest.folder / "kstrobe.out")

    for life in lives_in(result.stdout):
        states = states_of(recording, life)
        assert sum(states.values()) == approx(life.wall_ns, rel=0.03), life
        assert states["blocked"] > states["running"] > 0
    assert not recording.summary()["lost"]


@pytest.mark.guests("arm64-icount")
def test_short_sleeps_and_time_in_the_queue_add_up_too(guest):
    """Here no timer is late, and the scheduler's own figures are exact."""
    result = guest.run(f"{RECORD} --profiler wall -F 999 --window 300ms -- waits 2 short crowded crowded")
    recording = Recording(guest.folder / "kstrobe.out")

    short, *crowded = sorted(lives_in(result.stdout), key=lambda life: life.name, reverse=True)
    assert short.rounds > 2000
    for life in short, *crowded:
        states = states_of(recording, life)
        assert sum(states.values()) == approx(life.wall_ns, rel=0.03), life
        assert states["runnable"] == approx(life.queued_ns, abs=0.02 * life.wall_ns), life
    assert all(life.queued_ns > 0.4 * life.wall_ns for life in crowded)


@pytest.mark.guests("6.1", "6.12")
def test_thousands_of_short_sleeps_are_few_samples(guest):
    result = guest.run(f"{WARM_UP}; {RECORD} --profiler wall --budget 50 -F 499 -- waits 4 short")
    recording = Recording(guest.folder / "kstrobe.out")

    [life] = lives_in(result.stdout)
    [row] = [row for row in recording.summary("tid")["rows"] if row["tid"] == life.tid]
    assert life.rounds > row["samples"] > 1000
    # An emulator's timers come late while it is busy, which moves time on the CPU to the idle task. Waits need none.
    states = states_of(recording, life)
    assert states["blocked"] + states["runnable"] == approx(life.wall_ns - life.cpu_ns, abs=0.1 * life.wall_ns)
    assert row["weight"] < 1.05 * life.wall_ns
    heaviest = max((stack for stack in recording.stacks() if stack.thread == "short"), key=lambda stack: stack.weight)
    assert user_frames(heaviest.frames) == ["play", "short_sleeps", "nap"]


@pytest.mark.guests(*STOCK, "debug")
def test_wait_that_outlasts_the_recording_is_in_every_window(guest):
    guest.run(f"""waits 3000 long & until grep -qs long /proc/$!/task/*/comm; do sleep 0.1; done; sleep 1
        {RECORD} --profiler offcpu -p $! -d 3 --window 1s""")
    recording = Recording(guest.folder / "kstrobe.out")

    [stack] = [stack for stack in recording.stacks() if stack.thread == "long"]
    assert user_frames(stack.frames) == ["play", "long_sleeps", "nap"]
    assert "do_nanosleep_[k]" in stack.frames and "[incomplete]" not in stack.frames
    # The debug kernel takes a good part of a second to start a capture.
    assert stack.weight == approx(recording.summary()["duration_ns"], rel=0.3 if guest.name == "debug" else 0.03)
    [row] = [row for row in recording.summary("thread", "state", "reason")["rows"] if row["thread"] == "long"]
    assert (row["state"], row["reason"]) == ("blocked", "sleep")
    assert row["samples"] >= (2 if guest.name == "debug" else 3)


def test_more_sleepers_than_the_ring_holds(guest):
    guest.run(f"""mkdir /sys/fs/cgroup/sleepers
        (echo $BASHPID >/sys/fs/cgroup/sleepers/cgroup.procs; exec python3 -Sc 'import _thread, time
for _ in range(300): _thread.start_new_thread(time.sleep, (900,))
time.sleep(2); open("ready", "w"); time.sleep(900)') &
        until [ -e ready ]; do sleep 0.2; done; sleep 0.5
        {RECORD} --profiler offcpu --cgroup sleepers -d 1 --ring-size 512k
        kill $!; wait $! || true; rmdir /sys/fs/cgroup/sleepers""")
    recording = Recording(guest.folder / "kstrobe.out")

    weights = recording.weights("tid")
    assert len(weights) == 301 and min(weights.values()) > 0.9e9
    assert not recording.summary()["lost"]


def test_sleeper_that_joins_the_cgroup_brings_no_earlier_windows(guest):
    guest.run(f"""{AWAIT_SAMPLING}
        mkdir /sys/fs/cgroup/late; sleep 900 & sleeper=$!
        {RECORD} --profiler offcpu --cgroup late --window 200ms 2>log & await_sampling log
        sleep 3; echo $sleeper >/sys/fs/cgroup/late/cgroup.procs; sleep 0.5
        kill $!; wait $!; kill $sleeper; wait $sleeper || true; rmdir /sys/fs/cgroup/late""")
    summary = Recording(guest.folder / "kstrobe.out").summary()

    assert 0.4e9 < summary["weight"] < summary["duration_ns"] - 2e9


@pytest.mark.guests(*STOCK)
def test_lock_holder_is_the_waker_and_the_futex_is_named(guest):
    result = guest.run(f"{RECORD} --profiler wakeup --profiler lock,offcpu --budget 50 -- waits 2 holder locker")
    path = guest.folder / "kstrobe.out"
    locker = next(life for life in lives_in(result.stdout) if life.name == "locker")

    wakeups = Recording(path, event="wakeup")
    heaviest = max((stack for stack in wakeups.stacks() if stack.thread == "locker"), key=lambda stack: stack.weight)
    assert user_frames(heaviest.frames) == ["play", "locker", "[woken by]", "play", "holder", "let_go"]
    assert heaviest.weight > 0.6 * locker.wall_ns
    wakers = {(row["thread"], row["waker_thread"]): row["weight"]
              for row in wakeups.summary("thread", "waker_thread")["rows"]}
    assert wakers["locker", "holder"] >= heaviest.weight
    assert wakers["holder", "[interrupt]"] > 0.6 * locker.wall_ns

    rows = Recording(path, event="lock").summary("thread", "lock_kind", "lock")["rows"]
    # It may also wait for one of libc's own locks, as in printf.
    futex = max((row for row in rows if row["thread"] == "locker" and row["lock_kind"] == "futex"),
                key=lambda row: row["weight"])
    assert futex["weight"] == approx(heaviest.weight, rel=0.15)
    assert sum(row["weight"] for row in rows if row["thread"] == "holder") < 0.2 * locker.wall_ns
    assert futex["lock"] in Recording(path, event="offcpu").weights("lock")


@pytest.mark.guests(*STOCK)
def test_contended_kernel_lock(guest):
    guest.run(f"{RECORD} --profiler lock --budget 50 -- waits 2 mapper protector")
    recording = Recording(guest.folder / "kstrobe.out")

    rows = [row for row in recording.summary("thread", "lock_kind", "lock")["rows"] if row["thread"] == "protector"]
    assert (rows[0]["lock_kind"], rows[0]["lock"]) == ("rwsem", "mmap_lock")
    assert 0.2e9 < rows[0]["weight"] < 3e9
    heaviest = max((stack for stack in recording.stacks() if stack.thread == "protector"), key=lambda it: it.weight)
    assert user_frames(heaviest.frames) == ["play", "protector"]
    assert "rwsem_down_write_slowpath_[k]" in heaviest.frames


@pytest.mark.guests("6.12", "arm64")
def test_faults(guest):
    guest.run(f"{RECORD} --profiler faults --budget 50 -- touch_pages 3000")
    recording = Recording(guest.folder / "kstrobe.out")

    assert recording.summary()["profiler"] == "faults"
    assert recording.weight_under("touch") == approx(3000, abs=64)


@pytest.mark.guests("6.12", "arm64")
def test_python_frames_off_the_cpu_and_in_wakers(guest):
    guest.run(f"{RECORD} --profiler offcpu,wakeup,lock,faults --window 1s -- python3.11 -S {SOURCES}/sleepy.py")

    def outlines(event):
        stacks = Recording(guest.folder / "kstrobe.out", event=event).stacks()
        return {" ".join(frame for frame in stack.frames if frame in ("doze", "hold", "want", "grow", "[woken by]"))
                for stack in stacks}

    assert {"hold doze", "want"} <= outlines("offcpu")
    assert "want [woken by] hold" in outlines("wakeup")
    assert "want" in outlines("lock")
    assert "grow" in outlines("page-faults")


def test_waits_need_the_module(guest):
    result = guest.run("kstrobe record --source perf --profiler offcpu -- true", check=False)

    assert result.status == 1
    assert "offcpu needs the module" in result.stderr


def test_daemon_and_top_take_these_profilers(guest):
    result = guest.run(f"""{AWAIT_SAMPLING}
        kstrobed --source module --profiler cpu,offcpu --window 500ms --dir files --run-dir /tmp/run 2>log &
        await_sampling log; waits 1 long >/dev/null; kill $!; wait $!
        waits 900 long & kstrobe top --source module --profiler offcpu -p $! -d 2 --by thread,state""")

    assert Recording(guest.folder / "files", event="offcpu").weights("thread")["long"] > 0.8e9
    assert re.search(r"long +blocked", result.stdout)


@pytest.mark.guests("debug", "6.1", "arm64-6.12")
def test_every_wait_is_sampled_while_threads_and_cpus_come_and_go(guest):
    """The guest's fixture fails it on any warning, and the debug kernel checks locks and memory."""
    everything = "--raw -a -F max --profiler wall,wakeup,lock --csw task-clock,page-faults --window 200ms"
    guest.run(f"""{RECORD} {everything} -- bash -c '
        churn fork 4 & churn thread 4 & waits 4 mapper protector holder locker &
        sleep 1; echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online; wait'""")

    for event in "wall", "wakeup", "task-clock", "page-faults":
        assert Recording(guest.folder / "kstrobe.out", event=event).weights("thread")["churn"] > 0
    assert Recording(guest.folder / "kstrobe.out", event="lock").summary()["samples"] > 0
