# SPDX-License-Identifier: GPL-2.0
"""The collector answers as `kstrobe report` does on the same batches, from raw rows and from rollups alike."""

import gzip
import json
import os
import random
import time
from urllib.parse import unquote

import pytest

from batches import KERNEL, MARKER, Builder, Frame, named, typical, TYPICAL_FOLDED, zstd
from web_servers import WebServer

HOUR = 3600
THIS_HOUR = int(time.time()) // HOUR * HOUR
EARLIER = THIS_HOUR - 5 * HOUR
FRAMES = ["main", "serve", "parse", named("memcpy", "/lib/libc.so.6"), named("__x64_sys_read", "[kernel]", KERNEL),
          Frame((("outer", "a.c", 3), ("inner", "a.h", 9)), "/usr/bin/app", 0x40),
          Frame(binary="/usr/bin/xz", offset=7),
          *(named(name, "", MARKER) for name in ("[incomplete]", "[truncated]", "[woken by]"))]
MAX_SUMS = 2**22


def at(seconds, builder):
    builder.message.start_unix_ns = int(seconds * 10**9)
    return builder


def send(collector, *builders):
    answer = collector.ask("/v1/batches", b"".join(builder.framed() for builder in builders))
    assert answer.status == 204, answer.text


def random_fleet():
    dice = random.Random(6)
    for number in range(24):
        batch = at(EARLIER + number * 430, Builder(10**10, host=f"h{number % 3}", run="cpu", started_by="schedule"))
        for event, unit, profiler in ("timer", "nanoseconds", "cpu"), ("page-faults", "events", "faults"):
            batch.series(event, unit, profiler=profiler, frequency_hz=19)
            for _ in range(12):
                labels = {"service": dice.choice(["web", "db", "mail"]), "thread": dice.choice("ab"),
                          "pid": dice.randrange(4), "host": "odd"}
                batch.add(dice.choices(FRAMES, k=dice.randrange(5)), dice.choice([1000, dice.randrange(10**6)]),
                          dice.randrange(1, 4), **dict(dice.sample(sorted(labels.items()), dice.choice([2, 3, 3, 4]))))
        batch.message.series[0].losses.add(cause="ring_full", samples=number % 2, weight=number % 2 * 1000)
        batch.message.series[0].throttled = 2
        yield batch


QUERIES = [
    {},
    {"event": "page-faults", "value": "samples"},
    {"by": "service"},
    {"by": "service,function,line", "where": "service != db"},
    {"by": "host,thread"},
    {"by": "leaf.binary,pid(2)"},
    {"where": "service == web or thread == a"},
    {"where": "not (host == h1 and pid > 1)", "by": "host"},
    {"where": ["service == web or service == db", "function == memcpy"]},
    {"where": "not (service =~ ^w or function == parse)"},
    {"where": "service == none and thread == a"},
    {"where": "not has(service)", "by": "thread"},
    {"by": "time(1h),service"},
    {"by": "time(10m)", "where": "thread == b"},
    {"where": f"time >= @{EARLIER + 1000} and time < @{EARLIER + 2 * HOUR} or service == db", "by": "service"},
    {"format": "folded", "lines": ""},
    {"format": "folded", "by": "service", "schema": "syscalls", "where": "service == web or has(syscall)"},
    {"by": "thread", "where": "host != h0 or pid >= 2 and not service =~ b$"},
    {"by": "host", "where": "function == parse and pid != 1"},
    {"by": "host", "schema": "remove kind == user"},
    {"by": "host", "schema": "fold function == main\ntag step = early at function == parse"},
    {"by": "step", "schema": "tag step = early at function == parse"},
    {"by": "side", "schema": "tag step = early at function == parse\ntag side = left where step == early"},
    {"by": "side", "where": "pid != 0", "schema": "tag side = left where pid == 2"},
]
SURVEYS = [
    {},
    {"event": "page-faults", "value": "samples", "lines": ""},
    {"where": "host != h0 or pid >= 2 and not service =~ b$"},
    {"where": f"time >= @{EARLIER + 1000} or thread == a"},
    {"where": "service == none"},
    {"where": "function == parse and pid != 1"},
    {"schema": "remove kind == user"},
    {"schema": "rename parse to read where pid == 2\ntag side = left where host == h1", "where": "pid != 0"},
    {"schema": "tag step = early at function == parse"},
]


def comparable(text):
    if not text.startswith("{"):
        return sorted(text.splitlines())
    report = json.loads(text)
    summary = "samples", "weight", "unit", "lost", "throttled", "incomplete", "truncated"
    return {**{key: report[key] for key in summary},
            "unfiltered": report.get("unfiltered"), "rows": sorted(report["rows"], key=json.dumps)}


