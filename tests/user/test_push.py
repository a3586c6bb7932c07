# SPDX-License-Identifier: GPL-2.0
"""kstrobed pushes its spool: what arrives after crashes, outages and refusals, and what it says meanwhile."""

import json
import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from batches import Builder
from checkout import BUILD, make
from collectors import Collector
from daemons import Daemon, fill_spool
from receivers import Receiver
from waiting import wait_for

SINKS = ["collector", "otlp", "pyroscope"]
TOKEN = "0123456789abcdef-send"
OUTAGE_S = 60
WORK = "import time\nwhile True: sum(range(100000)); time.sleep(0.05)"

pytestmark = pytest.mark.usefixtures("programs")


@pytest.fixture(scope="module")
def programs(kstrobe, collector_program):
    make(BUILD / "bin/kstrobed")


@pytest.fixture(scope="module")
def sampling():
    """A daemon's flags, by which it makes five batches a second of a process of ours."""
    with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", sys.executable, "-c", WORK]) as worker:
        yield "-p", worker.pid, "-e", "timer:u", "-F", 999, "--unwind", "fp", "--window", "200ms", "--rotate", "2s"
        worker.kill()


def batch(weight, age_s=0):
    builder = Builder(host="a", run="cpu", started_by="schedule").series().add(["main"], weight, service="web")
    builder.message.start_unix_ns = time.time_ns() - (age_s + 2) * 10**9
    return builder


def stored_weight(collector):
    return collector.ask("/v1/query", format="json").json()["weight"]


def keep_port(collector):
    """While it is down, connections are refused, and no other program is given its port."""
    keeper = socket.socket()
    keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    host, port = collector.address.split(":")
    keeper.bind((host, int(port)))
    return keeper


def assert_has_all_once(collector, daemon, kstrobe):
    """A daemon that samples nothing sends what the last one has left."""
    daemon.stop()
    daemon.flags = []
    daemon.start()
    wait_for(lambda: not list(daemon.folder.glob("spool/pending/*")))
    spooled = json.loads(kstrobe("query", "--dir", daemon.folder / "spool", "-f", "json", "--by", "time(1s)").stdout)
    wait_for(lambda: stored_weight(collector) >= spooled["weight"] and
             not daemon.pushed("collector")["backlog_batches"])
    stored = collector.ask("/v1/query", format="json", by="time(1s)").json()

    assert spooled["samples"] > 0
    assert [stored[key] for key in ("samples", "weight", "rows")] == [spooled[key] for key in
                                                                      ("samples", "weight", "rows")]


@pytest.fixture(scope="module")
def outage(programs, sampling, tmp_path_factory):
    """It begins with the first test and ends in the last, so the others run during its minute."""
    with ExitStack() as stack:
        collector = stack.enter_context(Collector(tmp_path_factory.mktemp("collector")))
        daemon = stack.enter_context(Daemon(tmp_path_factory.mktemp("out"), *sampling,
                                            collector={"url": collector.url}))
        daemon.await_pushed("collector", sent_batches=3)
        collector.kill()
        stack.enter_context(keep_port(collector))
        yield collector, daemon, time.monotonic()


def test_outage_shows_in_status(outage):
    collector, daemon, _ = outage
    figures = daemon.await_pushed("collector", failed_attempts=1, backlog_batches=2)

    assert figures["failing"] == 1 and figures["backlog_bytes"] > 0
    assert f"it cannot send: no whole answer from {collector.url}" in daemon.status


def test_collector_and_daemon_killed_mid_stream(collector, sampling, kstrobe, tmp_path):
    dice = random.Random(6)
    with Daemon(tmp_path, *sampling, collector={"url": collector.url}) as daemon:
        for victim in [collector, daemon] * 4:
            daemon.await_pushed("collector", sent_batches=daemon.pushed("collector")["sent_batches"] + 2)
            time.sleep(dice.uniform(0, 0.2))
            victim.kill()
            victim.start()

        assert_has_all_once(collector, daemon, kstrobe)


