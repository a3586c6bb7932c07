# SPDX-License-Identifier: GPL-2.0
"""The served format `timeline`, and its view on made-up samples. The stories are in tools/web/test/timeline.js."""

import os
import random
import subprocess
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from batches import KERNEL, Builder, named, typical
from checkout import BUILD, make
from columns import read_block
from daemons import fill_spool
from stories import run_stories
from web_servers import WebServer

MS = 10**6
NONE = 2**32 - 1
KINDS = "running runnable blocked instant wait request span count".split()
MARKUP = '</script><!--<script><img src=x onerror="alert(1)">&amp'
LARGE_ID = 2**62 + 1


def thread(name, tid):
    return dict(thread=name, pid=10, tid=tid, executable="/usr/bin/app")


def request(endpoint, number, latency):
    return {"endpoint": endpoint, "request.id": number, "request.latency": latency}


def small(**labels):
    """One second. In request 7, the worker computes, waits for the holder and queues, and the helper computes once."""
    worker, holder, helper = thread("worker", 11), thread("holder", 12), thread("helper", 13)
    slow, odd = request("/a", 7, 330 * MS), {**thread(MARKUP, 14), **request(MARKUP, 8, 100 * MS), MARKUP: MARKUP}
    lock = ["main", "lock", named("futex", "[kernel]", KERNEL)]

    builder = Builder(**labels).series("wall", profiler="wall")
    builder.add(["main", "hot"], 10 * MS, state="running", cpu=0, **worker, **slow).at(105 * MS)
    builder.add(lock, 300 * MS, state="blocked", waker_tid=12, cpu=0, **worker, **slow).at(110 * MS, 300 * MS)
    builder.add(lock, 20 * MS, 0, state="runnable", cpu=0, **worker, **slow).at(410 * MS, 20 * MS)
    builder.add(["help"], 10 * MS, state="running", cpu=1, **helper, **slow).at(200 * MS)
    builder.add(["other"], 10 * MS, state="running", cpu=1, **helper).at(300 * MS)
    builder.add(["hold"], 500 * MS, state="blocked", cpu=1, **holder).at(500 * MS, 500 * MS)
    builder.add([MARKUP], 100 * MS, state="blocked", **odd).at(700 * MS, 100 * MS)
    builder.series("requests", profiler="requests")
    builder.add([], 330 * MS, **worker, **slow).at(100 * MS, 330 * MS)
    builder.add([], 20 * MS, **worker, **request("/a", LARGE_ID, 20 * MS)).at(600 * MS, 20 * MS)
    builder.add([], 100 * MS, **odd).at(700 * MS, 100 * MS)
    builder.series("spans", profiler="requests").add([], 50 * MS, span="parse", **worker, **slow).at(100 * MS, 50 * MS)
    builder.series("instructions", "instructions", profiler="count")
    builder.add([], 1234, cpu=0, **worker).at(100 * MS, 10 * MS)
    builder.series("page-faults", "events", profiler="faults").add(["main", "touch"], 3, **worker).at(610 * MS)
    return builder


def recent(builder):
    builder.message.start_unix_ns = time.time_ns() - 10**10
    return builder


def events_of(server, **parameters):
    answer = server.ask("/v1/query", format="timeline", **parameters)
    assert answer.status == 200, answer.text
    head, columns = read_block(answer.body)
    texts, threads = head["texts"], head["threads"]

    stacks, path = [], []
    for frame, depth in zip(columns["frame"], columns["depth"]):
        path[depth:] = [head["frames"]["names"][frame]]
        stacks.append(tuple(path[1:]))
    labels = [(texts[key], number if text == NONE else texts[text])
              for key, text, number in zip(columns["label_key"], columns["label_text"], columns["label_number"])]
    sets = [dict(labels[label] for label in columns["member"][start:end])
            for start, end in zip((0, *columns["set_end"]), columns["set_end"])]

    return [SimpleNamespace(
        **{name: columns[name][index] for name in ("begin", "end", "moment", "weight")},
        kind=KINDS[columns["kind"][index]], event=head["series"][columns["series"][index]]["event"],
        stack=stacks[columns["call"][index]], labels=sets[own], request=columns["set_request"][own],
        waker=threads[columns["set_waker"][own]]["name"] if columns["set_waker"][own] != NONE else None,
        **threads[columns["set_thread"][own]]) for index, own in enumerate(columns["set"])]


def test_events_of_a_small_timeline(kstrobe, tmp_path):
    with WebServer(small().save(tmp_path / "small.out")) as web:
        events = events_of(web)
        counted = events_of(web, value="samples", where="tid == 11")

    assert [(it.kind, it.begin / MS, it.end / MS, it.moment / MS, *it.stack) for it in events if it.tid == 11] == [
        ("request", 100, 430, 100), ("span", 100, 150, 100), ("running", 100, 110, 105, "main", "hot"),
        ("count", 100, 110, 100), ("blocked", 110, 410, 430, "main", "lock", "futex"),
        ("runnable", 410, 430, 430, "main", "lock", "futex"), ("request", 600, 620, 600),
        ("instant", 610, 610, 610, "main", "touch")]
    assert [(it.name, it.waker) for it in events if it.waker] == [("worker", "holder")]
    assert Counter(it.name for it in events if it.request == events[0].request) == {"worker": 5, "helper": 1}
    assert [it.labels["request.id"] for it in events if it.kind == "request"] == [7, str(LARGE_ID), 8]
    assert [it.weight for it in counted] == [330 * MS, 50 * MS, 1, 1234, 1, 0, 20 * MS, 1]


