# SPDX-License-Identifier: GPL-2.0
"""kstrobed: its files, its stream and its status."""

import json
import re

import pytest
from pytest import approx

from recording import AWAIT_SAMPLING, Recording

STOP = "kill $daemon; wait $daemon"


def start(arguments):
    return f"{AWAIT_SAMPLING}\nkstrobed --source module {arguments} 2>log & daemon=$!; await_sampling log"


def test_with_no_arguments(guest):
    result = guest.run(f"""{AWAIT_SAMPLING}
        shares 60 &
        kstrobed 2>log & daemon=$!; await_sampling log
        protoc -I $KSTROBE_TOP/proto --python_out=. kstrobe/v1/batch.proto
        PYTHONPATH=. $KSTROBE_TOP/examples/stream_client.py /run/kstrobe/stream.sock 1 >client &
        kstrobe stream --count 1 --format json >stream.json
        wait $!
        kstrobe status
        kstrobed 2>second || [ $? = 1 ]
        {STOP}
        ls /run/kstrobe >left; mv /var/lib/kstrobe files""")

    assert "timer at 19 Hz through the module" in (guest.folder / "log").read_text()
    streamed = json.loads((guest.folder / "stream.json").read_text())
    assert streamed["duration_ns"] == approx(10e9, rel=0.1)
    assert "sixty" in [row["function"] for row in streamed["rows"]]
    assert "sixty" in (guest.folder / "client").read_text()
    assert re.search(r"Samples: +[1-9]\d+ kept, 0 lost", result.stdout)
    assert "another kstrobed uses /var/lib/kstrobe" in (guest.folder / "second").read_text()
    assert (guest.folder / "left").read_text() == ""
    assert re.findall(r"Profile: +(\w+)", result.stdout) == ["cpu", "offcpu", "faults"]
    assert Recording(guest.folder / "files", event="timer").weight_under("sixty") > 2e9


def test_reader_that_never_reads_delays_nothing(guest):
    result = guest.run(f"""{start("-e timer:u -F 999 --budget 50 --window 100ms --ring-size 8M --dir files")}
        kstrobe stream --format batch >/dev/null & stuck=$!
        until kstrobe status | grep -q 'readers: 1'; do sleep 0.1; done; kill -STOP $stuck
        kstrobe stream --format batch >streamed &
        until kstrobe status | grep -q 'readers: 2'; do sleep 0.1; done
        branching 120 &
        until kstrobe status | grep -q 'falling behind: 1'; do sleep 1; done
        kstrobe status
        {STOP}""")

    # On a busy host, the emulator cannot make ten such batches in a second.
    assert Recording(guest.folder / "files").summary()["lost"].keys() <= {"backlog"}
    assert "readers: 1;" in result.stdout
    assert "fell too far behind" in (guest.folder / "log").read_text()
    assert Recording(guest.folder / "streamed").weight_under("main") > 5e9


def test_files_rotate_within_their_size(guest):
    guest.run(f"""mkdir files; echo mine >files/notes.kstrobe.txt
        branching 60 &
        {start("-e timer:u -F 499 --window 200ms --keep 32k --dir files")}
        while [ -z "$(compgen -G 'files/00000012-*')" ]; do sleep 0.2; done
        {STOP}""")

    files = sorted(guest.folder.glob("files/*.kstrobe"))
    assert len(files) > 1 and not files[0].name.startswith("00000001-")
    assert sum(file.stat().st_size for file in files) <= 32 << 10
    assert (guest.folder / "files/notes.kstrobe.txt").exists()
    assert Recording(guest.folder / "files").summary()["samples"] > 0


def test_full_disk_costs_the_oldest_files(guest):
    guest.run(f"""mkdir /tmp/small; mount -t tmpfs -o size=40k none /tmp/small
        branching 60 &
        {start("-e timer:u -F 499 --window 200ms --rotate 300ms --dir /tmp/small")}
        until [ $(grep -c 'is full' log) -ge 3 ]; do sleep 0.2; done
        kstrobe status >status
        {STOP}
        cp -r /tmp/small files; umount /tmp/small; rmdir /tmp/small""")

    summary = Recording(guest.folder / "files").summary()
    assert summary["samples"] > 0 and not summary["notices"]
    assert not list(guest.folder.glob("files/00000001-*"))
    assert int(re.search(r"spool: .* (\d+) from a full disk", (guest.folder / "status").read_text())[1]) >= 3


def test_clock_stepped_forward_and_back(guest):
    result = guest.run(f"""{start("-e timer:u --window 300ms --rotate 1ms --dir files")}
        read -r before _ </proc/uptime
        shares 1 >cpu; date -s '+1 hour' >/dev/null
        shares 1 >>cpu; date -s '-2 hours' >/dev/null
        shares 1 >>cpu; date -s '+1 hour' >/dev/null
        {STOP}
        read -r after _ </proc/uptime; echo $before $after""")

    before, after = map(float, result.stdout.split())
    recording = Recording(guest.folder / "files")
    assert recording.summary()["duration_ns"] / 1e9 == approx(after - before, abs=60)
    assert recording.weight_under("sixty") == approx(1.8e9, rel=0.3)
    numbers = sorted(int(file.name[:8]) for file in guest.folder.glob("files/*.kstrobe"))
    assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.guests("6.1")
def test_daemon_stopped_for_ten_seconds_among_a_million_stacks(guest):
    result = guest.run(f"""mkfifo /tmp/go
        bash -c 'read </tmp/go; exec branching 13' & workload=$!
        {start("-e timer -F 999 --budget 50 --unwind fp --ring-size 128k -p $workload --dir files")}
        echo >/tmp/go; rm /tmp/go
        sleep 1.5; kill -STOP $daemon; sleep 10; kill -CONT $daemon
        wait $workload
        {STOP}""")

    recording = Recording(guest.folder / "files")
    summary = recording.summary()
    assert summary["lost"].keys() == {"ring_full"}
    assert summary["lost"]["ring_full"]["weight"] > 5e9
    assert summary["weight"] + summary["lost"]["ring_full"]["weight"] == approx(int(result.stdout), rel=0.08)
    for leaf, parity in ("odd", 1), ("even", 0):
        for stack in recording.ending_in(leaf):
            turns = [frame for frame in stack.frames if frame in ("left", "right")]
            # In the leaf's prologue and epilogue, frame pointers miss its caller.
            assert len(turns) == 19 or (len(turns) == 20 and turns.count("right") % 2 == parity)
    assert len(recording.stacks()) > 0.5 * summary["samples"] > 250
