# SPDX-License-Identifier: GPL-2.0
"""The collector's door: who may ask, what it refuses, and what it has promised once it has answered."""

import gzip
import http.client
import itertools
import os
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest

from batches import Builder, message_class, typical, zstd
from waiting import wait_for

TOKENS = {right: f"{right}-0123456789abcdef" for right in ("send", "read", "control")}


def fresh(builder=None):
    builder = builder or typical()
    builder.message.start_unix_ns = time.time_ns()
    return builder


def bearing(right):
    return {"Authorization": f"Bearer {TOKENS[right]}"}


@pytest.fixture
def token_files(tmp_path):
    """As an editor on Windows saves them."""
    for right, token in TOKENS.items():
        (tmp_path / right).write_bytes(f"\ufeff{token}\r\n".encode())
    return {"token-files": {right: str(tmp_path / right) for right in TOKENS}}


@pytest.fixture
def check(collector_program, tmp_path):
    def run(config, *flags):
        (tmp_path / "c.yaml").write_text(config)
        return subprocess.run([collector_program, "--config", "c.yaml", *flags], cwd=tmp_path, text=True,
                              capture_output=True, timeout=60)
    return run


def test_each_token_gives_its_own_right(start_collector, token_files, kstrobe, tmp_path):
    collector = start_collector(**token_files)
    asks = ("/v1/batches", fresh().framed()), ("/v1/query", None), ("/v1/upkeep", b"")

    def statuses(headers):
        return [collector.ask(path, body, headers=headers).status for path, body in asks]

    assert statuses({}) == [401, 401, 401]
    assert statuses({"Authorization": "Bearer " + TOKENS["read"][:-1]}) == [403, 403, 403]
    assert statuses(bearing("send")) == [204, 403, 403]
    assert statuses(bearing("read")) == [403, 200, 403]
    assert statuses(bearing("control")) == [403, 200, 204]
    assert "hot" in kstrobe("query", "--server", collector.url, "--token-file", tmp_path / "read").stdout
    assert "token to read" in kstrobe("query", "--server", collector.url, check=False).stderr


def test_pages_of_other_sites_cannot_use_a_collector_without_tokens(start_collector):
    collector = start_collector()

    for headers in {"Host": "site.example:7470"}, {"Origin": "http://site.example"}, {"Sec-Fetch-Site": "cross-site"}:
        assert collector.ask("/v1/status", headers=headers).status == 403
    assert collector.ask("/v1/status", headers={"Origin": collector.url}).status == 200
    assert collector.ask("/v1/status", headers={"Host": "LocalHost:1"}).status == 200


def test_tls(start_collector, kstrobe, tmp_path):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days 1 "
                   "-subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(), cwd=tmp_path, check=True,
                   capture_output=True)
    collector = start_collector(server={"certificate": str(tmp_path / "cert"), "key": str(tmp_path / "key")})

    assert collector.url.startswith("https://")
    trusting = kstrobe("query", "--server", collector.url, "--ca-file", tmp_path / "cert", check=False)
    assert "the collector has no batch of that time" in trusting.stderr
    assert "certificate" in kstrobe("query", "--server", collector.url, check=False).stderr


@pytest.mark.parametrize("config, words", [
    ("server: {listen: '0.0.0.0:7470'}", "c.yaml:1: server.listen is not on loopback, so the config needs token-files"),
    ("server: {listen: here}", "takes an IP address and a port"),
    ("server: {key: k}", "needs both certificate and key"),
    ("token-files: {read: c.yaml}", "must hold a token"),
    ("token-files: {read: read, send: read}", "has the same token as send"),
    ("retention:\n  raw: 100d", "hourly at least as long as raw"),
    ("\nstor: {}", "c.yaml:2: stor"),
    ("store: {place: 'ftp://127.0.0.1'}", "takes a URL"),
])
def test_mistaken_config(check, token_files, config, words):
    result = check(config, "--check")

    assert result.returncode == 2 and words in result.stderr, result.stderr


def test_good_config_is_checked_without_a_store(check, token_files, tmp_path):
    config = "server: {listen: '0.0.0.0:7470'}\ntoken-files: {send: send}\nstore: {place: data}"

    assert check(config, "--check").returncode == 0
    assert not (tmp_path / "data").exists()


