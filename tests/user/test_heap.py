# SPDX-License-Identifier: GPL-2.0
"""What the heap profiler does without the module: its library, jemalloc's dumps, and snapshots in sums."""

import json
import os
import shutil
import subprocess
import time

import pytest

from batches import Builder
from checkout import BUILD, make

PROGRAM = BUILD / "programs" / "heap_user"
LIBRARY = BUILD / "lib" / "libkstrobe-heap.so"
EVENTS = ("inuse-bytes", "inuse-objects", "alloc-bytes", "alloc-objects")
HOUR = 3600
EARLIER = int(time.time()) // HOUR * HOUR - 5 * HOUR


def run_program(folder, program=PROGRAM, **environment):
    return subprocess.check_output([program, "4"], cwd=folder, env=environment, text=True)


@pytest.fixture(scope="module")
def dumped(tmp_path_factory):
    """A folder with the program and its dumps, and what it says of itself."""
    make(PROGRAM)
    folder = tmp_path_factory.mktemp("jemalloc")
    said = run_program(folder, shutil.copy(PROGRAM, folder), LD_PRELOAD="libjemalloc.so.2",
                       MALLOC_CONF="prof:true,prof_final:true,prof_accum:true,lg_prof_sample:11,lg_prof_interval:26")
    return folder, {name: dict(zip(EVENTS, map(int, numbers))) for name, *numbers in map(str.split, said.splitlines())}


def by_function(kstrobe, *arguments):
    rows = json.loads(kstrobe("report", "--format", "json", *arguments).stdout)["rows"]
    return {row["function"]: row["self"] for row in rows if row["self"]}


@pytest.mark.parametrize("allocator", ["", ":libjemalloc.so.2"])
@pytest.mark.parametrize("period", ["1", "100000"])
def test_library_changes_nothing_that_a_program_sees(tmp_path, allocator, period):
    make(PROGRAM, LIBRARY)
    said = run_program(tmp_path, LD_PRELOAD=f"{LIBRARY}{allocator}", KSTROBE_HEAP_PERIOD=period)

    assert said == run_program(tmp_path)


def test_library_passes_calls_to_the_next_allocator(tmp_path):
    make(PROGRAM, LIBRARY)
    run_program(tmp_path, LD_PRELOAD=f"{LIBRARY}:libjemalloc.so.2", MALLOC_CONF="prof:true,prof_final:true")

    assert str(PROGRAM) in next(tmp_path.glob("*.heap")).read_text()
    assert next(tmp_path.glob("*.heap")).read_text().count("@") > 2


@pytest.mark.parametrize("event", EVENTS)
def test_dumps_of_one_process_give_its_last_heap_with_names(kstrobe, dumped, event):
    folder, truth = dumped
    dumps = sorted(folder.glob("*.heap"), reverse=True)
    found = by_function(kstrobe, "--event", event, *dumps)

    assert len(dumps) > 2
    assert {name: found.get(name, 0) for name in truth} == pytest.approx({name: truth[name][event] for name in truth},
                                                                         rel=0.05)


def test_dumps_do_not_add_up_beside_a_recording(kstrobe, tmp_path):
    for number in 1, 2:
        (tmp_path / f"app.7.{number}.m{number}.heap").write_text(
            f"heap_v2/1\n@ 0x10\n  t*: 1: 100 [{number}: {number}00]\nMAPPED_LIBRARIES:\n")
    recording = Builder().series("alloc-bytes", "bytes", profiler="heap").add(["f"], 5).save(tmp_path / "out")

    assert by_function(kstrobe, "-e", "alloc-bytes", *sorted(tmp_path.glob("*.heap")), recording) == {
        "[unknown]": 200, "f": 5}


def test_diff_of_two_dumps_shows_the_leak(kstrobe, dumped):
    first, last = (next(dumped[0].glob(f"*.{kind}.heap")) for kind in ("i0", "f"))
    result = kstrobe("diff", first, last, "--fail-above", "50%", check=False)

    assert result.returncode == 3 and "leak" in result.stderr and ": keep:" not in result.stderr


def test_dump_as_an_editor_saves_it_gives_the_same(kstrobe, dumped, tmp_path):
    dump = next(dumped[0].glob("*.f.heap"))
    (tmp_path / "saved").write_bytes(b"\xef\xbb\xbf\r\n" + dump.read_bytes().replace(b"\n", b"\r\n\r\n"))

    assert by_function(kstrobe, "-e", EVENTS[0], tmp_path / "saved") == by_function(kstrobe, "-e", EVENTS[0], dump)