def flags_of(query, folder):
    """A command takes rules in a file."""
    if " " in query.get("schema", ""):
        (folder / "own.schema").write_text(query["schema"])
        query = {**query, "schema": folder / "own.schema"}
    return [f"--{name}={value}" if value else f"--{name}" for name, values in query.items()
            for value in (values if isinstance(values, list) else [values])]


def test_answers_are_those_of_report_before_and_after_rolling_up(collector, kstrobe, tmp_path):
    batches = list(random_fleet())
    (tmp_path / "all").write_bytes(b"".join(batch.framed() for batch in batches))
    queries = [{"format": "json", **query} for query in QUERIES]
    expected = [comparable(kstrobe("report", tmp_path / "all", *flags_of(query, tmp_path)).stdout)
                for query in queries]

    def check():
        for query, wanted in zip(queries, expected):
            answer = collector.ask("/v1/query", since="1d", **query)
            assert answer.status == 200, (query, answer.text)
            assert comparable(answer.text) == wanted, query
            shown = kstrobe("query", "--server", collector.url, "--since", "1d", *flags_of(query, tmp_path))
            assert comparable(shown.stdout) == wanted, query

    send(collector, *batches[1:])
    assert collector.ask("/v1/upkeep", b"").status == 204
    # The first comes after its hour was rolled up, and others come twice.
    send(collector, *batches[:5])
    check()
    assert collector.ask("/v1/upkeep", b"").status == 204
    check()


def test_surveys_are_those_of_the_files(collector, kstrobe, tmp_path):
    def survey(server, query):
        answer = server.ask("/v1/query", since="1d", format="survey", **query)
        assert answer.status == 200, (query, answer.text)
        # Files add up their batches' durations, and a collector gives their span.
        return {**answer.json(), "duration_ns": None}

    batches = list(random_fleet())
    (tmp_path / "all").write_bytes(b"".join(batch.framed() for batch in batches))
    send(collector, *batches)
    assert collector.ask("/v1/upkeep", b"").status == 204

    with WebServer(tmp_path / "all") as files:
        for query in SURVEYS:
            assert survey(collector, query) == survey(files, query), query
        assert all(survey(files, {})[state]["weight"] for state in ("incomplete", "truncated"))


def test_hosts_times_stacks_may_be_past_the_limit_of_sums(collector, kstrobe):
    hosts, side = 1100, 64
    batch = at(time.time(), Builder(host="h")).series()
    roots = [named("[incomplete]", "", MARKER), named("[truncated]", "", MARKER), *map(named, map(str, range(2, side)))]
    leaves = [batch.location(named(f"leaf{number}")) for number in range(side)]
    for root in [batch.stack(0, batch.location(frame)) for frame in roots]:
        for leaf in leaves:
            batch.sample(batch.stack(root, leaf), 0, 1)
    name = list(batch.message.strings).index("h")

    def of_host(number):
        batch.message.id, batch.message.strings[name] = os.urandom(16), f"h{number}"
        return batch.plain()

    assert (hosts - 1) * side**2 > MAX_SUMS
    for first in range(0, hosts, 50):
        assert collector.ask("/v1/batches", zstd(b"".join(map(of_host, range(first, first + 50))))).status == 204

    table = json.loads(kstrobe("query", "--server", collector.url, "--by", "host", "-f", "json").stdout)
    assert {row["host"]: row["weight"] for row in table["rows"]} == {f"h{number}": side**2 for number in range(hosts)}
    assert table["incomplete"]["weight"] == table["truncated"]["weight"] == hosts * side

    survey = collector.ask("/v1/query", format="survey", where="host != h0").json()
    assert [(tally["key"], tally["distinct"]) for tally in survey["labels"]] == [("host", hosts - 1)]
    assert dict(survey["leaf_functions"]["values"]) == {f"leaf{number}": (hosts - 1) * side for number in range(side)}

    # Stacks by host must all be told apart. ClickHouse takes too long to count that far.
    if "://" not in collector.sections["store"]["place"]:
        refusal = collector.ask("/v1/query", format="folded", by="host")
        assert refusal.status == 400 and f"limit of {MAX_SUMS}" in refusal.text, refusal.text[:200]


