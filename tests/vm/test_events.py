# SPDX-License-Identifier: GPL-2.0
"""Sources other than the timer: PMU overflow, software events and context switches."""

import pytest
from pytest import approx

from recording import RECORD, STOCK, Recording


@pytest.mark.guests("arm64", "arm64-6.12")
def test_cycles_are_chosen_where_there_is_a_pmu(guest):
    interrupts = "awk '/arm-pmu/ { print $2 + $3 }' /proc/interrupts"
    before = int(guest.run(interrupts).stdout)
    result = guest.run(f"{RECORD} -F 499 -- shares 4")
    recording = Recording(guest.folder / "kstrobe.out")

    summary = recording.summary()
    assert "sampling cycles at 499 Hz through the module" in result.stderr
    assert (summary["event"], summary["unit"]) == ("cycles", "cycles")
    assert int(guest.run(interrupts).stdout) - before >= summary["samples"] > 200
    under = [recording.weight_under(name) for name in ("sixty", "thirty", "ten")]
    assert [100 * weight / sum(under) for weight in under] == approx([60, 30, 10], abs=8)
    # QEMU counts a cycle a nanosecond, also while the host runs something else.
    assert summary["weight"] == approx(int(result.stdout), rel=0.1)


@pytest.mark.guests("arm64-icount")
def test_instructions_and_cycles_together(guest):
    # The loop repeats every million instructions, which is the period.
    guest.run(f"{RECORD} -e instructions:u -e cycles:u -c 1M -- known_loop 1500")

    for event in "instructions:u", "cycles:u":
        recording = Recording(guest.folder / "kstrobe.out", event=event)
        weights = recording.weights("function")
        assert weights["most"] + weights["rest"] == approx(1500e6, rel=0.01)
        assert 100 * weights["most"] / 1500e6 == approx(75, abs=5)
        assert recording.summary()["samples"] == approx(1500, rel=0.15)


@pytest.mark.guests("arm64-icount")
def test_frequency_of_a_pmu_event_is_met(guest):
    guest.run(f"{RECORD} -e cycles -F 1000 -- known_loop 1000")

    assert Recording(guest.folder / "kstrobe.out").summary()["samples"] == approx(1000, rel=0.1)


@pytest.mark.guests("arm64")
def test_raw_event(guest):
    # 0x11 is CPU_CYCLES in the Arm architecture.
    guest.run(f"{RECORD} -e r11:u -c 5M -- shares 0.5")

    assert Recording(guest.folder / "kstrobe.out").weight_under("sixty") == approx(0.3e9, rel=0.5)


@pytest.mark.guests("arm64")
def test_more_events_than_counters_are_refused(guest):
    events = "cycles,cycles:u,cycles:k,r11,r11:u,r11:k,r8,r8:u,r8:k"
    result = guest.run(f"{RECORD} -e {events} -- true", check=False)

    assert result.status == 1
    assert "too few free counters" in result.stderr


@pytest.mark.guests("arm64")
def test_cache_event_that_the_pmu_lacks_is_refused(guest):
    result = guest.run(f"{RECORD} -e node-prefetch-misses -- true", check=False)

    assert result.status == 1
    assert "no PMU that can sample node-prefetch-misses" in result.stderr


@pytest.mark.guests(*STOCK)
def test_page_faults_are_counted_exactly(guest):
    guest.run(f"{RECORD} -e page-faults:u --budget 50 -- touch_pages 3000")

    recording = Recording(guest.folder / "kstrobe.out")
    # Over budget, a sample stands for a few faults, and those at the two ends may be a neighbour's.
    assert recording.weight_under("touch") == approx(3000, abs=32 if recording.summary()["throttled"] else 0)


@pytest.mark.guests("6.12")
def test_period_and_repeated_events(guest):
    guest.run(f"{RECORD} -e page-faults:u -e minor-faults:u -c 100 -- touch_pages 20000")

    for event in "page-faults:u", "minor-faults:u":
        recording = Recording(guest.folder / "kstrobe.out", event=event)
        assert recording.weight_under("touch") == approx(20000, abs=400)
        assert recording.summary()["samples"] == approx(200, abs=10)


@pytest.mark.guests(*STOCK)
def test_switches_have_both_tasks_and_the_reason(guest):
    guest.run(f"{RECORD} -e sched:sched_switch -e cs --budget 50 -- taskset 1 ping_pong 500")

    recording = Recording(guest.folder / "kstrobe.out", event="sched:sched_switch")
    rows = recording.summary("thread", "next_thread", "reason")["rows"]
    for player, other in ("ping", "pong"), ("pong", "ping"):
        own = [row for row in rows if row["thread"] == player]
        # In each round it sleeps, and may be preempted by the one that it wakes.
        assert 400 < sum(row["weight"] for row in own if row["next_thread"] == other) < 1100
        assert {row["reason"] for row in own} <= {"sleep", "preempted", "exit", "blocked"}
    assert {"sleep", "exit"} & {row["reason"] for row in rows}
    assert all("__schedule_[k]" in stack.frames[-3:] for stack in recording.stacks())

    software = Recording(guest.folder / "kstrobe.out", event="context-switches")
    assert software.summary()["weight"] == approx(recording.summary()["weight"], rel=0.1)
    assert all("sched" in " ".join(stack.frames[-2:]) or stack.frames[-1] == "do_task_dead_[k]"
               for stack in software.stacks())


@pytest.mark.guests("6.12")
def test_each_reason_for_a_switch(guest):
    guest.run(f"""{RECORD} --raw -e sched_switch --budget 50 -- bash -c '
        sleep 0.1
        sleep 5 & sleep 0.3; kill -STOP $!; sleep 0.3; kill -KILL $!
        taskset 1 shares 0.2 & taskset 1 shares 0.2; wait' >/dev/null""")

    rows = Recording(guest.folder / "kstrobe.out").summary("thread", "reason")["rows"]
    seen = {(row["thread"], row["reason"]) for row in rows}
    assert {("sleep", "sleep"), ("sleep", "stopped"), ("sleep", "exit"), ("shares", "preempted")} <= seen
