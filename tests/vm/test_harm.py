# SPDX-License-Identifier: GPL-2.0
"""The host comes first."""

import pytest

from recording import AWAIT_SAMPLING, RECORD, Recording


@pytest.mark.guests("debug", "6.1", "arm64")
def test_highest_rate_under_fork_and_thread_loops(guest):
    """The guest's fixture fails it on any warning or stall."""
    pmu = ",cycles" if guest.arch == "arm64" else ""
    guest.run(f"""{RECORD} --raw -F max -e timer,sched_switch,page-faults,cs{pmu} -- bash -c '
        for cpu in 1 2; do taskset $cpu churn fork 5 & taskset $cpu churn thread 5 & done; wait'""")

    for event in "timer", "sched:sched_switch", "page-faults":
        assert Recording(guest.folder / "kstrobe.out", event=event).weights("thread")["churn"] > 0


def test_binaries_that_are_gone_cost_no_descriptors_and_little_memory(guest):
    """The caches that keep the memory have bounds of some thousand files."""
    result = guest.run(f"""{AWAIT_SAMPLING}
        kstrobed --source module -e page-faults:u -c 10 --window 500ms --keep 64k --dir /tmp/files 2>log &
        await_sampling log
        for round in 1 2; do
            fresh_binaries 80 /tmp
            sleep 4
            echo $(ls /proc/$!/fd | wc -l) $(awk '/RssAnon/ {{ print $2 }}' /proc/$!/status)
        done
        kill $!; wait $!; rm -r /tmp/files""")

    descriptors, kilobytes = zip(*(map(int, line.split()) for line in result.stdout.splitlines()))
    assert descriptors[1] - descriptors[0] <= 10
    assert kilobytes[1] - kilobytes[0] < 80 * 32


def test_process_with_60000_mappings(guest):
    guest.run(f"{RECORD} -e timer:u -- many_mappings 60000 2")

    recording = Recording(guest.folder / "kstrobe.out")
    assert recording.weight_under("mapped_spin") > 0.7 * recording.summary()["weight"] > 0.3e9


def test_file_system_of_a_finished_program_can_be_unmounted(guest):
    guest.run(f"""{AWAIT_SAMPLING}
        mkdir /tmp/mount; mount -t tmpfs none /tmp/mount; cp $(type -p shares) /tmp/mount
        {RECORD} -e timer:u -a 2>log & await_sampling log
        /tmp/mount/shares 1
        timeout 5 sh -c 'until umount /tmp/mount; do sleep 0.1; done'; rmdir /tmp/mount
        kill $!; wait $!""")

    assert Recording(guest.folder / "kstrobe.out").weight_under("sixty") > 0.3e9


def test_library_truncated_while_it_is_read(guest):
    guest.run(f"""{AWAIT_SAMPLING}
        {RECORD} -e timer:u -F 999 -a --window 200ms 2>log & await_sampling log
        mkdir /tmp/libraries
        for round in $(seq 6); do
            cp /usr/lib/x86_64-linux-gnu/liblzma.so.5 /tmp/libraries; echo $round >>/tmp/libraries/liblzma.so.5
            (sleep 0.$((20 + 6 * round)); truncate -s 5000 /tmp/libraries/liblzma.so.5) &
            LD_LIBRARY_PATH=/tmp/libraries timeout 2 xz </dev/urandom >/dev/null || true
            wait $!
        done 2>/dev/null
        rm -r /tmp/libraries; shares 0.5
        kill %1; wait %1""")

    recording = Recording(guest.folder / "kstrobe.out")
    assert recording.weights("binary")["/tmp/libraries/liblzma.so.5"] > 0
    assert recording.weight_under("sixty") > 0
