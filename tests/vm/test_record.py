# SPDX-License-Identifier: GPL-2.0
"""`kstrobe record` and `kstrobe top` as commands: endings, bad input and the terminal."""

import json
import re

import pytest
from pytest import approx

from recording import AWAIT_SAMPLING, RECORD, Recording

QUICK = f"{RECORD} -e timer:u"


def test_exits_with_the_commands_status(guest):
    assert guest.run(f"{QUICK} -- sh -c 'exit 7'", check=False).status == 7
    assert guest.run(f"{QUICK} sh -c 'kill -SEGV $$'", check=False).status == 139
    assert guest.run(f"{QUICK} -d 0.5 -- shares 60").status == 0
    assert (guest.folder / "kstrobe.out.old").exists()


def test_perfs_spellings(guest):
    result = guest.run(f"{RECORD} -ag -ecpu-clock:u -c1M -operf.out --call-graph fp -- deep 2 0.5")

    assert "timer:u every 1000000 nanoseconds" in result.stderr
    assert Recording(guest.folder / "perf.out").weight_under("leaf") > 0.1e9


def test_ctrl_c_on_a_terminal_keeps_what_was_taken(guest):
    result = guest.run(f"""(until grep -qas '[1-9][0-9]* samples' screen; do sleep 0.2; done; printf '\\3'; sleep 1) |
        script -qefc '{QUICK} -- shares 60' screen >/dev/null""", check=False)

    assert result.status == 130
    screen = (guest.folder / "screen").read_text()
    assert re.search(r"kstrobe: \d+ s, [1-9]\d* samples, 0 lost; Ctrl-C ends it", screen)
    assert "wrote" in screen
    assert Recording(guest.folder / "kstrobe.out").weight_under("sixty") > 0


@pytest.mark.parametrize("arguments, status, message", [
    ("-e cyclez", 2, "unknown event 'cyclez'"),
    ("-e cycles", 1, "no PMU that can sample cycles"),
    ("-e timer -e LLC-load-misses", 1, "no PMU that can sample LLC-load-misses"),
    ("-p 4000000", 1, "cannot follow pid 4000000: No such process"),
    ("--cgroup /tmp", 1, "/tmp is not a cgroup"),
    ("--ring-size 64k --max-depth 8192", 1, "raise --ring-size"),
    ("--ring-size 256M -- true", 1, "not enough memory for the rings; lower --ring-size"),
    ("-- no-such-program", 1, "cannot run no-such-program"),
])
def test_bad_input_is_named_and_costs_no_recording(guest, arguments, status, message):
    (guest.folder / "kstrobe.out").write_text("earlier")
    result = guest.run(f"{RECORD} {arguments}", check=False)

    assert (result.status, result.stdout) == (status, "")
    assert message in result.stderr
    assert (guest.folder / "kstrobe.out").read_text() == "earlier"


def test_command_is_not_run_if_it_cannot_be_recorded(guest):
    result = guest.run(f"{RECORD} -o /no/such/folder/out -- touch ran", check=False)

    assert result.status == 1
    assert "cannot write /no/such/folder/out" in result.stderr
    assert not (guest.folder / "ran").exists()


def test_full_disk_loses_no_batch(guest):
    result = guest.run(f"""mkdir /tmp/small; mount -t tmpfs -o size=16k none /tmp/small
        trap 'cp /tmp/small/out .; umount /tmp/small; rmdir /tmp/small' EXIT
        TMPDIR=$PWD {QUICK} -F 999 --window 200ms -o /tmp/small/out -- branching 6""", check=False)

    assert result.status == 1
    [rescued] = guest.folder.glob("kstrobe-*.out")
    assert "No space left on device" in result.stderr and rescued.name in result.stderr
    kept, rest = Recording(guest.folder / "out").summary(), Recording(rescued).summary()
    assert kept["samples"] > 0 and rest["samples"] > 0
    assert not kept["notices"]
    # The windows follow each other with no gap.
    assert rest["start_unix_ns"] == approx(kept["start_unix_ns"] + kept["duration_ns"], abs=20e6)


@pytest.mark.guests("6.1", "arm64")
def test_recorder_killed_while_sampling(guest):
    result = guest.run(f"""shares 60 &
        {RECORD} -a -e timer:u,page-faults:u --window 300ms & recorder=$!
        until [ -s kstrobe.out ]; do sleep 0.1; done; sleep 1
        kill -KILL $recorder; wait $recorder || true
        kstrobe status
        rmmod kstrobe""")

    assert "captures running: 0" in result.stdout
    assert Recording(guest.folder / "kstrobe.out").weight_under("sixty") > 0


def test_loaded_module_with_no_capture_has_no_timer(guest):
    result = guest.run(f"""{AWAIT_SAMPLING}
        grep -c 'on_expiry' /proc/timer_list || true
        {QUICK} -a 2>log & await_sampling log
        grep -c 'on_expiry' /proc/timer_list
        kill $!; wait $!
        grep -c 'on_expiry' /proc/timer_list || true""")

    before, during, after = map(int, result.stdout.split())
    assert (before, after) == (0, 0) and during > 0


@pytest.mark.guests("6.12", module=False)
def test_perf_stands_in_where_there_is_no_module(guest):
    result = guest.run("kstrobe record -F 499 -- shares 3")

    assert result.stderr.count("using perf events in place of the module") == 1
    recording = Recording(guest.folder / "kstrobe.out")
    assert recording.summary()["source"] == "perf"
    assert all(stack.frames[-2:] == ("main", "ten") and stack.frames[0] != "[incomplete]"
               for stack in recording.ending_in("ten"))
    assert guest.run(f"{RECORD} -- true", check=False).status == 1


def test_without_the_side_band_long_lived_processes_have_names(guest):
    result = guest.run(f"shares 60 & deny_perf {QUICK} -a -- deep 2 1.5")

    assert "cannot follow processes with perf_event_open" in result.stderr
    recording = Recording(guest.folder / "kstrobe.out")
    assert recording.weight_under("sixty") > 0 and recording.weight_under("leaf") > 1e9


def test_top_without_a_terminal_prints_tables(guest):
    result = guest.run("shares 60 & kstrobe top --source module -e timer:u -p $! -d 2.5")

    tables = result.stdout.split("Event:")[1:]
    assert len(tables) >= 2
    assert re.findall(r"sixty|thirty|ten$", tables[-1], re.MULTILINE) == ["sixty", "thirty", "ten"]


def test_top_on_a_terminal_follows_keys(guest):
    guest.run("""named 60 busy-thread &
        appears() { until grep -qas "$1" screen; do sleep 0.2; done; }
        (appears ' work'; printf t; appears busy-thread; printf q; sleep 1) |
            script -qefc 'kstrobe top --source module -e timer:u' screen >/dev/null""", timeout=60)

    screen = (guest.folder / "screen").read_text()
    places = [screen.index(text) for text in ("\x1b[?1049h", " work", "busy-thread", "\x1b[?1049l")]
    assert places == sorted(places)


def test_recording_to_standard_output(guest):
    result = guest.run(f"{QUICK} -o - -- shares 0.5 | kstrobe report - --format json")

    assert json.loads(result.stdout)["rows"][0]["function"] == "sixty"
