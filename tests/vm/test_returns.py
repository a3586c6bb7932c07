# SPDX-License-Identifier: GPL-2.0
"""Return probes on functions that exceptions pass through."""

import re
import subprocess
from collections import Counter

import pytest

from checkout import TOP, script
from compiling import SOURCES, compile_for
from recording import RECORD, Recording

EVERYWHERE = ("6.1", "6.12", "arm64")
ROUNDS = 60


def compile_thrown(guest):
    """Debian's cross compiler for C++ is not among our packages, and clang serves as well."""
    output = str(guest.folder / "thrown")
    if guest.arch != "arm64":
        subprocess.run(["g++", "-O2", "-pthread", SOURCES / "thrown.cpp", "-o", output], check=True)
        return
    subprocess.run(["clang++", "--target=aarch64-linux-gnu", f"--sysroot={script('arm64-root.sh')}", "-nostdinc++",
                    "-O2", "-fPIE", "-c", SOURCES / "thrown.cpp", "-o", f"{output}.o"], check=True)
    compile_for(guest, "thrown", f"{output}.o -l:libstdc++.so.6 -lgcc_s")


def read_map(output, name):
    return {key: int(value) for key, value in re.findall(rf"^@{name}\[(\w+)\]: (-?\d+)$", output, re.MULTILINE)}


def expected_returns():
    """Each function's results in thrown.cpp's `ways`, for one thread, those of inner calls included."""
    results = {name: [] for name in ("parse", "guarded", "relay", "nest", "measure", "sorted")}

    def gives(name, result):
        results[name].append(result)
        return result

    def parse(number):
        if number % 3 == 0:
            raise ValueError
        return gives("parse", 2 * number)

    def guarded(number):
        return gives("guarded", parse(number) + 1 if number % 3 else 7)

    def relay(number):
        return gives("relay", parse(number + 1))

    def nest(number):
        return gives("nest", nest(number - 1) + 1 if number % 5 else parse(number))

    ways = (guarded, relay, nest, lambda number: number % 8 == 3 and relay(number),
            lambda number: gives("measure", 17 - number % 8),
            lambda number: parse(number) and parse(number) and gives("sorted", number),
            lambda number: number % 2 or guarded(number))
    for number in range(ROUNDS):
        for way in ways:
            try:
                way(number)
            except ValueError:
                pass
    return results


@pytest.mark.guests(*EVERYWHERE)
def test_every_return_has_its_value_while_exceptions_pass(guest):
    compile_thrown(guest)
    expected = expected_returns()
    points = ", ".join(f"uretprobe:./thrown:{name}" for name in (*expected, "pick", "dispatch"))

    alone = guest.run(f"./thrown ways {ROUNDS}").stdout
    result = guest.run(f"""kstrobe script -c './thrown ways {ROUNDS}' -e '
        {points} {{ @returns[func] = count(); @sums[func] = sum(retval); }}
        uretprobe:libc:qsort /pid == cpid/ {{ @returns[func] = count(); }}
        uprobe:./thrown:nothing {{ @inside[tid] = 1; }}
        uretprobe:./thrown:nothing /@inside[tid]/ {{ @returns[func] = count(); delete(@inside[tid]); }}'""")

    assert alone in result.stdout and "@inside" not in result.stdout
    picks, picked = map(int, re.search(r"pick (\d+) (\d+)", alone).groups())
    assert read_map(result.stdout, "returns") == {name: 2 * len(values) for name, values in expected.items()} | {
        "pick": picks, "dispatch": ROUNDS, "qsort": 2 * len(expected["sorted"]), "nothing": 2 * ROUNDS}
    assert read_map(result.stdout, "sums") == {name: 2 * sum(values) for name, values in expected.items()} | {
        "pick": picked, "dispatch": 5 * ROUNDS}
    assert "dispatch may end in a jump through a pointer" in result.stderr
    assert f"{ROUNDS} hits were missed" in result.stderr


