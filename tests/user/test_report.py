# SPDX-License-Identifier: GPL-2.0
"""`kstrobe report`: its formats and options."""

import json
import os
import pty
import resource
import signal
import stat

import pytest

from batches import TYPICAL_FOLDED, Builder, Frame, named, typical

TEXT_FORMATS = ["top", "tree", "folded", "json", "html"]


@pytest.fixture
def profile(tmp_path):
    return typical().save(tmp_path / "kstrobe.out")


@pytest.fixture
def two_events(tmp_path):
    builder = Builder().series("cycles", "cycles").add(["f"], 1000, 1, thread="t")
    return builder.series("instructions", "events").add(["g"], 7, 2, thread="t").save(tmp_path / "two.out")


def as_json(kstrobe, *arguments):
    return json.loads(kstrobe("report", "--format", "json", *arguments).stdout)


def test_the_default_is_a_table_of_kstrobe_out(kstrobe, profile):
    result = kstrobe("report", cwd=profile.parent)
    assert result.stderr == ""
    assert result.stdout.splitlines()[:10] == [
        "Event:    timer, source module, at 99 Hz",
        "Samples:  100 weighing 1.00 s, taken over 1.00 s",
        "Lost:     none",
        "Stacks:   10.0% incomplete",
        "",
        "   self   total   self weight  function",
        " 60.00%  60.00%      600.0 ms  hot",
        " 25.00%  25.00%      250.0 ms  ksys_write [k]",
        " 10.00%  10.00%      100.0 ms  xz+0x1f",
        "  5.00%   5.00%       50.0 ms  [no stack]",
    ]


def test_rows_limits_the_table(kstrobe, profile):
    lines = kstrobe("report", profile, "--rows", "1").stdout.splitlines()
    assert lines[-2:] == [" 60.00%  60.00%      600.0 ms  hot", "(7 more; --rows 0 shows all)"]


def test_tree_puts_the_largest_first(kstrobe, profile):
    lines = kstrobe("report", profile, "--format", "tree", "--value", "samples").stdout.splitlines()
    assert lines[6:12] == [
        " 85.00%   0.00%            85  app",
        " 85.00%   0.00%            85    main",
        " 60.00%   0.00%            60      mid",
        " 60.00%  60.00%            60        hot",
        " 25.00%   0.00%            25      write",
        " 25.00%  25.00%            25        ksys_write [k]",
    ]


def test_folded(kstrobe, profile):
    def folded(*options):
        return kstrobe("report", profile, "--format", "folded", *options).stdout

    assert folded() == TYPICAL_FOLDED
    assert folded("--lines", "--value", "samples").startswith("app;main;mid (app.c:20);hot (hot.h:7) 60\n")
    assert folded("--by", "host,pid").startswith("alpha;pid 0 50000000\nalpha;pid 10;main;mid;hot 600000000\n")


def test_a_frame_with_neither_name_nor_binary_is_unknown(kstrobe, tmp_path):
    path = Builder().series().add([Frame(offset=5)], 3).save(tmp_path / "a")
    assert kstrobe("report", path, "--format", "folded").stdout == "[no thread];[unknown] 3\n"


def test_json(kstrobe, profile):
    report = as_json(kstrobe, profile)
    rows = {row["function"]: row for row in report.pop("rows")}
    assert report == {
        "profiler": "cpu",
        "event": "timer", "source": "module", "unit": "nanoseconds", "samples": 100, "weight": 10**9,
        "start_unix_ns": 1_700_000_000 * 10**9, "duration_ns": 10**9, "lost": {}, "throttled": 0, "notices": [],
        "incomplete": {"samples": 10, "weight": 10**8}, "truncated": {"samples": 0, "weight": 0},
    }
    assert (rows["main"]["self"], rows["main"]["total"]) == (0, 850_000_000)
    assert rows["ksys_write"] == {"function": "ksys_write", "kind": "kernel", "self": 250_000_000,
                                  "total": 250_000_000, "samples": 25, "weight": 250_000_000}