def test_sqlite_store_is_one_collectors_and_a_later_schema_is_refused(start_collector, check, tmp_path):
    collector = start_collector(store={"place": str(tmp_path / "data")})
    assert "another kstrobe-collector uses" in check("store: {place: data}", "--listen", "127.0.0.1:0").stderr
    collector.stop()

    sqlite3.connect(tmp_path / "data/store.sqlite").execute("PRAGMA user_version = 999").connection.close()
    assert "has version 999 of the schema" in check("store: {place: data}", "--listen", "127.0.0.1:0").stderr


def chain(depth, sampled):
    """One stack of that depth, of which the last `sampled` nodes each have a sample."""
    builder = fresh(Builder()).series().add(["f"], 1)
    stacks, series = builder.message.stacks, builder.message.series[0]
    stacks.caller_distance.extend([1] * (depth - 1))
    stacks.location.extend([1] * (depth - 1))
    series.stack.extend(range(depth - sampled + 1, depth + 1))
    for column in series.label_set, series.weight, series.samples:
        column.extend([1] * sampled)
    return builder.framed()


def dated(seconds_ahead):
    builder = fresh()
    builder.message.start_unix_ns += seconds_ahead * 10**9
    return builder.framed()


def with_a_wild_id():
    builder = fresh()
    builder.message.series[0].stack[0] = 999
    return builder.framed()


@pytest.mark.parametrize("make_body, status, words", [
    (lambda: b"text", 400, "must be whole batches"),
    (lambda: fresh().framed()[:-9], 400, "must be whole batches"),
    (lambda: zstd(fresh().plain()[:-9]), 400, "batch 2 is cut short"),
    (with_a_wild_id, 400, "batch 2: it refers to stack 999"),
    (lambda: zstd(bytes(100 << 20)), 413, "may expand to"),
    (lambda: zstd(bytes(5 << 20)), 413, "200 times its size"),
    (lambda: fresh().framed() * 1024, 413, "at most 1024 batches"),
    (lambda: chain(40000, 1), 413, "deeper than the limit of 32768"),
    (lambda: chain(30000, 30000), 413, "more than the limit of 256 MiB"),
    (lambda: dated(7200), 422, "check the clocks"),
    (lambda: dated(-8 * 86400), 422, "retention.raw"),
])
def test_request_with_a_bad_batch_is_refused_whole(start_collector, make_body, status, words):
    collector = start_collector()

    answer = collector.ask("/v1/batches", fresh().framed() + make_body())
    assert answer.status == status and words in answer.text, answer.text
    assert collector.ask("/v1/query").status == 404


def test_bad_pprof(start_collector, kstrobe, tmp_path):
    collector = start_collector()
    (tmp_path / "folded").write_text("a;b 1\n")
    timeless = kstrobe("report", tmp_path / "folded", "-f", "pprof", text=False).stdout

    for body, parameters, words in ((b"", {}, "no pprof"), (timeless[:-5], {}, "gzip is cut"),
                                    (gzip.compress(bytes(5 << 20)), {}, "may expand"), (timeless, {}, "states no time"),
                                    (timeless, {"time": "1s", "label": "a"}, "KEY=VALUE"),
                                    (timeless, {"time": "1s", "label": ["a=b"] * 33}, "at most 32 labels")):
        assert words in collector.ask("/v1/pprof", body, **parameters).text
    assert collector.ask("/v1/pprof", timeless, time="1s").status == 204


def test_wishes_and_polls_have_limits(start_collector):
    collector = start_collector()
    wish, poll = message_class("kstrobe/v1/query.proto", "Wish"), message_class("kstrobe/v1/fleet.proto", "Poll")

    for path, message, words in (("/v1/sum", wish(keys=map(str, range(2049))), "at most 2048 labels"),
                                 ("/v1/sum", wish(cuts_unix_ms=range(65)), "at most 64 times"),
                                 ("/v1/sum", wish(bucket_ms=-1), "cannot be negative"),
                                 ("/v1/fleet/poll", poll(host={"name": "h" * 256}), "name of 1 to 255 bytes")):
        answer = collector.ask(path, message.SerializeToString())
        assert answer.status == 400 and words in answer.text, answer.text
    assert collector.ask("/v1/fleet/poll", poll(host={"name": "h" * 255}).SerializeToString()).status == 200


