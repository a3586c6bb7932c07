# SPDX-License-Identifier: GPL-2.0
"""--where and --by, through the commands that take them."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from batches import KERNEL, MARKER, TYPICAL_FOLDED, Builder, Frame, named, typical

PUSH_BACK = "std::vector<int>::push_back(int const&)"
SECOND = 10**9


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Each sample's weight is a bit, so a sum says which were kept: a is 1, b is 2, and so on."""
    inlined = Frame((("serve", "/src/http/app.c", 20), ("ssl_read", "/src/ssl.h", 7)), "/usr/bin/app")
    builder = (
        Builder(host="alpha").series()
        .add(["main", inlined], 1, service="nginx", pid=12, state="runnable", **{"request.latency": 80_000_000})
        .add(["main", inlined, named("read", "/lib/libc.so.6"), named("ksys_read", "[kernel]", KERNEL)], 2,
             service="nginx", pid=12, state="blocked", **{"request.latency": 50_000_000})
        .add(["main", Frame((("serve", "/src/myapp.c", 7),), "/usr/bin/app"), PUSH_BACK], 4,
             service='my "db"', pid=13, bytes=4096, file="data.db")
        .add([named("[incomplete]", "", MARKER), Frame(binary="/usr/bin/xz", offset=0x1f)], 8, service="xz", pid=14)
        .add([], 16, pid=0, id=2**53 + 1))
    batch = builder.message
    batch.strings.append("_ZNSt6vectorIiE9push_backERKi")
    batch.functions.linkage_name[list(batch.functions.name).index(list(batch.strings).index(PUSH_BACK) + 1)] = \
        len(batch.strings)
    return builder.save(tmp_path_factory.mktemp("server") / "server.out")


def window(number):
    """Ten seconds, the first of which begins at 2023-11-14T22:13:20Z. It weighs a bit, and loses as much."""
    builder = Builder(10 * SECOND).series().add([f"f{number}"], 1 << number, thread="t")
    builder.message.start_unix_ns += number * 10 * SECOND
    builder.message.series[0].losses.add(cause="ring_full", samples=1 << number)
    return builder


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    path = tmp_path_factory.mktemp("minute") / "minute.out"
    path.write_bytes(b"".join(window(number).plain() for number in range(6)))
    return path


def as_json(kstrobe, *arguments, **options):
    return json.loads(kstrobe("report", "--format", "json", *arguments, **options).stdout)


def letters(report):
    return "".join(letter for bit, letter in enumerate("abcdef") if report["weight"] >> bit & 1)


@pytest.mark.parametrize("where, kept", [
    ('service == "nginx" and function =~ "^ssl_"', "ab"),
    ("request.latency > 50ms", "a"), ("request.latency >= 0.05 s", "ab"), ("not request.latency > 50ms", "bcde"),
    ("pid = 12", "ab"), ("pid == '12'", "ab"), ("pid =~ ^1[34]", "cd"), ("pid not in (12, 0xd)", "de"),
    ("bytes == 4KiB", "c"), (f"id == {2**53 + 1}", "e"), (f"id == {2**53}", ""), ("host == alpha", "abcde"),
    ("state != runnable", "bcde"), ("has(state) && state <> runnable", "b"), ("!has(service)", "e"),
    ("service == 'my \"db\"'", "c"), (r'service == "my \"db\""', "c"), ("service == NGINX", ""),
    ("service =~ '(?i)NGINX'", "ab"), ('"file" == data.db', "c"), ("state == calls", ""),
    ("pid == 0 OR pid == 12 And state == blocked", "be"), ("(pid == 0 || pid == 12) && state == blocked", "b"),
    ("\ufeff\tpid == 12\r\n  and\tstate == blocked \r\n\r\n", "b"),
    ("FUNCTION == serve", "abc"), ("function != serve", "de"), ("frame(function != serve)", "abcd"),
    ("leaf == ssl_read", "a"), ("leaf(serve)", ""), ("leaf.function != ssl_read", "bcde"),
    ("leaf.binary in (xz, '[kernel]')", "bd"), ("function == xz+0x1f", "d"), ("function == [incomplete]", "d"),
    ("function == std::vector::push_back", "c"), (f"function == '{PUSH_BACK}'", "c"),
    ("function == _ZNSt6vectorIiE9push_backERKi", "c"), ("function =~ push_back$", "c"), ("function =~ _ZN", ""),
    (r'function =~ "back\("', "c"), (r'function =~ "back\\("', "c"),
    ("function == ksys_read", "b"), ("function == ksys_read_[k]", "b"), ("function == 'ksys_read [k]'", "b"),
    ("function == read_[k]", ""), ("kind == kernel", "b"), ("leaf(not has(function))", "d"),
    ("file == app.c", "ab"), ("file == http/app.c", "ab"), ("file =~ app.c", "abc"), ("binary == libc.so.6", "b"),
    ("frame(file == app.c and line == 7)", ""), ("frame(file == app.c and line >= 20)", "ab"),
    ("serve calls ssl_read", "ab"), ("main calls ssl_read", ""), ("main reaches ssl_read", "ab"),
    ("ssl_read reaches main", ""), ("serve reaches serve", ""), ("not main calls serve", "de"),
    ("main reaches binary == libc.so.6 calls kind == kernel", "b"), ("serve calls leaf(ssl_read)", "a"),
    ("(serve or read) calls (kind == kernel or function =~ vector)", "bc"),
])
def test_a_condition_keeps_these_samples(kstrobe, server, where, kept):
    assert letters(as_json(kstrobe, server, "--where", where)) == kept