def test_batches_whose_acknowledgement_never_came_count_once(start_collector, tmp_path):
    collector, killed = start_collector(), threading.Event()
    fill_spool(tmp_path / "spool", batch(1), batch(20))

    def relay(post):
        """It hangs up on the first, and the second's sender dies while it waits."""
        turn, status = len(receiver.posts), collector.ask(post.path, post.body).status
        if turn == 2:
            killed.wait(120)
        return (status, {}, b"") if turn > 2 else None

    with Receiver() as receiver:
        receiver.answer = relay
        with Daemon(tmp_path, collector={"url": receiver.url}) as daemon:
            wait_for(lambda: len(receiver.posts) == 2)
            daemon.kill()
            killed.set()
            daemon.start()
            daemon.await_pushed("collector", sent_batches=2)

    assert len(receiver.posts) == 3 and len({post.body for post in receiver.posts}) == 1
    assert stored_weight(collector) == 21


@pytest.mark.parametrize("sink", SINKS)
def test_next_daemon_goes_on_after_the_last_acknowledged_batch(sink, tmp_path):
    file = fill_spool(tmp_path / "spool", batch(1))
    with Receiver() as receiver, Daemon(tmp_path, **{sink: {"url": receiver.url}}) as daemon:
        daemon.await_pushed(sink, sent_batches=1)
        daemon.kill()
        fill_spool(file.parent, file.read_bytes(), batch(2), batch(3).framed()[:40])
        fill_spool(file.parent, batch(4), number=2)
        daemon.start()
        daemon.await_pushed(sink, sent_batches=2)

    assert len(receiver.posts) == len({post.body for post in receiver.posts}) == 3


def test_refused_batches_keep_no_others_back(start_collector, tmp_path):
    collector = start_collector()
    damaged = bytearray(batch(4000).framed())
    damaged[-1] ^= 1
    fill_spool(tmp_path / "spool", batch(1), bytes(damaged), batch(20), batch(5000, age_s=400 * 86400), batch(300))

    with Daemon(tmp_path, collector={"url": collector.url}) as daemon:
        figures = daemon.await_pushed("collector", sent_batches=3)
        status = daemon.status

    assert (figures["refused_batches"], figures["backlog_batches"], figures["failing"]) == (2, 0, 0)
    assert "lost: 2 refused" in status and "older than the collector's retention.raw" in status
    assert stored_weight(collector) == 321


def test_batch_that_is_too_large_for_a_collector_is_skipped(tmp_path):
    large = batch(1)
    large.message.strings.append(random.Random(1).randbytes(17 << 20).hex())
    fill_spool(tmp_path / "spool", large, batch(20))

    with Receiver() as receiver, Daemon(tmp_path, collector={"url": receiver.url}) as daemon:
        assert daemon.await_pushed("collector", sent_batches=1)["refused_batches"] == 1
        assert "larger than the limit of 16 MiB" in daemon.status


def test_batch_is_sent_again_after_too_long_an_answer(tmp_path):
    fill_spool(tmp_path / "spool", batch(1))
    script = (200, {}, bytes(2**20 + 1)), (200, {}, bytes(2**20))

    with Receiver(*script) as receiver, Daemon(tmp_path, pyroscope={"url": receiver.url}) as daemon:
        assert daemon.await_pushed("pyroscope", sent_batches=1)["failed_attempts"] == 1
        assert "is larger than the limit of 1 MiB" in daemon.log


def test_wrong_authority_or_token_loses_nothing(start_collector, kstrobe, tmp_path):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days 1 "
                   "-subj /CN=push -addext subjectAltName=IP:127.0.0.1".split(), cwd=tmp_path, check=True,
                   capture_output=True)
    (tmp_path / "send").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    (tmp_path / "read").write_text(TOKEN[::-1])
    collector = start_collector(server={"certificate": str(tmp_path / "cert"), "key": str(tmp_path / "key")},
                                **{"token-files": {right: str(tmp_path / right) for right in ("send", "read")}})
    fill_spool(tmp_path / "spool", batch(7))

    with Daemon(tmp_path, collector={"url": collector.url}) as daemon:
        for problem, remedy in (("certificate", {"ca-file": "cert"}), ("answers 401", {"token-file": "read"}),
                                ("answers 403", {"token-file": "send"})):
            wait_for(lambda: any("it cannot send" in row and problem in row for row in daemon.status.splitlines()))
            daemon.sections["collector"].update(remedy)
            daemon.reload()
        daemon.await_pushed("collector", sent_batches=1)

        assert TOKEN not in daemon.status + daemon.log
    assert kstrobe("query", "--server", collector.url, "--ca-file", tmp_path / "cert", "--token-file",
                   tmp_path / "read", "-f", "folded", "--by", "service").stdout == "web;main 7\n"