@pytest.mark.parametrize("text, words", [
    ("heap_v2/512\n  t*: 1: 8 [0: 0]\n@ 0x10 0x", "is cut short"),
    ("heap_v2/0\nMAPPED_LIBRARIES:\n", "line 1"),
    ("heap_v2/512\n@ 0x10\n  t*: -1: 8 [0: 0]\nMAPPED_LIBRARIES:\n", "line 3"),
    ("heap_v2/512\n@ 0x10 main\nMAPPED_LIBRARIES:\n", "line 2"),
])
def test_damaged_dump_is_refused(kstrobe, tmp_path, text, words):
    (tmp_path / "dump").write_text(text)
    result = kstrobe("report", tmp_path / "dump", check=False)

    assert result.returncode and words in result.stderr


def test_program_that_was_built_again_lends_no_names(kstrobe, tmp_path):
    make(PROGRAM)
    program = shutil.copy(PROGRAM, tmp_path)
    run_program(tmp_path, program, LD_PRELOAD="libjemalloc.so.2", MALLOC_CONF="prof:true,prof_final:true")
    dump = next(tmp_path.glob("*.heap"))
    assert "keep" in kstrobe("report", dump).stdout

    while os.stat(program).st_ctime_ns <= dump.stat().st_mtime_ns:
        shutil.copy(PROGRAM, program)
    result = kstrobe("report", dump)

    assert "keep" not in result.stdout and f"{program} is not here as it was" in result.stderr


def snapshots():
    """Over three hours, host a leaks 100 bytes in each batch. Host b frees all in the end."""
    for step in range(1, 7):
        for host in "ab":
            batch = Builder(10**10, host=host, run="heap", started_by="schedule")
            batch.message.start_unix_ns = (EARLIER + step * 1800 - 900) * 10**9
            labels = {"service": host, "thread": host, "heap.snapshot": step}
            batch.series("inuse-bytes", "bytes", profiler="heap")
            if host == "a":
                batch.add(["leak"], 100 * step, **labels).add([f"passing{step}"], 7, **labels)
            else:
                batch.add(["cache"] * (step < 6), 50 * (step < 6), **labels)
            yield batch.series("alloc-bytes", "bytes", profiler="heap").add(["any"], 1000, service=host, thread=host)


SUMS = [
    ({"event": "inuse-bytes"}, [607]),
    ({"event": "inuse-bytes", "where": "service == b"}, [0]),
    ({"event": "inuse-bytes", "where": f"time < @{EARLIER + HOUR}"}, [257]),
    ({"event": "inuse-bytes", "by": "time(1h)"}, [257, 457, 607]),
    ({"event": "alloc-bytes"}, [12000]),
]


def weights_in(summary, parameters):
    return [row["self"] for row in summary["rows"]] if "by" in parameters else [summary["weight"]]


@pytest.mark.parametrize("order", [1, -1])
def test_sum_of_batches_has_each_hosts_latest_snapshot(kstrobe, tmp_path, order):
    (tmp_path / "all").write_bytes(b"".join([batch.framed() for batch in snapshots()][::order]))

    for parameters, weights in SUMS:
        flags = [f"--{key}={value}" for key, value in parameters.items()]
        summary = json.loads(kstrobe("report", tmp_path / "all", "-f", "json", *flags).stdout)
        assert weights_in(summary, parameters) == weights, parameters


def test_snapshots_of_other_times_do_not_count_as_left_out(kstrobe, tmp_path):
    (tmp_path / "all").write_bytes(b"".join(batch.framed() for batch in snapshots()))
    result = kstrobe("report", tmp_path / "all", "-e", "inuse-bytes", "--where", "time < 1h")

    assert "Matched:  100.00% of" in result.stdout


def test_collector_has_the_same_before_and_after_its_rollups(collector):
    assert collector.ask("/v1/batches", b"".join(batch.framed() for batch in snapshots())).status == 204

    for _ in range(2):
        for parameters, weights in SUMS:
            assert weights_in(collector.ask("/v1/query", since="1d", **parameters).json(), parameters) == weights
        assert collector.ask("/v1/upkeep", b"").status == 204
