# SPDX-License-Identifier: GPL-2.0
"""Samples with times, `--format trace` and `--format latency`."""

import json
import random

import pytest

from batches import KERNEL, Builder, named, typical
from traces import check_form, slices_of

MS = 10**6
WORKER = dict(thread="worker", pid=10, tid=11, executable="/usr/bin/app")
HOLDER = dict(thread="holder", pid=10, tid=12)


@pytest.fixture
def timeline(tmp_path):
    """The worker computes, waits for the holder, queues, and computes again."""
    builder = Builder().series("wall", profiler="wall")
    builder.add(["main", "hot"], 10 * MS, state="running", **WORKER).at(15 * MS)
    builder.add(["main", "lock", named("futex", "[kernel]", KERNEL)], 30 * MS, state="blocked", waker_tid=12, **WORKER)
    builder.at(18 * MS, 30 * MS)
    builder.add(["main", "lock"], 2 * MS, 0, state="runnable", **WORKER).at(48 * MS, 2 * MS)
    builder.add(["main", "hot"], 10 * MS, state="running", **WORKER).at(500 * MS)
    builder.add(["hold"], 10 * MS, state="running", **HOLDER).at(47 * MS)
    builder.series("requests", profiler="requests")
    builder.add(["/a"], 45 * MS, endpoint="/a", **{"request.id": 7}, **WORKER).at(10 * MS, 45 * MS)
    builder.series("instructions", "instructions", profiler="count").add([], 1234, **WORKER).at(50 * MS, 5 * MS)
    builder.series("page-faults", "events", profiler="faults").add(["main", "touch"], 1, **WORKER).at(52 * MS)
    return builder.save(tmp_path / "timeline.out")


def trace_of(kstrobe, *arguments):
    text = kstrobe("report", "--format", "trace", *arguments).stdout
    events = json.loads(text)["traceEvents"]
    assert text.isascii()
    check_form(events)
    return events


def test_trace_of_a_small_timeline(kstrobe, timeline):
    events = trace_of(kstrobe, timeline)

    of_worker = [it for it in slices_of(events) if it.tid == 11]
    assert sorted((it.begin / 1000, it.end / 1000, *it.callers, it.name) for it in of_worker) == [
        (10, 18, "main", "hot"), (10, 18, "main", "hot", "[running]"), (10, 50, "main"), (10, 55, "/a"),
        (18, 48, "main", "lock", "futex [k]"), (18, 48, "main", "lock", "futex [k]", "[blocked]"),
        (18, 50, "main", "lock"), (48, 50, "main", "lock", "[runnable]"),
        (495, 505, "main"), (495, 505, "main", "hot"), (495, 505, "main", "hot", "[running]"),
    ]
    assert [(it["ph"], it["tid"], it["ts"]) for it in events if it["ph"] in "sf"] == [
        ("s", 12, 48000), ("f", 11, 50000)]
    assert [(it["ts"], it["args"]) for it in events if it["ph"] == "C"] == [
        (50000, {"instructions": 1234}), (54999.999, {"instructions": 0})]
    assert [(it["name"], it["args"]["stack"]) for it in events if it["ph"] == "i"] == [("page-faults", "main\ntouch")]
    assert [(it["name"], it["args"]["name"]) for it in events if it["ph"] == "M"] == [
        ("thread_name", "worker"), ("process_name", "app"), ("thread_name", "holder")]


def test_where_and_profiler_choose_what_a_trace_shows(kstrobe, timeline):
    assert {it.name for it in slices_of(trace_of(kstrobe, timeline, "--where", "tid == 12"))} == {"hold", "[running]"}
    assert {it.name for it in slices_of(trace_of(kstrobe, timeline, "--profiler", "Requests"))} == {"/a"}

    result = kstrobe("report", timeline, "--profiler", "lock", check=False)
    assert result.returncode == 2
    assert "no event from the profiler 'lock'; it has wall from wall, requests from requests" in result.stderr


def test_time_of_a_sample_is_its_own(kstrobe, timeline):
    def weight(*arguments):
        return json.loads(kstrobe("report", timeline, "-e", "wall", "-f", "json", *arguments).stdout)["weight"]

    assert weight() == 62 * MS
    assert weight("--where", "time < 47ms") == 40 * MS
    assert weight("--where", "time >= 47ms and time < 100ms") == 12 * MS
    rows = json.loads(kstrobe("report", timeline, "-e", "wall", "-f", "json", "--by", "time(100ms)").stdout)["rows"]
    assert [row["weight"] for row in rows] == [52 * MS, 10 * MS]