@pytest.mark.parametrize("sink", SINKS)
def test_batches_wait_for_the_write_rate(sink, tmp_path):
    """The first takes more than a minute's allowance."""
    noise = random.Random(6).randbytes(2000).hex()
    fill_spool(tmp_path / "spool", batch(1).add([noise], 1, service="web"), batch(2), batch(3))

    with Receiver() as receiver, Daemon(tmp_path, **{sink: {"url": receiver.url, "write-rate": 1}}) as daemon:
        figures = daemon.await_pushed(sink, over_rate=1)
        assert (figures["sent_batches"], figures["backlog_batches"]) == (1, 2)
        assert [figures["sent_bytes"]] == [len(post.body) for post in receiver.posts]
        assert "for its write rate" in daemon.status

        daemon.sections[sink]["write-rate"] = "1M"
        daemon.reload()
        assert daemon.await_pushed(sink, sent_batches=3)["over_rate"] == 0


def test_pauses_grow_and_keep_to_retry_after(tmp_path):
    fill_spool(tmp_path / "spool", batch(1))
    script = (429, {"Retry-After": 2}, b""), (503, {}, b"\x1b[2Jbusy"), None

    with Receiver(*script) as receiver, Daemon(tmp_path, otlp={"url": receiver.url}) as daemon:
        assert daemon.await_pushed("otlp", sent_batches=1)["failed_attempts"] == 3
        assert daemon.log.count("its batches wait in the spool") == daemon.log.count("being sent again") == 1

    times = [post.time for post in receiver.posts]
    pauses = [later - earlier for earlier, later in zip(times, times[1:])]
    assert all(pause >= least for pause, least in zip(pauses, [2, 0.5, 1], strict=True)), pauses


def test_what_a_server_says_stays_text_and_the_password_unsaid(tmp_path):
    fill_spool(tmp_path / "spool", batch(1))

    with Receiver((400, {}, b"\x1b[2J\xffno\nPush: fine")) as receiver, \
            Daemon(tmp_path, pyroscope={"url": receiver.url.replace("//", "//me:secret@")}) as daemon:
        daemon.await_pushed("pyroscope", refused_batches=1)
        said = daemon.status + daemon.log

    assert receiver.posts[0].headers["Authorization"] == "Basic bWU6c2VjcmV0"
    assert "answers 400" in said and not any(text in said for text in ("\x1b", "secret", "\nPush: fine"))


def test_batches_that_the_spool_deletes_unsent_are_counted(tmp_path):
    oldest = fill_spool(tmp_path / "spool", batch(1))
    gone = fill_spool(oldest.parent, batch(2), batch(3), number=2)
    fill_spool(oldest.parent, batch(4), number=3)

    with Receiver(*[(503, {}, b"")] * 100) as receiver, Daemon(tmp_path, collector={"url": receiver.url}) as daemon:
        daemon.await_pushed("collector", failed_attempts=1)
        gone.unlink()
        receiver.script.clear()
        figures = daemon.await_pushed("collector", sent_batches=2)

        assert (figures["evicted_batches"], figures["backlog_batches"]) == (2, 0)
        assert "2 deleted unsent" in daemon.status


def test_frozen_server_holds_up_neither_another_nor_the_end(sampling, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as frozen, Receiver() as receiver, \
            Daemon(tmp_path, *sampling, pyroscope={"url": f"http://127.0.0.1:{frozen.getsockname()[1]}"},
                   otlp={"url": receiver.url}) as daemon:
        wait_for(lambda: len(receiver.posts) >= 3)
        assert daemon.pushed("pyroscope")["backlog_batches"] > 0

        daemon.process.terminate()
        assert daemon.process.wait(25) == 0


def test_outage_of_a_minute(outage, kstrobe):
    collector, daemon, began = outage
    time.sleep(max(began + OUTAGE_S - time.monotonic(), 0))
    waiting, seconds = daemon.pushed("collector"), time.monotonic() - began
    collector.start()
    daemon.await_pushed("collector", sent_batches=waiting["sent_batches"] + waiting["backlog_batches"])

    assert waiting["backlog_batches"] > OUTAGE_S and waiting["failed_attempts"] < seconds / 3
    assert daemon.log.count("its batches wait in the spool") == 1
    assert_has_all_once(collector, daemon, kstrobe)
