# SPDX-License-Identifier: GPL-2.0
"""A module has its names while it is loaded, and never after."""

import pytest

from checkout import make
from recording import AWAIT_SAMPLING, RECORD, Recording

# Each use lasts until kstrobe has closed /proc/kallsyms, which takes seconds under emulation.
USE = """use() (
    printf $1 >/proc/$BASHPID/comm
    reading() { for fd in /proc/$recorder/fd/*; do [[ $fd -ef /proc/kallsyms ]] && return; done; false; }
    echo 1200 >/sys/module/$2/parameters/spin_ms
    while reading || { echo 100 >/sys/module/$2/parameters/spin_ms; reading; }; do
        echo 200 >/sys/module/$2/parameters/spin_ms
    done
    cat /sys/module/$2/sections/.text
)"""


@pytest.fixture
def busy(guest):
    make("busy-modules", f"KERNEL={guest.kernel}")
    return guest.module.parent


def functions_by_thread(recording, prefix):
    """The self weight of each function in the test's modules."""
    rows = recording.summary("thread", "binary", "function")["rows"]
    return {(row["thread"], row["binary"], row["function"]): row["self"]
            for row in rows if row["binary"].startswith(prefix) and row["self"]}


@pytest.mark.guests("6.12", "arm64")
def test_modules_come_and_go_at_one_address_within_a_window(guest, busy):
    # The first module leaves a hole, which the next two take in turn.
    result = guest.run(f"""{AWAIT_SAMPLING}; {USE}
        insmod {busy}/busy_b.ko; rmmod busy_b; insmod {busy}/busy_a.ko
        {RECORD} -e timer --unwind fp -F 49 --window 10m -p $$ 2>log & recorder=$!; await_sampling log
        use early busy_a; rmmod busy_a
        insmod {busy}/busy_b.ko; use brief busy_b; rmmod busy_b
        kill $!; wait $!""")

    first, second = result.stdout.split()
    assert first == second, "the address was not used again"
    found = functions_by_thread(Recording(guest.folder / "kstrobe.out"), "[busy_")
    assert {key[:2] for key in found if key[0] in ("early", "brief")} == {("early", "[busy_a]"), ("brief", "[busy_b]")}
    assert found["early", "[busy_a]", "hot_a"] > 0.2e9 and found["brief", "[busy_b]", "hot_b"] > 0.2e9


@pytest.mark.guests("6.12", "arm64")
def test_raw_recording_is_named_later_from_the_modules_file(guest, busy):
    guest.run(f"""insmod {busy}/busy_b.ko
        {RECORD} --raw -e timer --unwind fp -- bash -c 'echo 500 >/sys/module/busy_b/parameters/spin_ms'
        rmmod busy_b""")

    recording = Recording(guest.folder / "kstrobe.out")
    assert "hot_b" not in recording.report()
    named = [stack for stack in recording.stacks("--symbols", str(busy)) if stack.frames[-1] == "hot_b_[k]"]
    assert sum(stack.weight for stack in named) > 0.1e9


def test_module_that_is_still_initialising(guest, busy):
    guest.run(f"{RECORD} -e timer --unwind fp -- insmod {busy}/busy_a.ko init_ms=3000; rmmod busy_a")

    found = functions_by_thread(Recording(guest.folder / "kstrobe.out"), "[busy_a:init]")
    assert sum(found.values()) > 0.5e9
    # It may have ended before its names were read.
    assert all(function == "busy_start" or function.startswith("[busy_a:init]+0x") for _, _, function in found)


def test_hidden_addresses_give_a_module_no_wrong_name(guest, busy):
    result = guest.run(f"""insmod {busy}/busy_a.ko; sysctl -q kernel.kptr_restrict=2
        trap 'sysctl -q kernel.kptr_restrict=0; rmmod busy_a' EXIT
        {RECORD} -e timer -- bash -c 'echo 500 >/sys/module/busy_a/parameters/spin_ms'
        sysctl -n kernel.kptr_restrict""")

    recording = Recording(guest.folder / "kstrobe.out")
    rows = [row for row in recording.summary("function")["rows"] if row["kind"] == "kernel"]
    assert result.stdout == "2\n"
    assert [row["function"] for row in rows] == ["[unknown]"] and rows[0]["self"] > 0.1e9
    assert "kptr_restrict" in recording.summary()["notices"][0]