def test_range_takes_the_batches_whose_middle_is_in_it(collector):
    send(collector, *(at(EARLIER + offset, Builder(10**10)).series().add(["f"], weight)
                      for offset, weight in ((-6, 1), (-5, 10), (HOUR, 100), (2 * HOUR, 1000))))
    collector.ask("/v1/upkeep", b"")

    report = collector.ask("/v1/query", since=f"@{EARLIER}", until=f"@{EARLIER + 2 * HOUR + 5}").json()
    assert report["weight"] == 110
    assert (report["start_unix_ns"], report["duration_ns"]) == ((EARLIER - 5) * 10**9, (HOUR + 15) * 10**9)


def test_middle_is_found_before_it_is_rounded(collector):
    batch = Builder(1_200_000).series().add(["f"], 7)
    batch.message.start_unix_ns = EARLIER * 10**9 - 500_000
    send(collector, batch)

    assert collector.ask("/v1/query", since=f"@{EARLIER}").json()["weight"] == 7


def test_requests_and_triggered_runs_count_only_when_named(collector):
    send(collector, *(at(time.time(), Builder(run=run, started_by=way)).series().add(["f"], weight)
                      for run, way, weight in (("cpu", "schedule", 1), ("hot", "trigger", 10), ("r1", "request", 100))))

    assert [collector.ask("/v1/query", run=run).json()["weight"] for run in ("", "HOT", "request")] == [1, 10, 100]
    assert collector.ask("/v1/query", run="other").status == 404


def test_shared_library_gets_its_total_over_services_at_different_rates(collector, kstrobe):
    deflate = named("deflate", "/lib/libz.so.1")
    slow = at(time.time(), Builder(host="a")).series(frequency_hz=10).add(["web", deflate], 3 * 10**8, 3, service="web")
    fast = at(time.time(), Builder(host="b")).series(frequency_hz=1000).add(["db", deflate], 10**8, 100, service="db")
    send(collector, slow.add(["web"], 10**9, 10, service="web"), fast)

    shown = kstrobe("query", "--server", collector.url, "--where", "binary == libz.so.1", "--by", "service",
                    "-f", "json")
    assert {row["service"]: row["weight"] for row in json.loads(shown.stdout)["rows"]} == {"web": 3e8, "db": 1e8}


def test_every_format_is_served(collector, kstrobe, tmp_path):
    timed = at(time.time() - 5, Builder(host="beta")).series("requests", profiler="requests")
    timed.add([], 7000, tid=3, pid=3, endpoint="/a", **{"request.latency": 7000}).at(100, 7000)
    send(collector, at(time.time(), typical()), timed)

    def ask(format, **more):
        answer = collector.ask("/v1/query", format=format, **more)
        assert answer.status == 200, answer.text
        return answer

    assert ask("folded").text == TYPICAL_FOLDED
    assert "60.00%" in ask("top").text and "hot" in ask("tree").text
    assert "mid" in ask("callers", function="hot").text
    assert [row["function"] for row in ask("json", function="hot").json()["callers"]] == ["mid"]
    assert ask("html").headers["Content-Type"].startswith("text/html") and "ksys_write" in ask("html").text
    assert "/a" in ask("latency").text and "7.0 us" in ask("latency").text
    assert any(event.get("name") == "/a" for event in ask("trace").json()["traceEvents"])
    assert "/a" in kstrobe("query", "--server", collector.url, "-f", "trace", "--where", "time > 0s").stdout
    (tmp_path / "pprof").write_bytes(ask("pprof", event="timer").body)
    assert kstrobe("report", tmp_path / "pprof", "-f", "folded").stdout == TYPICAL_FOLDED
    assert "--event picks one of the others: requests" in unquote(ask("json").headers["Kstrobe-Notice"])


def test_labelled_pprof_counts_once(collector, kstrobe, tmp_path):
    pprof = kstrobe("report", at(time.time(), typical()).save(tmp_path / "a"), "-f", "pprof", text=False).stdout

    for body, service in (pprof, "one"), (gzip.decompress(pprof), "one"), (pprof, "two=2"):
        assert collector.ask("/v1/pprof", body, label=[f"service={service}", "zone=z"]).status == 204

    rows = collector.ask("/v1/query", by="service", where="zone == z").json()["rows"]
    assert {row["service"]: row["weight"] for row in rows} == {"one": 10**9, "two=2": 10**9}


