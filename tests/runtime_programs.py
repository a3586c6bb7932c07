# SPDX-License-Identifier: GPL-2.0
"""The programs in tests/runtimes/, and what their profiles must show, on the host or in a guest."""

import subprocess
from collections import Counter
from pathlib import Path

from checkout import TOP
from recording import Recording

SOURCES = TOP / "tests" / "runtimes"
NODE = f"node --perf-basic-prof --interpreted-frames-native-stack {SOURCES}/work.js"
# Without inlining, each method has a frame. One compiler and one collector thread start soonest.
JAVA = "java -XX:TieredStopAtLevel=1 -XX:-Inline -XX:+UseSerialGC -Xbatch -Xmx32m"
ERLANG = "erl +S 1 +SDcpu 1 +SDio 1 +sbwt none -boot no_dot_erlang -noshell"
# Parts of the names of all else that run() in tests/vm/programs/jit.c calls.
NATIVE_CALLEES = "clock_gettime", "seconds", "prctl", "@plt", "_[k]", "_dl_", ".so."


def compile_java(folder: Path) -> None:
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, SOURCES / "Work.java"], check=True)


def compile_erlang(folder: Path) -> None:
    subprocess.run(["erlc", "-o", folder, SOURCES / "work.erl"], check=True)


def samples_through(recording: Recording, *names: str | tuple[str, ...]) -> int:
    """Of the stacks that have frames which begin with these names, or one of a tuple, in this order from the root."""
    total = 0
    for stack in recording.stacks("--value", "samples"):
        frames = iter(stack.frames)
        if all(any(frame.startswith(name) for frame in frames) for name in names):
            total += stack.weight
    return total


def compiled_leaves(recording: Recording) -> dict[str, Counter[str]]:
    """For tests/vm/programs/jit.c: by thread, the samples of each function that its run() called."""
    leaves: dict[str, Counter[str]] = {}
    for stack in recording.stacks("--value", "samples"):
        called = stack.frames[stack.frames.index("run") + 1:] if "run" in stack.frames else ()
        if called and stack.thread != "jit" and not any(word in called[0] for word in NATIVE_CALLEES):
            name = "[anon]" if called[0].startswith("[anon]+0x10000") else called[0]
            leaves.setdefault(stack.thread, Counter())[name] += stack.weight
    return leaves


def names_by_thread(recording: Recording) -> dict[str, str]:
    """The one name of each thread. A few samples may have none, as the map changed; none may have another."""
    names = {}
    for thread, leaves in compiled_leaves(recording).items():
        (name, count), = leaves.most_common(1)
        assert leaves.keys() <= {name, "[anon]"} and count > 0.7 * leaves.total(), (thread, leaves)
        names[thread] = name
    return names