@pytest.mark.parametrize("seed", range(8))
def test_any_timeline_makes_a_trace_with_every_sample_once(kstrobe, tmp_path, seed):
    dice = random.Random(seed)
    builder = Builder().series("wall", profiler="wall")
    scale = dice.choice([20, 10**4, 10**10])
    for number in range(150):
        frames = dice.choices(["a", "b", 'c"\n\x1b\u202e'], k=dice.choice([0, 1, 3, 300 if number < 20 else 2]))
        builder.add(frames, dice.choice([0, 1, dice.randrange(scale)]), number=number, pid=1, tid=dice.randint(1, 3),
                    state="some", waker_tid=dice.randint(0, 5))
        builder.at(dice.randrange(-scale, scale), dice.choice([0, dice.randrange(scale)]))

    slices = slices_of(trace_of(kstrobe, builder.save(tmp_path / "any.out")))
    leaves = [it for it in slices if it.name == "[some]"]
    assert sorted(it.args["number"] for it in leaves) == list(range(150))
    assert not [it for it in slices if "[some]" in it.callers]


def test_times_at_the_ends_of_their_range_are_no_fault(kstrobe, tmp_path):
    builder = Builder().series("wall", profiler="wall")
    for offset_ns, duration_ns in (0, 2**64 - 1), (2**62, 0), (2**62, 2**63), (-2**61, 5), (5, 0):
        builder.add(["f"], 2**62, tid=1).at(offset_ns, duration_ns)

    result = kstrobe("report", builder.save(tmp_path / "far.out"), "-f", "trace", check=False)
    assert json.loads(result.stdout)["traceEvents"] if result.returncode == 0 else result.returncode == 1


@pytest.mark.parametrize("form, flag", [("trace", "--timeline"), ("latency", "--profiler requests")])
def test_format_without_its_data_names_the_flag(kstrobe, tmp_path, form, flag):
    result = kstrobe("report", typical().save(tmp_path / "kstrobe.out"), "-f", form, check=False)

    assert (result.returncode, result.stdout) == (1, "")
    assert f"`kstrobe record {flag}`" in result.stderr


def test_latencies_by_endpoint(kstrobe, tmp_path):
    builder = Builder().series("requests", profiler="requests")
    for endpoint, latency, count in ("/a", MS, 89), ("/a", 2 * MS, 10), ("/a", 7 * MS, 1), ("/\x1b", 30_000, 2):
        builder.add([endpoint], latency * count, count, endpoint=endpoint, pid=5, **{"request.latency": latency})
    path = builder.save(tmp_path / "kstrobe.out")

    assert kstrobe("report", path, "-f", "latency").stdout.splitlines()[5:] == [
        "  requests       mean        p50        p90        p99        max",
        "       100     1.2 ms     1.0 ms     2.0 ms     2.0 ms     7.0 ms  /a",
        "         2    30.0 us    30.0 us    30.0 us    30.0 us    30.0 us  /\\x1b",
        "",
        "/a",
        "  up to     1.0 ms         89  " + "#" * 40,
        "  up to     2.0 ms         10  #####",
        "  up to     5.0 ms          0",
        "  up to    10.0 ms          1  #",
        "",
        "/\\x1b",
        "  up to    50.0 us          2  " + "#" * 40,
    ]
    by_pid = kstrobe("report", path, "-f", "latency", "--by", "pid", "--where", "request.latency > 1ms").stdout
    assert "        11     2.5 ms     2.0 ms     2.0 ms     7.0 ms     7.0 ms  pid 5\n" in by_pid


@pytest.mark.parametrize("arguments, message", [
    ("-I 5", "-I must be at least 100ms; a number with no unit is milliseconds"),
    ("-I soon", "-I takes"),
    ("-f xml", "--format takes text|csv|json, not 'xml'"),
    ("-o -", "-o needs the name of a file"),
    ("-e task-clock:u", "task-clock cannot tell user mode from the kernel"),
    ("-e cs,context-switches", "named twice"),
    ("-e cgroup-switches", "belong to no one thread"),
    ("-a -p 1", "give one of them"),
])
def test_count_refuses_wrong_usage(kstrobe, arguments, message):
    result = kstrobe("count", *arguments.split(), "--", "true", check=False)

    assert result.returncode == 2 and message in result.stderr
