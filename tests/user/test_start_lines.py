# SPDX-License-Identifier: GPL-2.0
"""The line where a function is declared travels from DWARF to pprof, and never makes two functions of one."""

import json
import time

import pytest

from batches import Builder, Frame, start_lines_in
from binaries import Profile, build, start_lines_of_layers


def builds():
    """Of one function: without the column, with a start line, and with another."""
    for start_lines in (), (10,), (12,):
        builder = Builder().series().add([Frame((("f", "a.c", 20),), "/usr/bin/app", 0x40)], 5, thread="t")
        builder.message.lines.start_line.extend(start_lines)
        builder.message.start_unix_ns = time.time_ns() - 5 * 10**9
        yield builder


@pytest.mark.parametrize("command", ["gcc", "gcc -O2 -flto", "gcc -gsplit-dwarf", "clang"])
def test_functions_have_them_whether_inlined_or_not(kstrobe, tmp_path, command):
    compiler, *flags = command.split()
    recording = Profile(kstrobe, tmp_path, build(tmp_path, *flags, compiler=compiler)).path

    assert start_lines_in(kstrobe("report", recording, "-f", "pprof", text=False).stdout) >= start_lines_of_layers()


def test_function_stays_one_in_reports_and_diffs(kstrobe, tmp_path):
    paths = [builder.save(tmp_path / str(number)) for number, builder in enumerate(builds())]
    kstrobe("report", *paths, "-f", "pprof", "-o", tmp_path / "sum")

    for sources in paths, [tmp_path / "sum"]:
        assert kstrobe("report", *sources, "-f", "folded", "--lines").stdout == "t;f (a.c:20) 15\n"
        rows = json.loads(kstrobe("report", *sources, "-f", "json", "--by", "function,file,line").stdout)["rows"]
        assert [row["self"] for row in rows] == [15]
        assert start_lines_in(kstrobe("report", *sources, "-f", "pprof", text=False).stdout) == {
            ("f", 10), ("f", 12)}
    for before in paths[:2]:
        rows = json.loads(kstrobe("diff", before, paths[2], "-f", "json").stdout)["rows"]
        assert [row["function"] for row in rows] == ["f"]


def test_function_stays_one_in_a_collector_which_keeps_each_start_line(collector):
    for builder in builds():
        assert collector.ask("/v1/batches", builder.framed()).status == 204

    assert collector.ask("/v1/query", format="folded").text == "t;f 15\n"
    assert start_lines_in(collector.ask("/v1/query", format="pprof").body) == {("f", 10), ("f", 12)}