def test_damaged_hour_is_told_and_keeps_no_other_from_being_rolled_up(start_collector, tmp_path):
    collector = start_collector(store={"place": str(tmp_path / "data")})
    for hours, frames in (4, ["a", "b", "c"]), (2, ["whole"]):
        batch = fresh(Builder()).series().add(frames, 1)
        batch.message.start_unix_ns -= hours * 3600 * 10**9
        assert collector.ask("/v1/batches", batch.framed()).status == 204
    collector.stop()

    with closing(sqlite3.connect(tmp_path / "data/store.sqlite", isolation_level=None)) as store:
        # The first batch's stack, and any rollup that the collector's own first round has made.
        assert store.execute("DELETE FROM words WHERE length(value) = 3 * 8").rowcount == 1
        store.execute("DELETE FROM records WHERE kind = 'rollup'")
        collector.start()
        for answer in collector.ask("/v1/query", since="1d"), collector.ask("/v1/upkeep", b""):
            assert answer.status == 503 and "the store is damaged" in answer.text, answer.text
        assert store.execute("SELECT count(*) FROM records WHERE kind = 'rollup'").fetchone() == (1,)


def connect(collector):
    host, port = collector.address.split(":")
    return socket.create_connection((host, int(port)), timeout=120)


def announce(connection, route, header):
    """Sends no body. Returns the status, with the text of a refusal."""
    connection.sendall(f"{route} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n{header}\r\n\r\n".encode())
    with connection.makefile("rb") as answer:
        status = int(answer.readline().split()[1])
        return status, "" if status == 100 else answer.read().decode()


def test_body_is_refused_before_it_is_sent(start_collector):
    collector, file = start_collector(), "0" * 32

    def answer_to(route, header):
        with connect(collector) as connection:
            return announce(connection, route, header)

    assert answer_to("POST /v1/batches", "Transfer-Encoding: chunked")[0] == 411
    for route, limit in {"POST /v1/batches": 16 << 20, "POST /v1/pprof": 16 << 20, "POST /v1/sum": 1 << 20,
                         "POST /v1/fleet/poll": 256 << 10, "PUT /v1/fleet/config": 1 << 20,
                         "POST /v1/symbols/names": 1 << 20, f"POST /v1/symbols/files/{file}": 4 << 30,
                         f"POST /v1/symbols/claims/{file}": 512 << 20,
                         f"PUT /v1/symbols/sources/{file}": 256 << 20}.items():
        assert answer_to(route, f"Content-Length: {limit}") == (100, ""), route
        status, text = answer_to(route, f"Content-Length: {limit + 1}")
        assert status == 413 and f"takes a body of at most {limit} bytes" in text, text


def test_bodies_have_a_limit_together(start_collector):
    collector = start_collector()

    with ExitStack() as held:
        for _ in range(64):
            connection = held.enter_context(connect(collector))
            assert announce(connection, "POST /v1/batches", f"Content-Length: {16 << 20}") == (100, "")
        status, text = announce(held.enter_context(connect(collector)), "POST /v1/batches", "Content-Length: 1")
        assert status == 503 and "the server is busy" in text

    def is_admitted():
        with connect(collector) as connection:
            return announce(connection, "POST /v1/batches", f"Content-Length: {16 << 20}")[0] == 100

    wait_for(is_admitted)


def test_connection_past_the_limit_is_closed(start_collector):
    collector = start_collector()

    with ExitStack() as held:
        *_, last, past = [held.enter_context(connect(collector)) for _ in range(901)]
        with suppress(ConnectionError):
            past.sendall(b"GET /v1/status HTTP/1.0\r\n\r\n")
            assert past.recv(1) == b""
        assert announce(last, "POST /v1/batches", "Content-Length: 1") == (100, "")


def test_killed_collector_has_all_that_it_acknowledged_and_doubles_nothing(collector):
    template, numbers = fresh(Builder()).series().add(["main"], 1, number=0), itertools.count()
    bodies, acknowledged = [], set()
    for _ in range(400):
        template.message.id = os.urandom(16)
        template.message.label_sets[-1].labels[0].number = len(bodies)
        bodies.append(template.framed())

    def send_until_it_dies():
        try:
            while ((number := next(numbers)) < len(bodies) and
                   collector.ask("/v1/batches", bodies[number]).status == 204):
                acknowledged.add(number)
        except (OSError, http.client.HTTPException):
            pass

    def stored():
        return {row["number"]: row["weight"] for row in collector.ask("/v1/query", by="number").json()["rows"]}

    senders = [threading.Thread(target=send_until_it_dies) for _ in range(8)]
    for sender in senders:
        sender.start()
    while len(acknowledged) < 40 and senders[0].is_alive():
        time.sleep(0.001)
    collector.kill()
    for sender in senders:
        sender.join()
    collector.start()

    assert acknowledged and acknowledged <= stored().keys()
    assert collector.ask("/v1/batches", b"".join(bodies)).status == 204
    assert stored() == dict.fromkeys(range(len(bodies)), 1)