@pytest.mark.parametrize("frames, weight", [(32, 1), (31, 0)])
def test_the_longest_chain_needs_all_its_frames(kstrobe, frames, weight):
    stack = "t" + ";f" * frames + " 1"
    assert as_json(kstrobe, "-", "--where", " calls ".join("f" * 32), input=stack)["weight"] == weight


def test_several_conditions_must_all_hold(kstrobe, server):
    report = as_json(kstrobe, server, "--where", "pid == 13 or pid == 12", "--where", "state == blocked")
    assert letters(report) == "b"
    assert report["where"] == "(pid == 13 or pid == 12) and (state == blocked)"
    assert report["unfiltered"] == {"samples": 5, "weight": 31}


@pytest.mark.parametrize("option, text, column, advice", [
    ("--where", "pid == 1 or servce == x", 13, "are function, file, line, binary, kind, time, host, service, pid"),
    ("--where", "", 1, "expected a condition"), ("--where", "pid ==", 7, "expected a value"),
    ("--where", "(pid == 1", 10, "expected ')'"), ("--where", "pid == 1)", 9, "closes no"),
    ("--where", "service == 'é' and x", 20, "function == NAME"), ("--where", "service == 'a", 12, "never closed"),
    ("--where", "function == f(int)", 14, "needs quotes"), ("--where", "service == a b", 14, "needs quotes"),
    ("--where", "service == “a”", 12, "U+201C"), ("--where", "pid\u00a0== 1", 4, "U+00A0"),
    ("--where", "pid == \udcff", 8, "not UTF-8"), ("--where", "pid == 1 & pid == 2", 10, "write 'and'"),
    ("--where", "pid == abc", 8, "whole number"), ("--where", "pid > 5 parsecs", 9, "expected"),
    ("--where", "service > 5", 1, "is text"), ("--where", "file < 5", 8, "is text"),
    ("--where", "function =~ '*ssl'", 13, ".* for any text"), ("--where", "kind == idle", 9, "user, kernel or marker"),
    ("--where", "function =~ '(*LIMIT_MATCH=99999999)a'", 13, "cannot begin with a setting"),
    ("--where", "time > 5", 8, "such as 90s"), ("--where", "time > 2025-02-30", 8, "a date"),
    ("--where", "time == 5s", 9, "time takes <"), ("--where", "frame(pid == 1)", 7, "test 'pid' apart"),
    ("--where", "leaf(a) calls b", 1, "a leaf calls nothing"), ("--where", "a -> b", 3, "'calls'"),
    ("--where", "frame(a calls b)", 7, "move it outside"), ("--where", "count(a)", 1, "only frame, leaf and has"),
    ("--where", "(" * 65 + "pid == 1" + ")" * 65, 65, "limit of 64"),
    ("--where", "!" * 65 + "pid == 1", 1, "limit of 64"),
    ("--where", " calls ".join("a" * 33), 257, "limit of 32"),
    ("--by", ",".join(f"k{number:02}" for number in range(33)), 129, "limit of 32"),
    ("--where", "pid in (" + "1," * 1000 + "1)", 2009, "limit of 1000"),
    ("--by", "pid,colour", 5, "no sample has a label 'colour'"), ("--by", "time", 1, "time(1m)"),
    ("--by", "pid(0)", 5, "above 0"), ("--by", "service(5)", 1, "is text"), ("--by", "pid service", 5, "comma"),
], ids=lambda value: ascii(value)[:30])
def test_an_error_names_its_column_and_the_way_out(kstrobe, server, option, text, column, advice):
    result = kstrobe("report", server, option, text, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(f"kstrobe: {option}, column {column}: ") and advice in result.stderr


def test_an_error_points_into_its_line_and_cannot_steer_the_terminal(kstrobe, server):
    result = kstrobe("report", server, "--where", "pid == 1\r\nor\tservice == '\x1b[2J' x", check=False)
    assert "line 2, column 22" in result.stderr
    assert result.stderr.splitlines()[1:] == [r"  or service == '\x1b[2J' x", "                          ^"]


@pytest.mark.parametrize("where, limit", [("a" * 16385, "16384 bytes"), ("!" * 16000, "64 levels")], ids=len)
def test_long_text_is_refused(kstrobe, server, where, limit):
    assert limit in kstrobe("report", server, "--where", where, check=False).stderr


@pytest.mark.parametrize("names, runs, limit", [(1, 1000, "10000000 steps"), (5000, 1, "1000 ms")])
def test_a_runaway_regular_expression_is_refused(kstrobe, names, runs, limit):
    """No one run of letters is past a limit."""
    stacks = "".join(f"t;{('a' * 16 + '!') * runs}{number} 1\n" for number in range(names))
    result = kstrobe("report", "-", "--where", "function =~ '(a+)+$'", input=stacks, check=False)
    assert result.returncode == 2 and "column 13" in result.stderr and limit in result.stderr


@pytest.mark.parametrize("pattern, weight", [("push", 1), (".*push.*", 1), ("(?i).*PUSH", 1), ("^x|pop$", 2),
                                             (r"\Q>::pop", 2)])
def test_ordinary_patterns_cope_with_long_names(kstrobe, pattern, weight):
    name = "std::vector<" * 2000 + ">" * 2000
    stacks = f"t;{name}::push 1\nt;{name}::pop 2\n"
    assert as_json(kstrobe, "-", "--where", f"function =~ '{pattern}'", input=stacks)["weight"] == weight


@pytest.mark.parametrize("where, notice", [
    ("pid == 99", "no sample of timer matches pid == 99"),
    ("file == app.c and line == 7", "frame(file == app.c and line == 12)"),
    ("not has(colour)", "no sample has a label 'colour'"),
])
def test_a_surprising_result_comes_with_a_notice(kstrobe, server, where, notice):
    assert notice in kstrobe("report", server, "--where", where).stderr


@pytest.mark.parametrize("format", ["top", "tree", "folded", "json", "html", "pprof"])
def test_every_format_is_filtered_and_says_so(kstrobe, tmp_path, format):
    result = kstrobe("report", typical().save(tmp_path / "in"), "-f", format, "--where", "main reaches hot", text=False)
    output = gzip.decompress(result.stdout) if format == "pprof" else result.stdout
    assert b"mid" in output and b"ksys_write" not in output
    said = b'"where": "main reaches hot"' if format == "json" else b"60.00% of 100 samples weighing 1.00 s, where main"
    assert said in (result.stderr if format == "folded" else output)


def test_pprof_and_folded_input_are_filtered_too(kstrobe, server, tmp_path):
    kstrobe("report", server, "-f", "pprof", "-o", tmp_path / "pb", "--where", "time >= 0")
    assert b"kstrobe.time" not in gzip.decompress((tmp_path / "pb").read_bytes())
    assert letters(as_json(kstrobe, tmp_path / "pb", "--where", "request.latency < 60ms and kind == kernel")) == "b"

    def folded(where, **options):
        return kstrobe("report", "-", "-f", "folded", "--where", where, input=TYPICAL_FOLDED, **options)

    assert folded("thread == app and leaf.kind != kernel").stdout == "app;main;mid;hot 600000000\n"
    assert "folded stacks have none" in folded("file == app.c").stderr
    assert "states no time" in folded("time > 1s", check=False).stderr


@pytest.mark.parametrize("where, kept", [
    ("time >= 20s and time < 40s", "cd"), ("time < 10s or time > +0.5m", "adef"), ("not time < 50s", "f"),
    ("time >= 2023-11-14T22:14:00Z", "ef"), ("time < '2023-11-15 00:14'", "abcd"), ("time < 2023-11-15 00:14", "abcd"),
    ("time < 2023-11-14t23:13:30.000+01:00", "a"), ("time > 2023-11-15", "abcdef"), ("time < @1700000020", "ab"),
])
def test_time_keeps_whole_windows_with_their_durations_and_losses(kstrobe, minute, where, kept):
    report = as_json(kstrobe, minute, "--where", where, env={**os.environ, "TZ": "XYZ-2"})
    assert letters(report) == kept and report["notices"] == []
    assert report["duration_ns"] == len(kept) * 10 * SECOND
    assert report["start_unix_ns"] == (1_700_000_000 + "abcdef".index(kept[0]) * 10) * SECOND
    assert report["lost"]["ring_full"]["samples"] == report["weight"]
    assert report["unfiltered"]["weight"] == 63


def test_a_window_that_might_match_keeps_its_duration_and_losses(kstrobe, minute):
    assert kstrobe("report", minute, "--where", "time < 20s and function == f1").stdout.splitlines()[1:4] == [
        "Samples:  1 weighing 2 ns, taken over 20.00 s",
        "Matched:  3.17% of 6 samples weighing 63 ns, where time < 20s and function == f1",
        "Lost:     3 samples (ring_full), matching or not",
    ]


@pytest.mark.parametrize("where, kept", [("time < 14s", "a"), ("time < 16s", "ab")])
def test_a_window_across_a_bound_goes_by_its_middle(kstrobe, minute, where, kept):
    report = as_json(kstrobe, minute, "--where", where)
    assert letters(report) == kept and "such windows: 1, of up to 10.00 s" in report["notices"][0]


def test_offsets_count_from_the_earliest_input_in_any_order(kstrobe, tmp_path):
    paths = [window(number).save(tmp_path / str(number)) for number in (2, 0, 1, 0)]
    assert letters(as_json(kstrobe, *paths, "--where", "time >= 10s")) == "bc"

    piped = kstrobe("report", "-", "--where", "time >= 10s", input=window(1).plain() + window(0).plain(), text=False,
                    check=False)
    assert piped.returncode == 1 and b"save it to a file" in piped.stderr


def test_buckets_of_time_come_in_their_order(kstrobe, minute):
    rows = as_json(kstrobe, minute, "--by", "time(1m)", "--where", "time > 10s")["rows"]
    assert [(row["time(1m)"], row["self"]) for row in rows] == [("2023-11-14T22:13:00Z", 14),
                                                                ("2023-11-14T22:14:00Z", 48)]
    tree = kstrobe("report", minute, "--by", "time(1m)", "-f", "tree").stdout
    assert tree.index("22:13:00Z") < tree.index("f3") < tree.index("22:14:00Z")
    assert "such windows: 6" in kstrobe("report", minute, "--by", "time(500ms)").stderr


@pytest.mark.parametrize("by, rows", [
    ("file", {("/src/ssl.h", 1, 3), ("/src/http/app.c", 0, 3), ("/src/myapp.c", 0, 4), ("[kernel]", 2, 2),
              ("[unknown]", 4, 7)}),
    ("line", {("/src/ssl.h", 7, 1, 3), ("/src/http/app.c", 20, 0, 3), ("/src/myapp.c", 7, 0, 4),
              ("[kernel]", None, 2, 2), ("[unknown]", None, 4, 7)}),
    ("Kind", {("user", 5, 7), ("kernel", 2, 2)}),
    ("leaf.binary", {("/usr/bin/app", 5, 5), ("[kernel]", 2, 2)}),
    ("leaf.line", {("/src/ssl.h", 7, 1, 1), ("[kernel]", None, 2, 2), ("[unknown]", None, 4, 4)}),
    ("request.latency(30ms)", {(60_000_000, 1, 1), (30_000_000, 2, 2), (None, 4, 4)}),
    ('"file"', {("data.db", 4, 4), (None, 3, 3)}),
])
def test_rows_by_a_key(kstrobe, server, by, rows):
    others = {"samples", "weight"} | ({"kind"} if by != "Kind" else set())
    found = as_json(kstrobe, server, "--where", "function == main", "--by", by)["rows"]
    assert {tuple(value for key, value in row.items() if key not in others) for row in found} == rows


@pytest.mark.parametrize("by, stack", [
    ("binary", "/usr/bin/app;/lib/libc.so.6;[kernel]_[k]"),
    ("line", "[unknown];/src/http/app.c:20;/src/ssl.h:7;[unknown];[kernel]_[k]"),
    ("pid,kind", "pid 12;user;kernel_[k]"),
    ("leaf,function,file",
     "ksys_read;main;serve (/src/http/app.c);ssl_read (/src/ssl.h);read;ksys_read ([kernel])_[k]"),
])
def test_stacks_by_a_key(kstrobe, server, by, stack):
    def report(format):
        return kstrobe("report", server, "--where", "kind == kernel", "--by", by, "-f", format).stdout

    assert report("folded") == stack + " 2\n"
    for format in "tree", "html":
        assert stack.split(";")[-2] in report(format)


def test_top_shows_what_matches(kstrobe):
    def top(where):
        return kstrobe("top", "--source", "perf", "-p", busy.pid, "-d", "0.4s", "--where", where, "--by", "pid,kind")

    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            kept, misspelt = top(f"pid == {busy.pid} and time >= 0").stdout, top("pdi == 1").stdout
        finally:
            busy.kill()
    assert "Matched:  100.00%" in kept and [str(busy.pid), "user"] in [row.split()[-2:] for row in kept.splitlines()]
    assert "Matched:  0.00%" in misspelt and "no sample has a label 'pdi'" in misspelt
