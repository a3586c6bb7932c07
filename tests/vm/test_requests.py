# SPDX-License-Identifier: GPL-2.0
"""Spans, the requests profiler and timelines, with examples/server.c."""

import json
import re

import pytest
from pytest import approx

from checkout import TOP
from compiling import compile_for, sdk_flags
from recording import AWAIT_SAMPLING, RECORD, Recording
from traces import check_form, slices_of


def run_server(guest, flags, seconds=3, before=""):
    compile_for(guest, "server", f"{TOP}/examples/server.c {sdk_flags(guest)}")
    result = guest.run(f"./server 0.1 >/dev/null; {RECORD} --budget 50 {flags} -- {before} ./server {seconds}")
    return {endpoint: int(served) for endpoint, served in map(str.split, result.stdout.splitlines())}


def table(guest, event, keys, *arguments):
    recording = Recording(guest.folder / "kstrobe.out", event=event)
    rows = json.loads(recording.report("--format", "json", "--by", keys, *arguments))["rows"]
    return {tuple(row[key] for key in keys.split(",")): row for row in rows}


@pytest.mark.guests("6.1", "6.12", "arm64-6.12")
def test_each_cost_lands_on_its_endpoint(guest):
    served = run_server(guest, "--profiler requests --profiler wall --profiler wakeup -F 299 --window 1s")

    requests = table(guest, "requests", "endpoint")
    assert {endpoint: row["samples"] for (endpoint,), row in requests.items()} == served

    wall = {key: row["weight"] for key, row in table(guest, "wall", "endpoint,state").items()}
    assert wall["/render", "running"] == approx(served["/render"] * 20e6, rel=0.3)
    assert wall["/render", "running"] > 3 * max(wall.get((name, "running"), 0) for name in ("/health", "/report"))
    assert wall["/report", "blocked"] > 0.7 * requests["/report", ]["weight"]
    assert wall["/report", "blocked"] > 5 * max(wall.get((name, "blocked"), 0) for name in ("/health", "/render"))

    functions = table(guest, "wall", "endpoint,function")
    assert {endpoint for endpoint, function in functions if function == "report"} <= {"/report", None}
    assert {endpoint for endpoint, function in functions if function == "compact_table"} == {None}

    slow = table(guest, "wakeup", "endpoint,waker_thread", "--where", "request.latency > 50ms")
    assert next(iter(slow)) == ("/report", "compactor")
    stacks = Recording(guest.folder / "kstrobe.out", event="wakeup").stacks("--where", "endpoint == /report")
    heaviest = max(stacks, key=lambda stack: stack.weight)
    assert re.search(r";report;.*;\[woken by\];.*;compact_table;", ";".join(heaviest.frames))

    by_request = table(guest, "wall", "request.id,request.latency", "--where", "endpoint == /report")
    long_ones = [(row["weight"], latency) for (_, latency), row in by_request.items() if latency > 50e6]
    assert len(long_ones) > 5
    assert sum(weight for weight, _ in long_ones) == approx(sum(latency for _, latency in long_ones), rel=0.05)

    latencies = Recording(guest.folder / "kstrobe.out").report("--format", "latency")
    assert re.search(rf"^ +{served['/report']} .* ms  /report$", latencies, re.MULTILINE)


def test_server_in_its_own_pid_and_time_namespaces(guest):
    served = run_server(guest, "--profiler requests --timeline", 2, "unshare --pid --time --monotonic 86400 --fork")

    requests = table(guest, "requests", "endpoint,thread")
    assert {endpoint: row["samples"] for (endpoint, _), row in requests.items()} == served
    assert ("/report", "worker-3") in requests
    assert all(0 <= event["ts"] < 60e6 for event in json.loads(
        Recording(guest.folder / "kstrobe.out").report("--format", "trace"))["traceEvents"])


def test_server_that_was_running_before(guest):
    compile_for(guest, "server", f"{TOP}/examples/server.c {sdk_flags(guest)}")
    guest.run(f"{AWAIT_SAMPLING}; ./server 900 & sleep 4; {RECORD} --profiler requests -p $! -d 2")

    summary = Recording(guest.folder / "kstrobe.out", event="requests").summary("endpoint")
    [report] = [row for row in summary["rows"] if row["endpoint"] == "/report"]
    # Its requests come 135 ms apart or more, and none of those from before is among them.
    assert 5 < report["samples"] <= summary["duration_ns"] / 120e6 + 1


def test_requests_that_move_fork_and_never_end(guest):
    compile_for(guest, "program", f"labelled.c {sdk_flags(guest)}")
    guest.run(f"{RECORD} --profiler cpu,requests --timeline -F 299 --budget 50 -- ./program spans 0.4")

    found = {}
    for (function, *labels), row in table(guest, "timer", "function,endpoint,request.id,request.unfinished").items():
        if row["self"]:
            found.setdefault(function, set()).add(tuple(labels))
    assert found["first"] == found["second"] == {("moved", 7, None)}
    assert found["bare"] == {(None, None, None)}
    assert found["child"] == {("forked", 9, None)}
    assert found["other_thread"] == {("endless", 10, 1)}

    requests = table(guest, "requests", "endpoint")
    assert {name: row["samples"] for (name,), row in requests.items()} == dict(warm=1, moved=1, parent=1, forked=1)
    assert requests["moved", ]["weight"] > 1.2e9
    spans = table(guest, "spans", "endpoint,span")
    assert {key: row["samples"] for key, row in spans.items()} == {("moved", "deep"): 7}


def test_spans_that_come_too_fast_are_counted_as_lost(guest):
    compile_for(guest, "program", f"labelled.c {sdk_flags(guest)}")
    guest.run(f"""{RECORD} --profiler requests -- ./program flood 3 & recorder=$!
        until pgrep -x program >/dev/null; do sleep 0.1; done; sleep 2; kill -STOP $recorder
        while pgrep -x -r R,S,D program >/dev/null; do sleep 0.2; done; kill -CONT $recorder; wait $recorder""")
    summary = Recording(guest.folder / "kstrobe.out", event="requests").summary()

    assert summary["samples"] + summary["lost"]["span_ring_full"]["samples"] == 200001


@pytest.mark.guests("6.12", "arm64-6.12")
def test_timeline_has_spans_samples_waits_arrows_and_counters(guest):
    served = run_server(guest, "--timeline --profiler requests --profiler wall --csw task-clock --window 1s", 2)
    events = json.loads(Recording(guest.folder / "kstrobe.out").report("--format", "trace"))["traceEvents"]
    check_form(events)

    tids = {event["args"]["name"]: event["tid"] for event in events if event.get("name") == "thread_name"}
    slices = slices_of(events)
    assert {name: sum(it.name == name for it in slices) for name in served} == served
    assert sum(it.name == "layout" and it.args["endpoint"] == "/render" for it in slices) == served["/render"]
    assert [it for it in slices if it.name == "[running]" and it.tid == tids["worker-2"] and "render" in it.callers]
    assert [event for event in events if event["ph"] == "C" and event["tid"] == tids["worker-2"]]

    wait = max((it for it in slices if it.name == "[blocked]" and "report" in it.callers), key=lambda it: it.begin)
    [request] = [it for it in slices if it.name == "/report" and it.args["request.id"] == wait.args["request.id"]]
    assert request.begin <= wait.begin < wait.end <= request.end
    [tail] = [event for event in events if event["ph"] == "s" and event["ts"] == wait.end]
    [head] = [event for event in events if event["ph"] == "f" and event["id"] == tail["id"]]
    assert (tail["tid"], head["tid"]) == (tids["compactor"], tids["worker-3"])
