# SPDX-License-Identifier: GPL-2.0
"""What only a cluster has: shards that die or freeze, several collectors, and mistakes in setting it up."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from batches import Builder
from clickhouse import DRAINING, NAME
from fleets import SimulatedHost
from waiting import PATIENCE_S, wait_for

HOUR = 3600
EARLIER = (int(time.time()) // HOUR - 3) * HOUR


def numbered(count):
    """Batches of one sample, each with a stack, a label and a service of its own."""
    bodies = []
    for number in range(count):
        batch = Builder().series().add(["main", f"f{number}"], 1, number=number, service=f"s{number}")
        batch.message.start_unix_ns = (EARLIER + 60 + number) * 10**9
        bodies.append(batch.framed())
    return bodies


def stored(collector, by="number"):
    rows = collector.ask("/v1/query", since="1d", by=f"{by},leaf.function", rows=1000).json()["rows"]
    return {int(row["leaf.function"][1:]): row["weight"] for row in rows}


def once(count):
    return dict.fromkeys(range(count), 1)


def rows_by_shard(cluster, store, table):
    return [int(shard.sql(f"SELECT count() FROM {store['database']}.{table}")) for shard in cluster.shards]


@pytest.fixture(params=[0, 1], ids=["entry", "other"])
def victim(request, cluster):
    """The shard that collectors talk to, and then the other."""
    yield cluster.shards[request.param]
    cluster.shards[request.param].revive()


def test_shard_killed_mid_stream_loses_nothing_acknowledged_and_doubles_nothing(start_collector, cluster, victim):
    store = cluster.new_store()
    collector, bodies, statuses = start_collector(store=store), numbered(120), {}

    def send(number):
        statuses[number] = collector.ask("/v1/batches", bodies[number]).status
        if number == 40:
            victim.kill()

    with ThreadPoolExecutor(8) as senders:
        list(senders.map(send, range(len(bodies))))
    victim.revive()

    # A daemon keeps what gets 503, and sends it again.
    assert set(statuses.values()) == {204, 503}
    assert {number for number, status in statuses.items() if status == 204} <= stored(collector).keys()
    assert collector.ask("/v1/batches", b"".join(bodies)).status == 204
    assert stored(collector) == once(len(bodies))
    assert all(rows_by_shard(cluster, store, "raw"))


@pytest.mark.parametrize("fate", ["kill", "freeze"])
def test_silent_shard_is_named_by_the_deadline(start_collector, cluster, victim, kstrobe, fate):
    store, bodies = cluster.new_store(), numbered(40)
    patient, hasty = start_collector(store=store), start_collector(store={**store, "timeout": "5s"})
    assert patient.ask("/v1/batches", b"".join(bodies[:20])).status == 204

    getattr(victim, fate)()
    began = time.monotonic()
    with ThreadPoolExecutor() as askers:
        answers = [askers.submit(hasty.ask, "/v1/query", since="1d"), askers.submit(hasty.ask, "/v1/status"),
                   askers.submit(hasty.ask, "/v1/batches", b"".join(bodies[20:]))]
        shown = kstrobe("query", "--server", hasty.url, "--since", "1d", check=False)
    took_s = time.monotonic() - began
    victim.revive()

    assert (shown.returncode, shown.stdout) == (1, "")
    assert [answer.result().status for answer in answers] == [503] * 3
    for text in shown.stderr, *(answer.result().text for answer in answers):
        assert "a shard is down or frozen" in text and victim.url in text, text
    assert took_s < 25

    # A shard that thaws may yet store what was refused.
    assert patient.ask("/v1/batches", b"".join(bodies[20:])).status == 204
    assert stored(patient) == once(40)


def test_two_collectors_are_as_one(start_collector, cluster):
    store, bodies = cluster.new_store(), numbered(30)

    # They set up the schema at the same time. Each ends with the thread that started it.
    with ThreadPoolExecutor() as both:
        collectors = list(both.map(lambda _: start_collector(store=store), range(2)))
        sent = both.map(lambda collector, some: collector.ask("/v1/batches", b"".join(some)).status,
                        collectors, (bodies[:20], bodies[10:]))
        assert list(sent) == [204, 204]
        assert list(both.map(stored, collectors)) == [once(30)] * 2
        assert list(both.map(lambda collector: collector.ask("/v1/upkeep", b"").status, collectors)) == [204, 204]

        # Without the raw rows, the answer can only be the rollup's.
        for shard in cluster.shards:
            shard.sql(f"TRUNCATE TABLE {store['database']}.raw")
        assert [stored(collector, by="service") for collector in collectors] == [once(30)] * 2
        for collector in collectors:
            collector.stop()


def test_collector_keeps_nothing_of_its_own(start_collector, cluster):
    store, config = cluster.new_store(), b"services: {north: {unit: north.service}}\n"
    first, second = start_collector(store=store), start_collector(store=store)

    assert first.ask("/v1/fleet/config", config, method="PUT").status == 200
    SimulatedHost("a").poll(first)
    run = first.ask("/v1/fleet/runs", json.dumps({"hosts": 1, "duration": "10m"}).encode()).json()
    first.kill()

    assert sorted(path.name for path in first.folder.iterdir()) == ["collector.yaml", "log"]
    wait_for(lambda: b"north" in second.ask("/v1/fleet/config").body)
    assert second.ask(f"/v1/fleet/runs/{run['id']}").json()["duration_ns"] == 600 * 10**9


def test_one_server_grows_into_a_cluster(start_collector, cluster):
    store, bodies = cluster.new_store(), numbered(30)
    alone = start_collector(store={key: store[key] for key in ("place", "database")})
    assert alone.ask("/v1/batches", b"".join(bodies[:10])).status == 204
    alone.stop()

    grown = start_collector(store=store)
    assert grown.ask("/v1/batches", b"".join(bodies[10:])).status == 204
    assert stored(grown) == once(30) and all(rows_by_shard(cluster, store, "raw"))
    assert grown.ask("/v1/upkeep", b"").status == 204
    assert stored(grown, by="service") == once(30)


def test_shards_are_filled_by_their_weights(start_collector, cluster):
    store = cluster.new_store() | {"cluster": DRAINING}
    collector = start_collector(store=store)

    assert collector.ask("/v1/batches", b"".join(numbered(30))).status == 204
    assert stored(collector) == once(30)
    assert rows_by_shard(cluster, store, "raw") == [0, 60]


def test_migration_that_was_cut_off_is_finished(start_collector, cluster):
    store, bodies = cluster.new_store(), numbered(20)
    first = start_collector(store=store)
    assert first.ask("/v1/batches", b"".join(bodies)).status == 204
    first.stop()
    for statement in "TRUNCATE TABLE {}.versions", "DROP TABLE {}.pieces", "DROP TABLE {}.hourly":
        cluster.shards[1].sql(statement.format(store["database"]))

    second = start_collector(store=store)
    assert second.ask("/v1/upkeep", b"").status == 204
    assert stored(second) == stored(second, by="service") == once(20)
    assert rows_by_shard(cluster, store, "versions") == [1, 1]


@pytest.fixture
def refusal(collector_program, tmp_path):
    """refusal(store) gives what a collector says as it fails to start."""
    def start(store):
        (tmp_path / "config").write_text(json.dumps({"store": {key: value for key, value in store.items() if value}}))
        ended = subprocess.run([collector_program, "--config", tmp_path / "config", "--listen", "127.0.0.1:0"],
                               capture_output=True, text=True, timeout=PATIENCE_S)
        assert ended.returncode in (1, 2)
        return ended.stderr

    return start


@pytest.mark.parametrize("changes, words", [
    ({"cluster": "other"}, "has no cluster 'other'"),
    ({"cluster": None}, "store.shards needs store.cluster"),
    ({"shards": None}, f"a different URL for each of the 2 shards of '{NAME}'"),
    ({"shards": ["db1"]}, "store.shards takes a URL"),
    ({"database": "a`; DROP DATABASE default"}, "store.database takes up to 64 letters"),
    ({"cluster": "a' OR 1"}, "store.cluster takes up to 64 letters"),
])
def test_mistaken_settings(refusal, cluster, changes, words):
    assert words in refusal(cluster.new_store() | changes)


def test_shards_out_of_order_are_refused(refusal, cluster):
    store = cluster.new_store()

    assert "its URL 1 is that of shard 2" in refusal(store | {"shards": store["shards"][::-1]})


def test_one_shard_is_not_taken_for_the_cluster(refusal, start_collector, cluster):
    store = cluster.new_store()
    start_collector(store=store)

    assert "is spread over a cluster" in refusal(store | {"cluster": None, "shards": None})


def test_password_is_sent_and_never_shown(refusal, cluster):
    message = refusal({"place": cluster.shards[0].url.replace("//", "//default:hunter2@")})

    assert "Wrong password" in message and "hunter2" not in message