@pytest.mark.guests(*EVERYWHERE)
def test_known_delays_land_on_their_paths_while_exceptions_pass(guest):
    compile_thrown(guest)

    result = guest.run(f"{RECORD} --profiler calls,latency --function wait_for --function nap --function descend "
                       "--budget 50 -- ./thrown delays 10")

    latencies = {}
    for stack in Recording(guest.folder / "kstrobe.out", event="latency").stacks("--by", "call.latency", "--value",
                                                                                 "samples"):
        path = " ".join(stack.frames[stack.frames.index("delay") + 1:])
        latencies.setdefault(path, []).extend([int(stack.thread.split()[-1]) / 1e6] * stack.weight)
    assert {path: len(times) for path, times in latencies.items()} == {
        "briefly wait_for": 20, "briefly wait_for nap": 40, "at_length wait_for": 20, "at_length wait_for nap": 20,
        "descend": 20, "descend descend": 20}
    for path, least_ms in (("briefly wait_for", 1), ("briefly wait_for nap", 1), ("at_length wait_for", 10),
                           ("at_length wait_for nap", 10), ("descend", 4), ("descend descend", 3)):
        assert min(latencies[path]) >= least_ms, path
    # The load of the machine lengthens sleeps, so the program's own clock is the upper bound.
    for path in "briefly wait_for", "at_length wait_for", "descend":
        seen = sorted(int(time_ns) / 1e6 for time_ns in re.findall(rf"{path} took (\d+)", result.stdout))
        assert all(ours <= 1.01 * own for ours, own in zip(sorted(latencies[path]), seen, strict=True)), path
    calls = Counter()
    for stack in Recording(guest.folder / "kstrobe.out", event="calls").stacks():
        calls[" ".join(stack.frames[stack.frames.index("delay") + 1:][-2:])] += stack.weight
    assert calls == {"briefly wait_for": 40, "at_length wait_for": 20, "wait_for nap": 60, "descend": 20,
                     "descend descend": 60}
    assert "destroyed 60" in result.stdout and "inexact" not in result.stderr


@pytest.mark.guests(*EVERYWHERE)
def test_c_that_jumps_through_a_pointer_has_its_result(guest):
    (guest.folder / "relay.c").write_text("""
        long twice(long n) { return 2 * n; } long (*volatile pointer)(long) = twice;
        long relay(long n) { return pointer(n); } int main(void) { return relay(21) != 42; }""")
    compile_for(guest, "relay", f"-foptimize-sibling-calls {guest.folder}/relay.c")

    with_result = guest.run("kstrobe script -c ./relay -e 'uretprobe:./relay:relay { @[func] = sum(retval); }'")
    without = guest.run("kstrobe script -c ./relay -e 'uretprobe:./relay:relay { @[func] = count(); }'")

    assert read_map(with_result.stdout, "") == {"relay": 42} and "trampoline for their retval" in with_result.stderr
    assert read_map(without.stdout, "") == {"relay": 1} and "trampoline" not in without.stderr


def test_program_of_32_bits_has_its_exits(guest):
    compile_for(guest, "narrow", "-m32 -idirafter /usr/include/x86_64-linux-gnu ../programs/traced.c")

    result = guest.run("""kstrobe script -c './narrow detours 20' -e '
        uretprobe:./narrow:detour { @[func] = sum(retval); }'""")

    assert read_map(result.stdout, "") == {"detour": sum(2 * number + 1 for number in range(20))}


def test_panic_passes_through_a_timed_function(guest):
    subprocess.run(["rustc", "-O", SOURCES / "panics.rs", "-o", guest.folder / "panics"], check=True)

    result = guest.run(f"{RECORD} --profiler latency --function panics::check --budget 50 -- ./panics")

    assert result.stdout == "20\n"
    assert [row["samples"] for row in Recording(guest.folder / "kstrobe.out").summary("call")["rows"]] == [20]


def test_function_in_doubt_is_refused_alone_and_left_out_among_others(guest):
    compile_for(guest, "garbled", f"{TOP}/tests/user/sources/garbled.c")
    latency = f"{RECORD} --profiler latency"

    alone = guest.run(f"{latency} --function odd_data -- ./garbled", check=False)
    among = guest.run(f"{latency} --function 'odd_*' -- ./garbled")

    assert alone.status and "lands within an instruction" in alone.stderr
    assert "4 of 7 probes were left out, since their exits are in doubt" in among.stderr
    assert list(Recording(guest.folder / "kstrobe.out").weights("call")) == ["odd_leaf"]


def test_calls_of_kstrobes_own_are_no_hits(guest):
    own, output = guest.run("""echo $BASHPID; exec kstrobe script -c 'ls /' -e '
        uprobe:libc:malloc, uretprobe:libc:malloc { @[pid] = count(); } END { printf("child %d\\n", cpid); }'
        """).stdout.split("\n", 1)

    pids = read_map(output, "")
    assert re.search(r"child (\d+)", output)[1] in pids and own not in pids
