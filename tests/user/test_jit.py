# SPDX-License-Identifier: GPL-2.0
"""Names from perf maps and jitdumps, with a stand-in for a runtime, and with real Node and Erlang."""

import os
import shlex
import struct
import sys
from pathlib import Path

import pytest

from checkout import BUILD, make
from recording import Recording
from runtime_programs import ERLANG, NODE, SOURCES, compile_erlang, names_by_thread, samples_through

JIT = BUILD / "programs" / "jit"
# Long enough for the reader to look at the map, also on a busy machine.
PAUSE = "sh 'sleep 1'"


@pytest.fixture
def record(kstrobe, tmp_path):
    """record(command, *flags) returns the recording and what was printed."""
    def run(command, *flags):
        result = kstrobe("record", "--source", "perf", "-e", "timer:u", "-F", 499, *flags, "--", *shlex.split(command),
                         cwd=tmp_path)
        recording = Recording(tmp_path / "kstrobe.out")
        for pid in recording.weights("pid"):
            for name in f"perf-{pid}.map", f"jit-{pid}.dump":
                Path("/tmp", name).unlink(missing_ok=True)
        return recording, result.stderr

    make(JIT)
    return run


def append(*lines):
    return "sh " + shlex.quote(f"printf '%s\\n' {shlex.join(lines)} >>$MAP")


@pytest.mark.parametrize("memory", ["anonymous", "memfd"])
def test_map_grows_and_reuses_an_address(record, memory):
    recording, _ = record(f"""{JIT} {memory} {append('10000000 100 first', '10000200 100 neighbour')}
        run one 0 0.2 run gap 100 0.1 {PAUSE} {append('10000000 80 second')} run two 0 0.3""")

    assert names_by_thread(recording) == {"one": "first", "gap": "[anon]", "two": "second"}
    assert samples_through(recording, "_start", "main", "run", "second") > 50


@pytest.mark.parametrize("how", ["echo 10000000 100 after >$MAP", "echo 10000000 100 a longer name >$MAP",
                                 "echo 10000000 100 after >$MAP.new; mv $MAP.new $MAP"])
def test_map_that_is_written_over_or_replaced(record, how):
    recording, _ = record(f"""{JIT} anonymous {append('10000000 200 early')} run one 0 0.1 {PAUSE}
        sh '{how}' run two 0 0.3 run gone 100 0.1""")

    name = how.split(maxsplit=3)[3].split(" >")[0]
    assert names_by_thread(recording) == {"one": "early", "two": name, "gone": "[anon]"}


def test_map_as_other_tools_write_it(record, tmp_path):
    (tmp_path / "map").write_bytes(b"\xef\xbb\xbf0x0000000010000000 0X100 marked \r\n\r\n  10000100\tFF\ttwo  words\r\n"
                                   b"10000200 100 \x1b[2J;\xff\n10000300 0 empty\n")
    recording, printed = record(f"{JIT} anonymous sh 'cp map $MAP' run a 0 0.05 run b 100 0.05 run c 200 0.05 "
                                "run d 300 0.05")

    names = names_by_thread(recording)
    assert names.pop("c").startswith("\\x1b[2J")
    assert names == {"a": "marked", "b": "two  words", "d": "[anon]"}
    assert "perf-PID.map" not in printed


def test_half_written_line_waits_for_its_end(record):
    recording, printed = record(f"""{JIT} anonymous sh 'printf "10000000 100 ha" >$MAP' run one 0 0.1 {PAUSE}
        sh 'printf "lf\\n10000100 100 cu" >>$MAP' run two 100 0.1 {PAUSE}""")

    assert names_by_thread(recording) == {"one": "half", "two": "[anon]"}
    assert "ends within a line" in printed


@pytest.mark.parametrize("set_up, message", [
    ("cp map $MAP; touch -d yesterday $MAP", "is older than the process"),
    ("ln -s $PWD/map $MAP", "is a link or the wrong kind of file"),
    ("mkfifo $MAP", "is a link or the wrong kind of file"),
    ("echo 10000000 -1 wraps >$MAP", "has lines that are not START SIZE NAME"),
    ("cp map $MAP; truncate -s 1T $MAP", "perf-PID.map that"),
    ("true", "wrote neither /tmp/perf-PID.map nor a jitdump"),
])
def test_map_that_is_not_used_says_why(record, tmp_path, set_up, message):
    (tmp_path / "map").write_text("10000000 100 wrong\n")
    recording, printed = record(f"{JIT} anonymous sh '{set_up}' run one 0 0.1")

    assert names_by_thread(recording) == {"one": "[anon]"}
    assert message in printed
    assert any(message in notice for notice in recording.summary()["notices"])