@pytest.mark.parametrize("keys, expected", [
    ("pid", [(10, 85, 85), (11, 10, 10), (0, 5, 5)]),
    ("host, cpu", [("alpha", 0, 70, 70), ("alpha", 1, 30, 30)]),
    ("binary", [("/usr/bin/app", 60, 85), ("[kernel]", 25, 25), ("/usr/bin/xz", 10, 10), ("[no stack]", 5, 5),
                ("/lib/libc.so.6", 0, 25), ("[incomplete]", 0, 10)]),
])
def test_by(kstrobe, profile, keys, expected):
    rows = as_json(kstrobe, profile, "--by", keys, "--value", "samples")["rows"]
    assert [tuple(row[key] for key in [*keys.split(", "), "self", "total"]) for row in rows] == expected


def test_a_label_that_some_samples_lack_is_null(kstrobe, tmp_path):
    path = Builder().series().add(["f"], 2, reason="sleep").add(["f"], 1).save(tmp_path / "a")
    rows = as_json(kstrobe, path, "--by", "function,reason")["rows"]
    assert [(row["function"], row["reason"], row["self"]) for row in rows] == [("f", "sleep", 2), ("f", None, 1)]


def test_losses_and_notices_show_in_every_format(kstrobe, tmp_path):
    losses = [{"cause": "ring_full", "samples": 3, "weight": 30_000_000}, {"cause": "nested", "samples": 1}]
    path = Builder(notices=["mind the gap"]).series(losses=losses, throttled=2).add(["f"], 1).save(tmp_path / "a")
    sentence = "3 samples weighing 30.0 ms (ring_full), 1 sample (nested)"

    for format in [*TEXT_FORMATS, "pprof"]:
        result = kstrobe("report", path, "--format", format, encoding="latin-1")
        assert sentence in (result.stdout if format == "top" else result.stderr)
        assert "mind the gap" in result.stderr

    report = as_json(kstrobe, path)
    assert report["lost"] == {"ring_full": {"samples": 3, "weight": 30_000_000}, "nested": {"samples": 1, "weight": 0}}
    assert (report["throttled"], report["notices"]) == (2, ["mind the gap"])


def test_events_are_never_added_together(kstrobe, two_events):
    for format in ["top", "tree"]:
        assert kstrobe("report", two_events, "--format", format).stdout.count("100.00% 100.00%") == 2

    first = kstrobe("report", two_events, "--format", "folded")
    assert first.stdout == "t;f 1000\n"
    assert "--event picks one of the others: instructions" in first.stderr

    second = kstrobe("report", two_events, "--format", "folded", "-e", "Instructions")
    assert (second.stdout, second.stderr) == ("t;g 7\n", "")


def test_a_profile_without_samples_is_reported(kstrobe, tmp_path):
    path = Builder().series().save(tmp_path / "a")
    for format in [*TEXT_FORMATS, "pprof"]:
        assert "no samples of timer" in kstrobe("report", path, "--format", format, encoding="latin-1").stderr
    assert as_json(kstrobe, path)["rows"] == []


HOSTILE_NAMES = ["[net 0]", "a;b 12", "two\nlines", "", " ", "\x1b]0;title\x07", "\x9b31m", "\u202eevil", "\ufeffa",
                 "</script><b>", "%s%n", 'q"\\']


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_hostile_names_leave_formats_well_formed(kstrobe, tmp_path, format):
    builder = Builder(notices=HOSTILE_NAMES)
    builder.series("\x1b[2J", "\x1b[2J", "\x1b[2J", losses=[{"cause": "\a", "samples": 1}])
    for name in HOSTILE_NAMES:
        builder.add([named(name, name)], 10, thread=name)
    builder.add(["f"], 10, thread="NOT_UTF8")
    path = tmp_path / "a"
    path.write_bytes(builder.plain().replace(b"NOT_UTF8", b"\xffcut: \xe2\x82"))

    result = kstrobe("report", path, "--format", format, "--by", "thread,function", text=False)
    output = result.stdout.decode()
    assert (output + result.stderr.decode()).replace("\n", "").isprintable()

    if format == "folded":
        lines = [line.rsplit(" ", 1) for line in output.splitlines()]
        assert {(stack.count(";"), weight) for stack, weight in lines} == {(1, "10")}
        assert json.loads(kstrobe("report", "-", "--format", "json", input=output).stdout)["weight"] == 130
    if format == "json":
        assert {row["thread"] for row in json.loads(output)["rows"]} == {*HOSTILE_NAMES, "\ufffdcut: \ufffd\ufffd"}
    if format == "html":
        assert output.count("</script>") == 2 and "<b>" not in output


