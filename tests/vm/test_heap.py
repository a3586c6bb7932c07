# SPDX-License-Identifier: GPL-2.0
"""The heap profiler, on a program that knows its own heap."""

import re

import pytest
from pytest import approx

from compiling import compile_for
from recording import AWAIT_SAMPLING, RECORD, Recording

EVENTS = ("inuse-bytes", "inuse-objects", "alloc-bytes", "alloc-objects")
HEAP = f"{RECORD} --profiler heap"
MIB = 2**20
JEMALLOC = "LD_PRELOAD=libjemalloc.so.2"
PROFILING = "MALLOC_CONF=prof:true,prof_accum:true,lg_prof_sample:11"
# `await_rounds N` waits until the program has written that many to the file `said`.
PRELUDE = f"""{AWAIT_SAMPLING}
    library=$(dirname $(type -P kstrobe))/../lib/libkstrobe-heap.so
    await_rounds() {{ until (($(grep -c round said) >= $1)); do sleep 0.1; done; }}; : >said
    await_in_use() {{ until kstrobe report -e inuse-bytes -f folded 2>&1 | grep -q ";$1 "; do sleep 0.3; done; }}
"""
LEAKY_PYTHON = """
import os, time
def leak(kept):
    kept += [bytes(20000) for _ in range(2000)]
def churn():
    for _ in range(2000):
        bytes(20000)
for _ in range(30):
    churn()
    time.sleep(0.05)
kept = []
leak(kept)
os._exit(0)
"""


def truth_in(text):
    lines = (line.split() for line in text.splitlines() if line != "round")
    return {name: dict(zip(EVENTS, map(int, numbers))) for name, *numbers in lines}


def weights(path, event, *flags):
    recording = Recording(path, event=event)
    recording.arguments += flags
    return recording.weights("function")


def assert_true_to(truth, path):
    for event in EVENTS:
        found = weights(path, event)
        assert {name: found.get(name, 0) for name in truth} == approx({name: truth[name][event] for name in truth},
                                                                      rel=0.05), event


@pytest.mark.guests("6.1", "6.12", "arm64-6.12")
def test_each_functions_heap_is_within_five_percent_over_many_windows(guest):
    said = guest.run(f"{HEAP} --window 200ms -- heap_user 4 200").stdout

    assert_true_to(truth_in(said), guest.folder / "kstrobe.out")
    stacks = Recording(guest.folder / "kstrobe.out", event="inuse-bytes").ending_in("leak")
    assert all(stack.frames[-2] == "main" and not stack.frames[0].startswith("[") for stack in stacks)


@pytest.mark.guests("arm64-icount")
def test_threads_leaks_are_counted_and_a_storm_of_large_blocks_is_thinned(guest):
    """Only a guest that counts instructions is sure to reach the rate, however loaded its host is."""
    # The spinner keeps its clock from skipping to a deadline while it waits for the host.
    result = guest.run(f"""nice -n 19 sh -c 'while :; do :; done' &
        {HEAP} --ring-size 16M -- heap_extremes; kill $!""")
    path = guest.folder / "kstrobe.out"

    objects = weights(path, "inuse-objects")
    assert objects["leak"] == approx(200_000, rel=0.02) and "refuse" not in objects and "storm" not in objects
    assert weights(path, "alloc-objects")["storm"] == approx(1_000_000, rel=0.3)
    assert Recording(path, event="alloc-bytes").summary()["samples"] < 20_000
    assert "fewer that weigh more" in result.stderr


def test_diff_of_two_moments_shows_the_leak(guest, kstrobe):
    guest.run(f"""{PRELUDE}
        {HEAP} -c 256k --window 200ms -- sh -c 'echo $$ >pid; exec heap_user 4 -1' >said &
        await_rounds 1; await_in_use leak
        sleep 1; date +%s.%3N >moment; kill -CONT $(<pid); wait $!""")
    before = f"time < @{(guest.folder / 'moment').read_text().strip()}"

    result = kstrobe("diff", guest.folder / "kstrobe.out", "--before", before, "--fail-above", "50%", check=False)
    assert result.returncode == 3 and re.findall(r"threshold of 50%: (\w+): self", result.stderr)[0] == "leak"
    assert ": keep:" not in result.stderr


def test_command_that_ends_at_once_has_all_of_its_heap(guest):
    said = guest.run(f"cp $(type -P heap_user) /tmp/fresh; {HEAP} --window 100ms -- /tmp/fresh 4").stdout

    assert_true_to(truth_in(said), guest.folder / "kstrobe.out")


def test_python_functions_own_their_allocations(guest):
    (guest.folder / "leaky.py").write_text(LEAKY_PYTHON)
    guest.run(f"PYTHONMALLOC=malloc {HEAP} -c 2M -- /usr/bin/python3 leaky.py")
    in_use = Recording(guest.folder / "kstrobe.out", event="inuse-bytes")

    # Each end of the leak is off by less than a period.
    assert in_use.weight_under("leak") == approx(2000 * 20033, abs=4 * MIB)
    assert in_use.weight_under("churn") == 0
    assert Recording(guest.folder / "kstrobe.out", event="alloc-bytes").weight_under("churn") > 400e6


def test_jemallocs_own_profile_is_taken_with_no_preload(guest):
    said = guest.run(f"{JEMALLOC} {PROFILING} {HEAP} -- heap_user 4").stdout

    assert_true_to(truth_in(said), guest.folder / "kstrobe.out")
    assert not any("libkstrobe-heap" in dump.read_text() for dump in guest.folder.glob("*.heap"))


