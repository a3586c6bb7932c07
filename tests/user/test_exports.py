# SPDX-License-Identifier: GPL-2.0
"""What kstrobed posts to an OTLP receiver and to Pyroscope."""

import gzip
import random
import re
from collections import Counter

import pytest

from batches import Builder, Frame, named, typical
from checkout import BUILD, make
from daemons import Daemon, fill_spool
from exports import Sample, attributes_of, otlp_message, otlp_samples, pprof_samples, read_otlp, read_pprof
from receivers import Receiver

CPU = "cpu/nanoseconds"
TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

pytestmark = pytest.mark.usefixtures("programs")


@pytest.fixture(scope="module")
def programs(kstrobe):
    make(BUILD / "bin/kstrobed")


@pytest.fixture
def export(tmp_path_factory):
    """export(sink, builder, ...) gives the posts that a daemon makes of those batches. Keywords are the sink's keys."""
    def run(sink, *builders, **keys):
        folder = tmp_path_factory.mktemp("export")
        fill_spool(folder / "spool", *builders)
        fill_spool(folder / "spool/runs", Builder(started_by="request").series().add(["asked_for"], 1))
        with Receiver() as receiver, Daemon(folder, **{sink: {"url": receiver.url, **keys}}) as daemon:
            daemon.await_pushed(sink, sent_batches=len(builders))
        return receiver.posts
    return run