def small_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))


@pytest.mark.parametrize("format", [*TEXT_FORMATS, "pprof"])
def test_the_deepest_stack_needs_no_recursion(kstrobe, format):
    line = b"t;" + b"again;" * 65_535 + b"leaf 3\n"
    output = kstrobe("report", "-", "--format", format, input=line, text=False, preexec_fn=small_stack).stdout
    if format in ("folded", "pprof"):
        assert kstrobe("report", "-", "--format", "folded", input=output, text=False).stdout == line
    elif format == "json":
        assert [(row["function"], row["total"]) for row in json.loads(output)["rows"]] == [("leaf", 3), ("again", 3)]
    else:
        assert b"leaf" in output and len(output) < 200 * 65_535


def test_a_million_distinct_stacks_stay_distinct(kstrobe, tmp_path):
    lines = [f"t;f{';f'.join(f'{number:06}')} {number + 1}\n" for number in range(10**6)]
    path = tmp_path / "million"
    path.write_text("".join(reversed(lines)))

    assert kstrobe("report", path, "--format", "folded").stdout.splitlines(keepends=True) == lines
    assert as_json(kstrobe, path)["weight"] == 10**6 * (10**6 + 1) // 2


@pytest.mark.parametrize("options, message", [
    (["--format", "svg"], "--format takes top|tree|callers|folded|json|pprof|html|latency|trace, not 'svg'"),
    (["--value", "time"], "--value takes weight|samples"),
    (["--by", "colour"], "are function, file, line, binary, kind, time, host, thread, pid, cpu"),
    (["--by", ","], "--by needs a key"),
    (["--by", "pid", "--format", "pprof"], "takes no --by"),
    (["--event", "cycles"], "no event 'cycles'; it has timer"),
    (["--rows", "-1"], "--rows takes"),
    (["--nonsense"], "--nonsense"),
    (["-o", "./kstrobe.out"], "would replace its own input"),
])
def test_wrong_usage(kstrobe, profile, options, message):
    result = kstrobe("report", *options, cwd=profile.parent, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_pprof_is_not_written_to_a_terminal(kstrobe, profile):
    controller, terminal = pty.openpty()
    with open(controller), open(terminal, "w") as output:
        result = kstrobe("report", profile, "--format", "pprof", stdout=output, check=False)
    assert result.returncode == 2 and "terminal" in result.stderr


def test_output_replaces_a_file_and_keeps_it_private(kstrobe, profile, tmp_path):
    output = tmp_path / "out"
    output.touch(mode=0o600)
    assert kstrobe("report", profile, "--format", "folded", "-o", output).stdout == ""
    assert output.read_text() == TYPICAL_FOLDED
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_output_to_dev_stdout(kstrobe, profile):
    assert kstrobe("report", profile, "--format", "folded", "-o", "/dev/stdout").stdout == TYPICAL_FOLDED


def tiny_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))


@pytest.mark.parametrize("format", [*TEXT_FORMATS, "pprof"])
def test_a_failed_write_is_an_error_and_spares_the_old_file(kstrobe, profile, tmp_path, format):
    output = tmp_path / "out"
    output.write_text("old")
    result = kstrobe("report", profile, "--format", format, "-o", output, preexec_fn=tiny_disk, check=False)
    assert result.returncode == 1 and "File too large" in result.stderr
    assert output.read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["kstrobe.out", "out"]

    with open("/dev/full", "w") as full:
        result = kstrobe("report", profile, "--format", format, stdout=full, check=False)
    assert result.returncode == 1 and "No space left on device" in result.stderr