def test_hostile_names_stay_text(collector):
    names = ["'); DROP TABLE rows; --", "\\'", '" OR 1=1', "a\r\nSet-Cookie: b", "{x:String}%s?", "\t\\N", "ü" * 3000]
    batch = at(time.time(), Builder(host=names[0], notices=names))
    for number, name in enumerate(names):
        batch.series(name).add([name], 2**number, service=name, **{name: name})
    send(collector, batch)

    for number, name in enumerate(names):
        answer = collector.ask("/v1/query", event=name, by="service,host,function")
        [row] = answer.json()["rows"]
        assert (row["service"], row["host"], row["function"], row["weight"]) == (name, names[0], name, 2**number)
    assert "Set-Cookie" not in collector.ask("/v1/query").headers
    assert collector.ask("/v1/query", event=names[0], where='service == "\\" OR 1=1"').json()["weight"] == 0


def test_old_samples_stay_by_service_and_hour_and_then_go(start_collector, store):
    first = start_collector(store=store, retention={"raw": "90d", "hourly": "90d"})
    send(first, *(at(THIS_HOUR - days * 24 * HOUR + 60, Builder(host="h")).series()
                  .add([f"f{days}"], weight, service="s")
                  for days, weight in ((60, 100), (10, 10), (1, 1))))
    first.stop()
    second = start_collector(store=store, retention={"raw": "3d", "hourly": "30d"})
    assert second.ask("/v1/upkeep", b"").status == 204

    assert second.ask("/v1/query", since="90d", format="folded", by="service").text == "s;f1 1\ns;f10 10\n"
    by_host = second.ask("/v1/query", since="90d", format="folded", by="host")
    assert by_host.text == "h;f1 1\n" and "past retention.raw" in unquote(by_host.headers["Kstrobe-Notice"])
    survey = second.ask("/v1/query", since="90d", format="survey").json()
    assert (survey["weight"], survey["functions"]["values"]) == (1, [["f1", 1]])
    late = second.ask("/v1/batches", at(THIS_HOUR - 10 * 24 * HOUR + 70, typical()).framed())
    assert (late.status, "retention.raw" in late.text) == (422, True)
    second.stop()

    # They are deleted, and not merely hidden.
    third = start_collector(store=store, retention={"raw": "90d", "hourly": "90d"})
    assert third.ask("/v1/query", since="90d", format="folded", by="service").text == "s;f1 1\ns;f10 10\n"


def test_collectors_own_schemas_apply_to_every_query(start_collector, tmp_path):
    (tmp_path / "own.schema").write_text("tag heat = high at function == hot\n")
    collector = start_collector(schemas=str(tmp_path / "own.schema"))
    send(collector, at(time.time(), typical()))

    for where in "heat == high", "heat.at =~ ^hot":
        assert collector.ask("/v1/query", where=where).json()["weight"] == 600_000_000
    assert {row["heat"]: row["weight"] for row in collector.ask("/v1/query", by="heat").json()["rows"]} == {
        "high": 600_000_000, None: 400_000_000}
    assert {tally["key"]: tally["total"] for tally in collector.ask("/v1/query", format="survey").json()["labels"]}[
        "heat"] == 600_000_000
    assert "mid" not in collector.ask("/v1/query", format="folded", schema="remove function == mid").text


def test_label_that_the_collectors_schema_compares_keeps_its_values(start_collector, tmp_path):
    (tmp_path / "own.schema").write_text("tag side = left where pid == 2\n")
    collector = start_collector(schemas=str(tmp_path / "own.schema"))
    send(collector, at(time.time(), Builder()).series().add(["f"], 1, pid=1).add(["f"], 10, pid=2))

    rows = collector.ask("/v1/query", by="side", where="pid > 0").json()["rows"]
    assert {row["side"]: row["weight"] for row in rows} == {"left": 10, None: 1}


@pytest.mark.parametrize("parameters, status, words", [
    ({"where": "servce == a"}, 400, "no sample has a label 'servce'"),
    ({"where": "a =="}, 400, "--where"),
    ({"format": "xml"}, 400, "takes top|"),
    ({"since": "soon"}, 400, "since takes a time ago"),
    ({"since": "13344d"}, 400, "up to 36 years"),
    ({"since": "1m", "until": "2m"}, 400, "until must be later than since"),
    ({"schema": "/etc/passwd"}, 400, "there is no schema /etc/passwd"),
    ({"event": "cycles"}, 400, "it has timer"),
    ({"rows": "-1"}, 400, "rows takes"),
    ({"wehre": "a"}, 400, "no parameter 'wehre'"),
    ({"since": "2020-01-01", "until": "2020-01-02"}, 404, "no batch of that time"),
])
def test_mistaken_query(start_collector, parameters, status, words):
    collector = start_collector()
    send(collector, at(time.time(), typical()))

    answer = collector.ask("/v1/query", **parameters)
    assert answer.status == status and words in answer.text, answer.text