def test_fork_keeps_its_parents_names_and_exec_loses_them(record):
    recording, _ = record(f"""{JIT} anonymous {append('10000000 100 old')} run parent 0 0.1 {PAUSE} exec run image 0 0.1
        {PAUSE} sh 'echo 10000100 100 inherited >$MAP' run before 100 0.1 fork run child 100 0.1""")

    assert names_by_thread(recording) == {"parent": "old", "image": "[anon]", "before": "inherited",
                                          "child": "inherited"}


def test_process_that_ends_before_it_is_seen(record):
    script = f"for i in 1 2 3 4 5; do {JIT} anonymous {append('10000000 100 brief')} run one 0 0.02; done"
    recording, _ = record(f"sh -c {shlex.quote(script)}")

    assert recording.weights("function").get("brief", 0) > 0.05e9
    assert not any(name.startswith("[anon]") for name in recording.weights("function"))


def dump_step(folder, kind, body):
    """A step that appends a record, stamped with the time at which it runs."""
    head = struct.pack("<II", kind, 16 + len(body))
    script = f"import os, time; open(os.environ['DUMP'], 'ab').write({head!r} + " \
             f"time.monotonic_ns().to_bytes(8, 'little') + {body!r})"
    path = folder / f"step{len(os.listdir(folder))}.py"
    path.write_text(script)
    return f"sh '{sys.executable} -S {path}'"


def test_jitdump_with_loads_lines_and_moves(record, tmp_path):
    def load(address, name):
        return dump_step(tmp_path, 0, struct.pack("<IIQQQQ", 0, 0, address, address, 16, 0) + name + b"\0" + bytes(16))

    (tmp_path / "header").write_bytes(struct.pack("<6I2Q", 0x4A695444, 1, 40, 0, 0, 0, 0, 0))
    lines = dump_step(tmp_path, 2, struct.pack("<QQQII", 0x10000000, 1, 0x10000000, 7, 0) + b"source.x\0")
    move = dump_step(tmp_path, 1, struct.pack("<II5Q", 0, 0, 0x10000100, 0x10000000, 0x10000100, 16, 0))
    recording, _ = record(f"""{JIT} anonymous sh 'cp header $DUMP' announce run before 0 0.05
        {lines} {load(0x10000000, b'first')} run one 0 0.05 {move} run moved 100 0.05 run left 0 0.05
        {load(0x10000000, b'second')} run two 0 0.05""")

    assert names_by_thread(recording) == {"before": "[anon]", "one": "first", "moved": "first", "left": "[anon]",
                                          "two": "second"}
    assert {stack.frames[-1] for stack in recording.stacks("--lines") if stack.frames[-1].startswith("first")} == \
        {"first (source.x:7)"}


def test_node_with_a_jitdump_has_lines(record):
    recording, printed = record(f"node --perf-prof --no-turbo-inlining {SOURCES}/work.js 1")

    lines = {stack.frames[-1]: stack.weight for stack in sorted(recording.stacks("--lines"), key=lambda s: s.weight)
             if stack.frames[-1].startswith("hot ")}
    assert max(lines, key=lines.get) == f"hot ({SOURCES}/work.js:8)"
    assert "runs without --interpreted-frames-native-stack" in printed


def test_node_with_a_map_keeps_its_names_in_a_raw_recording(record):
    recording, printed = record(f"{NODE} 0.5", "--raw")

    assert samples_through(recording, "outer", "squeeze", "zlibBufferSync") > 5
    assert "node " not in printed


@pytest.mark.parametrize("command, flag", [(f"node {SOURCES}/work.js 0.3", "--perf-basic-prof"),
                                           (f"{ERLANG} -run work main 1", "+JPperf true")], ids=["node", "erlang"])
def test_runtime_without_its_flag_is_told_which(record, tmp_path, kstrobe, command, flag):
    compile_erlang(tmp_path)
    _, printed = record(command, "--raw")

    assert flag in printed
    assert flag in kstrobe("report", cwd=tmp_path).stderr