@pytest.mark.parametrize("seed", range(6))
def test_any_timeline_has_each_sample_once_in_order(kstrobe, tmp_path, seed):
    dice = random.Random(seed)
    builder, wanted = Builder(), []
    scale = dice.choice([20, 10**4, 10**10])
    for profiler in dice.sample(["wall", "cpu", "offcpu", "lock", "faults"], 3):
        builder.series(profiler, profiler=profiler)
        for _ in range(60):
            frames, tid, weight = dice.choices("abc", k=dice.randrange(5)), dice.randint(1, 3), dice.randrange(scale)
            builder.add(frames, weight, number=len(wanted), pid=1, tid=tid, waker_tid=dice.randint(0, 5))
            builder.at(dice.randrange(-scale, scale), dice.choice([0, dice.randrange(scale)]))
            wanted.append((len(wanted), profiler, tid, weight, tuple(frames)))

    with WebServer(builder.save(tmp_path / "any.out")) as web:
        events = events_of(web)
    assert sorted((it.labels["number"], it.event, it.tid, it.weight, it.stack) for it in events) == wanted
    assert [it.begin for it in events] == sorted(it.begin for it in events) and events[0].begin >= 0
    for tid in 1, 2, 3:
        pieces = [it for it in events if it.tid == tid and it.kind in KINDS[:3]]
        assert pieces and all(one.begin < one.end <= other.begin for one, other in zip(pieces, pieces[1:]))


def test_thread_has_the_name_of_its_last_sample(kstrobe, tmp_path):
    builder = Builder().series("wall", profiler="wall").add(["f"], MS, **thread("new", 11)).at(9 * MS)
    builder.series("page-faults", "events", profiler="faults").add(["f"], 1, **thread("old", 11)).at(MS)

    with WebServer(builder.save(tmp_path / "renamed.out")) as web:
        assert [it.name for it in events_of(web)] == ["new", "new"]


def test_collector_keeps_the_threads_and_requests_of_hosts_apart(collector):
    for host in "alpha", "beta":
        assert collector.ask("/v1/batches", recent(small(host=host)).framed()).status in (200, 204)

    requests = [it for it in events_of(collector) if it.kind == "request" and it.labels["request.id"] == 7]
    assert sorted((it.host, it.tid) for it in requests) == [("alpha", 11), ("beta", 11)]
    assert requests[0].request != requests[1].request
    assert {it.host for it in events_of(collector, where="host == beta")} == {"beta"}


def test_timeline_past_the_limit_is_refused_until_it_is_filtered(kstrobe, tmp_path):
    make(BUILD / "bench/busy_timeline")
    (tmp_path / "large.out").write_bytes(subprocess.check_output([BUILD / "bench/busy_timeline", "2000001"]))

    with WebServer(tmp_path / "large.out") as web:
        refusal = web.ask("/v1/query", format="timeline")
        assert refusal.status == 400
        assert "has 2000016 events, and the limit is 2000000; ask for less time, or filter it" in refusal.text
        assert len(events_of(web, where="request.id == 5")) == 18


def test_collector_refuses_to_read_too_many_timelines(start_collector):
    collector = start_collector()
    large = recent(Builder(run="large").series().add(["f" * 4_100_000], MS, **thread("t", 11)).at(MS))
    for _ in range(33):
        large.message.id = os.urandom(16)
        assert collector.ask("/v1/batches", large.framed()).status == 204
    assert collector.ask("/v1/batches", recent(small(run="small")).framed()).status == 204

    refusal = collector.ask("/v1/query", format="timeline")
    assert refusal.status == 400 and "past the limit of 128 MiB; ask for less time, or one run" in refusal.text
    assert events_of(collector, run="small")


def test_view_in_chromium(kstrobe, tmp_path, start_collector):
    fleet, bare_fleet = start_collector(), start_collector()
    for host in "alpha", "beta":
        assert fleet.ask("/v1/batches", recent(small(host=host)).framed()).status in (200, 204)
    assert bare_fleet.ask("/v1/batches", recent(typical()).framed()).status in (200, 204)
    fill_spool(tmp_path / "spool", recent(typical()))
    fill_spool(tmp_path / "spool/runs", recent(small(run="uid-0", started_by="request")))
    wide = Builder().series()
    for cpu in range(200):
        wide.add(["spin"], MS, cpu=cpu, **thread("spinner", 100 + cpu)).at((cpu + 1) * MS)

    run_stories("timeline", small=small().save(tmp_path / "small.out"), summed=typical().save(tmp_path / "summed.out"),
                wide=wide.save(tmp_path / "wide.out"), spool=tmp_path / "spool", fleet=fleet.url + "/",
                bareFleet=bare_fleet.url + "/")