def test_running_process_with_jemalloc_gives_its_newest_dump(guest):
    guest.run(f"""{PRELUDE}
        mkdir dumps
        {JEMALLOC} {PROFILING},lg_prof_interval:24,prof_final:true,prof_prefix:dumps/own heap_user 3 -1 >said &
        target=$!; await_rounds 1
        {HEAP} --window 300ms -p $target & await_in_use leak; kill -CONT $target; wait $!""")
    truth = truth_in((guest.folder / "said").read_text())

    # At this period jemalloc's own sampling errs by less than 1%.
    in_use = weights(guest.folder / "kstrobe.out", "inuse-bytes")
    assert [in_use["keep"], in_use["leak"]] == approx([truth["keep"]["inuse-bytes"], 24 * MIB], rel=0.05)
    allocated = weights(guest.folder / "kstrobe.out", "alloc-bytes")
    assert "keep" not in allocated and allocated["churn"] == approx(32 * MIB, rel=0.05)


def test_processes_of_a_cgroup_are_found_by_either_way(guest):
    guest.run(f"""{PRELUDE}
        mkdir /sys/fs/cgroup/heaps; cp $(type -P heap_user) /tmp/other
        inside() {{ echo $BASHPID >/sys/fs/cgroup/heaps/cgroup.procs; exec env "$@"; }}
        {HEAP} --window 300ms --cgroup heaps 2>log & recorder=$!; await_sampling log
        inside LD_PRELOAD=$library heap_user 1 60000 >>said & workers=$!
        inside {JEMALLOC} {PROFILING},lg_prof_interval:24 /tmp/other 1 60000 >>said & workers+=" $!"
        LD_PRELOAD=$library heap_user 1 60000 >>said & workers+=" $!"
        await_rounds 3; kill -INT $recorder; wait $recorder; kill $workers; wait; rmdir /sys/fs/cgroup/heaps""")
    recording = Recording(guest.folder / "kstrobe.out", event="inuse-bytes")
    recording.arguments += ["--where", "function == keep and cgroup == /heaps"]

    assert recording.weights("thread") == approx({"heap_user": 48 * MIB, "other": 48 * MIB}, rel=0.05)
    assert weights(guest.folder / "kstrobe.out", "inuse-bytes")["keep"] == approx(96 * MIB, rel=0.05)


def test_too_many_processes_with_jemalloc_and_too_large_a_dump_are_left_out(guest):
    compile_for(guest, "crowd", "crowd.c")
    said = guest.run(f"""MALLOC_CONF=prof:true,prof_prefix:/tmp/crowd ./crowd & parent=$!
        while [ -e /proc/$parent/fd/1 ]; do sleep 0.2; done
        truncate -s 257M /tmp/crowd.$parent.0.i0.heap
        {HEAP} -d 100ms -p $parent; rm /tmp/crowd.*""").stderr

    assert "profiling on than the limit of 1024" in said
    assert "past the limit of 256 MiB together, so the newest of crowd is left out" in said


def test_program_without_the_library_is_explained(guest):
    assert "no allocation was sampled" in guest.run(f"sleep 600 & {HEAP} -d 200ms -p $!; kill $!").stderr


@pytest.mark.guests("6.12-alone")
def test_daemon_profiles_by_its_config_and_on_request_and_may_be_killed(guest):
    (guest.folder / "kstrobed.yaml").write_text("""
        capture: {source: module}
        spool: {folder: spool}
        budget: {cpu: 100%}
        profiles: {cpu: {enabled: no}, offcpu: {enabled: no}, faults: {enabled: no}, heap: {window: 300ms}}""")
    guest.run(f"""{PRELUDE}
        kstrobed --config kstrobed.yaml 2>log & daemon=$!; await_sampling log
        LD_PRELOAD=$library heap_user 1000 300 >said & target=$!
        await_rounds 2
        until kstrobe report asked.out -e inuse-bytes -f folded 2>&1 | grep -q ';leak '; do
            kstrobe run --profiler heap -p $target -d 2s -o asked.out
        done
        until kstrobe query -e inuse-bytes -f folded | grep -q ';keep '; do sleep 0.2; done
        kill -9 $daemon; await_rounds $(($(grep -c round said) + 2))

        {HEAP} -p $target -o killed.out 2>log2 & await_sampling log2
        await_rounds $(($(grep -c round said) + 1)); kill -9 $!; await_rounds $(($(grep -c round said) + 2))
        grep libkstrobe-heap /proc/$target/maps | grep r-x >mapping; read -r range _ offset _ <mapping
        start=$((0x${{range%-*}})) bytes=$((0x${{range#*-}} - start))
        cmp <(dd if=/proc/$target/mem iflag=skip_bytes,count_bytes skip=$start count=$bytes status=none) \\
            <(dd if=$library iflag=skip_bytes,count_bytes skip=$((0x$offset)) count=$bytes status=none)
        kill $target""")

    scheduled = weights(guest.folder / "spool", "inuse-bytes", "--where", "run == heap")
    assert scheduled["keep"] == approx(48 * MIB, rel=0.05)
    asked = weights(guest.folder / "asked.out", "inuse-bytes")
    assert asked["leak"] > 0 and "keep" not in asked