def test_otlp_request(export):
    post, = export("otlp", typical(), headers={"X-Scope-OrgID": "team a"})
    request = read_otlp(post.body)
    profile, = request.resource_profiles[0].scope_profiles[0].profiles

    def labels(thread, pid, cpu):
        return {"host.name": "alpha", "thread.name": thread, "process.pid": pid, "cpu.logical_number": cpu}

    assert post.path == "/v1development/profiles"
    assert [post.headers[name] for name in ("Content-Type", "Content-Encoding", "X-Scope-OrgID")] == [
        "application/x-protobuf", "gzip", "team a"]
    assert (profile.time_unix_nano, profile.duration_nano, profile.period) == (17 * 10**17, 10**9, 10**9 // 99)
    assert list(otlp_samples(request)) == [Sample(CPU, labels("app", 10, 0), "main;mid;hot", 600_000_000),
                                           Sample(CPU, labels("app", 10, 1), "main;write;ksys_write", 250_000_000),
                                           Sample(CPU, labels("xz", 11, 0), "[incomplete];xz+0x1f", 100_000_000),
                                           Sample(CPU, labels("idle", 0, 1), "[no stack]", 50_000_000)]


def test_otlp_sample_has_the_field_numbers_of_1_10(export):
    """They are those that moved last: stack 1, attributes 2, link 3 and values 4."""
    post, = export("otlp", Builder().series().add(["main"], 99, pid=5, trace_id=TRACE, span_id=SPAN))

    assert bytes([1 << 3, 1, 2 << 3 | 2, 1, 1, 3 << 3, 1, 4 << 3 | 2, 1, 99]) in gzip.decompress(post.body)


def test_otlp_frames_links_and_losses(export):
    inlined = Frame((("outer", "a.c", 3), ("inner", "a.h", 9)), "/usr/bin/app", 0x40, build_id="abcd")
    builder = (Builder().series().add([named("f", "[python]"), inlined], 1, trace_id=TRACE, span_id=SPAN)
               .add([], 2, trace_id="x" * 32, span_id=SPAN, **{"service.name": "pretender"}))
    builder.message.series[0].losses.add(cause="ring_full", samples=3)
    builder.message.lines.start_line.extend([0, 2, 7])
    request = read_otlp(export("otlp", builder)[0].body)
    tables, profile = request.dictionary, request.resource_profiles[0].scope_profiles[0].profiles[0]
    leaf, root = (tables.location_table[index]
                  for index in tables.stack_table[profile.samples[0].stack_index].location_indices)
    mapping, link = tables.mapping_table[leaf.mapping_index], tables.link_table[profile.samples[0].link_index]

    assert [(tables.string_table[tables.function_table[line.function_index].filename_strindex], line.line)
            for line in leaf.lines] == [("a.h", 9), ("a.c", 3)]
    assert [tables.function_table[line.function_index].start_line for line in leaf.lines] == [7, 2]
    assert [attributes_of(each, tables)["profile.frame.type"] for each in (leaf, root)] == ["native", "cpython"]
    assert (tables.string_table[mapping.filename_strindex], leaf.address, mapping.memory_limit) == (
        "/usr/bin/app", 0x40, 0x41)
    assert attributes_of(mapping, tables) == {"process.executable.build_id.gnu": "abcd"}
    assert (link.trace_id.hex(), link.span_id.hex(), profile.samples[1].link_index) == (TRACE, SPAN, 0)
    assert [sample.labels for sample in otlp_samples(request)] == [{}, {"trace_id": "x" * 32, "span_id": SPAN}]
    assert "lost 3 samples (ring_full)" in attributes_of(profile, tables)["kstrobe.losses"]


def random_batches():
    """With the weight that each type, service, thread and stack has in all of them."""
    dice, builders, weights = random.Random(6), [], Counter()
    events = {("cpu", "timer:u", "nanoseconds"): CPU, ("offcpu", "offcpu", "nanoseconds"): "off_cpu/nanoseconds",
              ("faults", "page-faults", "events"): "page_faults/count",
              ("cpu", "cycles:u", "cycles"): "cycles_u/count", ("lbr", "cycles:u", "cycles"): "lbr_cycles_u/count",
              ("heap", "alloc-bytes", "bytes"): "alloc_bytes/bytes"}
    for _ in range(8):
        builders.append(Builder(host="a"))
        for (profiler, event, unit), kind in dice.sample(sorted(events.items()), dice.randint(1, 5)):
            builders[-1].series(event, unit, profiler=profiler)
            for _ in range(dice.randrange(30)):
                stack = dice.choices(["main", "f\n\"", "größe"], k=dice.randrange(4))
                service, thread, weight = dice.choice(["web", "db"]), dice.choice("ab"), dice.randrange(1, 2**40)
                builders[-1].add(stack, weight, service=service, thread=thread, pid=dice.randrange(3))
                weights[kind, service, thread, ";".join(stack) or "[no stack]"] += weight
    return builders, weights


def test_otlp_keeps_every_weight_and_the_rules_of_its_tables(export):
    builders, expected = random_batches()
    posts = export("otlp", *builders, labels="thread")
    weights, ids = Counter(), []

    for request in (read_otlp(post.body) for post in posts):
        samples = list(otlp_samples(request))
        assert len({repr(sample[:3]) for sample in samples}) == len(samples)
        for kind, labels, stack, weight in samples:
            assert labels.keys() == {"host.name", "service.name", "thread.name"}
            weights[kind, labels["service.name"], labels["thread.name"], stack] += weight
        ids += [profile.profile_id for resource in request.resource_profiles
                for profile in resource.scope_profiles[0].profiles]

        tables = {field.name: [entry.encode() if isinstance(entry, str) else entry.SerializeToString()
                               for entry in table] for field, table in request.dictionary.ListFields()}
        assert tables.pop("link_table") == [b"\x0a\x10" + bytes(16) + b"\x12\x08" + bytes(8)]
        assert [(table[0], len(table) - len(set(table))) for table in tables.values()] == [(b"", 0)] * 6

    assert weights == expected
    assert len(set(ids)) == len(ids) and {len(each) for each in ids} == {16}
    assert [post.body for post in export("otlp", *builders, labels="thread")] == [post.body for post in posts]


def test_otlp_refusals_are_counted_and_not_repeated(tmp_path):
    def partly(count):
        response = otlp_message("Response")(partial_success={"rejected_profiles": count, "error_message": "too old"})
        return 200, {}, response.SerializeToString()

    fill_spool(tmp_path / "spool", b"no frame", *(typical() for _ in range(5)))
    with Receiver((400, {}, b""), (500, {}, b""), partly(1), partly(0)) as receiver, \
            Daemon(tmp_path, otlp={"url": receiver.url}) as daemon:
        assert daemon.await_pushed("otlp", sent_batches=2)["refused_batches"] == 4
        assert "the server rejects 1 of its profiles: too old" in daemon.status
        assert "a batch is skipped: it is damaged in the spool" in daemon.log

    assert len(receiver.posts) == 5


def test_pyroscope_request(export):
    post, = export("pyroscope", Builder(10**10, host="alpha", kernel="6.12").series(frequency_hz=19)
                   .add(["main", "f"], 30, 3, service="web", pid=1, state="running")
                   .add(["main", "f"], 40, 4, service="web", pid=2, state="running"))
    profile = read_pprof(post.body)

    assert (post.path, post.parameters) == ("/ingest", {"name": "web", "from": "1700000000", "until": "1700000010",
                                                        "format": "pprof", "spyName": "kstrobe"})
    assert list(pprof_samples(profile)) == [Sample(CPU, {"host": "alpha", "state": "running"}, "main;f", 70)]
    assert (profile.sample[0].value[0], profile.time_nanos, profile.period) == (7, 17 * 10**17, 10**9 // 19)
    assert profile.string_table[profile.period_type.type] == "cpu"


def test_pyroscope_gets_every_weight(export):
    builders, expected = random_batches()
    weights = Counter()

    for post in export("pyroscope", *builders, labels=["thread"]):
        for kind, labels, stack, weight in pprof_samples(read_pprof(post.body)):
            weights[kind, post.parameters["name"], labels["thread"], stack] += weight

    assert weights == expected


def test_pyroscope_gets_names_and_sizes_that_it_takes(export):
    builder = Builder().series()
    for service in "a{__name__=x}&until=1\r\n", "ä", "ö", "s" * 9000:
        builder.add(["main"], 1, service=service, __name__="mine", **{"request.kind": "€" * 3000})
    for number in range(4001):
        builder.add([], 1, service="big", pid=number)
    posts = export("pyroscope", builder, labels=["request.kind", "pid"])
    profiles = [read_pprof(post.body) for post in posts]
    samples = [sample for profile in profiles for sample in pprof_samples(profile)]

    assert all(re.fullmatch(r"[\w./-]{1,500}", post.parameters["name"], re.ASCII) for post in posts)
    assert [len(profile.sample) for profile in profiles] == [1, 1, 1, 1, 4000, 1]
    assert len({(post.parameters["name"], profile.time_nanos // 10**6) for post, profile in zip(posts, profiles)}) == 6
    assert [sample.labels for sample in samples] == [{"request_kind": "€" * 500}] * 4 + [
        {"pid": str(number)} for number in range(4001)]
