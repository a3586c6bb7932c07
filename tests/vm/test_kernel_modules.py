# SPDX-License-Identifier: GPL-2.0
"""A module has its names while it is loaded, and never after."""

import pytest

from checkout import make
from recording import AWAIT_SAMPLING, RECORD, Recording

# Each use lasts until kstrobe has closed /proc/kallsyms, which takes seconds under emulation.
USE = """use() {
    cp $(type -p bash) /tmp/$1
    /tmp/$1 -c 'echo 700 >/sys/module/$0/parameters/spin_ms
        while ls -l /proc/$1/fd | grep -q kallsyms; do echo 300 >/sys/module/$0/parameters/spin_ms; done' $2 $!
    rm /tmp/$1
    awk -v name=$2 '$1 == name { print $6 }' /proc/modules
}"""


@pytest.fixture
def busy(guest):
    make("busy-modules", f"KERNEL={guest.kernel}")
    return guest.module.parent


def functions_by_thread(recording, prefix):
    """The self weight of each function in the test's modules."""
    rows = recording.summary("thread", "binary", "function")["rows"]
    return {(row["thread"], row["binary"], row["function"]): row["self"]
            for row in rows if row["binary"].startswith(prefix) and row["self"]}


@pytest.mark.guests("6.1", "6.12", "arm64")
def test_modules_come_and_go_at_one_address_within_a_window(guest, busy):
    # vmalloc gives an address out again only after a purge, which the unloading of a module brings about.
    result = guest.run(f"""{AWAIT_SAMPLING}; {USE}
        insmod {busy}/busy_a.ko; rmmod busy_a; insmod {busy}/busy_a.ko
        {RECORD} -a -e timer --unwind fp --window 10m 2>log & await_sampling log
        use early busy_a; rmmod busy_a
        insmod {busy}/busy_b.ko; use brief busy_b; rmmod busy_b
        insmod {busy}/busy_a.ko; use late busy_a; rmmod busy_a
        kill $!; wait $!""")

    assert len(set(result.stdout.split())) < 3, "no address was used twice"
    found = functions_by_thread(Recording(guest.folder / "kstrobe.out"), "[busy_")
    used = {key: weight for key, weight in found.items() if key[0] in ("early", "brief", "late")}
    assert {key[:2] for key in used} == {("early", "[busy_a]"), ("brief", "[busy_b]"), ("late", "[busy_a]")}
    for key in ("early", "[busy_a]", "hot_a"), ("brief", "[busy_b]", "hot_b"), ("late", "[busy_a]", "hot_a"):
        assert used[key] > 0.2e9


def test_module_that_is_still_initialising(guest, busy):
    guest.run(f"""{AWAIT_SAMPLING}
        {RECORD} -a -e timer --unwind fp 2>log & await_sampling log
        insmod {busy}/busy_a.ko init_ms=3000; rmmod busy_a
        kill $!; wait $!""")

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
