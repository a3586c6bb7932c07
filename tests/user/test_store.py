# SPDX-License-Identifier: GPL-2.0
"""What store.h promises. Each test runs on every kind of store."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from clickhouse import run_sql
from stores import (DAY, HOUR, HOURLY, LAST_KEY, RAW, SUM_MAX, WEEK, Batch, Choice, Entry, Model, Row, StoreError,
                    value_of)

START = 2900 * WEEK
HOSTILE = ["", " ", "'", "''", "\\", "\\'", "'; DROP TABLE records; --", "' OR '1'='1", "`", '"', "%s%n", "%", "_", "?",
           "a\nb", "a\r\n--", "a\tb", "{a:String}", "&query=SELECT 1", "a", "A", "a ", "ä", "日本", "\U0001f600",
           "k" * 5000]

# As bytes, these are line ends, the dashes of a MIME boundary, and the ends of both ranges of 64 bits.
ODD_IDS = [1, 2**63 - 1, 2**63, 2**64 - 1, 0x0d0a0d0a0d0a0d0a, 0x0a0d0a0d0a0d0a0d, 0x2d2d0a0d2d2d0a0d]


def now_ms():
    return int(time.time() * 1000)


class World:
    """Few enough ids and times that they meet often."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.series, self.labels, self.stacks, self.ids = (
            self.random.sample(ODD_IDS, 3) + [self.random.getrandbits(64) for _ in range(count)]
            for count in (6, 3, 20, 5))
        self.times = [START + edge + offset for edge in (0, HOUR, DAY, WEEK) for offset in (-1, 0, 1, 61_000)]
        self.batches = {}

    def some(self, items, least=0):
        return self.random.sample(items, self.random.randint(least, len(items)))

    def amount(self):
        samples = self.random.choice([0, 1, 1, 1, 2, 3, 2**40])
        return self.random.choice([samples * 1000, samples * 1000, self.random.getrandbits(56)]), samples

    def row(self, series):
        return Row(series, [Entry(labels, stack, *self.amount()) for labels in self.some([0, *self.labels])
                            for stack in self.some([0, *self.stacks])], *self.amount())

    def batch(self):
        """At times it is an earlier one again."""
        if self.batches and self.random.random() < 0.3:
            return self.random.choice(list(self.batches.values()))
        id, time_ms, tier = map(self.random.choice, (self.ids, self.times, [RAW, RAW, HOURLY]))
        batch = Batch(id, time_ms, list(map(self.row, self.some(self.series))), tier, self.random.randrange(10**6))
        return self.batches.setdefault((id, time_ms, tier), batch)

    def mapping(self, ids, groups):
        return {id: self.random.choice(groups) for id in self.some([*ids, 12345], least=3)}

    def choice(self, shape):
        """Twelve shapes in a row have every mix of one group and several, of no labels, and of buckets."""
        one, several = [7], [1, 2, 2**32 - 1]
        return Choice(self.mapping(self.series, [one, several][shape % 2]),
                      self.mapping([0, *self.labels], [one, several][shape // 2 % 3 - 1]) if shape // 2 % 3 else None,
                      self.random.choice([1, 60_000, HOUR, 5 * DAY]) if shape // 6 % 2 else 0,
                      self.random.choice([RAW, HOURLY]), self.random.choice([0, *self.times[:7]]),
                      self.random.choice([SUM_MAX, *self.times[7:]]),
                      self.some(self.ids) if self.random.random() < 0.3 else None)


@pytest.mark.parametrize("seed", [1, 2])
def test_store_agrees_with_the_model(opened, seed):
    world, model, answered = World(seed), Model(), 0

    for shape in range(24):
        batches = [world.batch() for _ in range(3 if shape else 20)]
        opened.insert(*batches)
        model.insert(*batches)
        choice = world.choice(shape)
        for name in "sum", ("list_series", "list_labels")[shape % 2]:
            assert opened.ask(name, choice) == getattr(model, name)(choice), (name, choice)
        if shape < 12:
            by_class = choice._replace(by_class=True)
            assert opened.ask("sum", by_class) == model.sum(by_class), by_class
        answered += bool(model.sum(choice))

    assert answered > 16
    for span in (0, SUM_MAX), (START, START + DAY), (START + 1, START + HOUR + 1):
        assert opened.call("count_batches", *span) == model.count_batches(*span)
    words = sorted({word for batch in world.batches.values() for word in batch.words()})
    assert opened.get_words([*words, 12345]) == [(word, value_of(word)) for word in words]


def test_nothing_is_an_answer_too(opened):
    def assert_empty(choice):
        assert [opened.ask(name, choice) for name in ("sum", "list_series", "list_labels")] == [[], [], []]

    opened.insert()
    assert_empty(Choice({1: 1}))
    assert opened.get_words([]) == opened.get_words([1]) == opened.records("none") == []
    assert opened.call("count_batches", 0, SUM_MAX) == []

    opened.insert(Batch(1, START, [Row(1, [Entry(0, 2, 1, 1)])]), Batch(2, START, []))
    assert_empty(Choice({1: 1}, batches=[]))
    assert_empty(Choice({1: 1}, from_ms=START, to_ms=START))
    assert opened.call("count_batches", 0, SUM_MAX) == [(START, 2)]


def test_sums_stop_at_their_ceiling(opened):
    """Three of the largest amount come to less than it in 64 bits."""
    opened.insert(*(Batch(id, START, [Row(series, [Entry(labels, 9, SUM_MAX, 2**62) for labels in (5, 6)], SUM_MAX, 1)
                                      for series in (1, 2)]) for id in range(3)))

    assert opened.ask("sum", Choice({1: 1}, {5: 1})) == [(1, 1, 0, 9, SUM_MAX, SUM_MAX)]
    assert opened.ask("sum", Choice({1: 1, 2: 2}, {5: 1, 6: 1, 7: 2})) == [
        (group, 1, 0, 9, SUM_MAX, SUM_MAX) for group in (1, 2)]
    assert [series[2:4] for series in opened.ask("list_series", Choice({}))] == [(SUM_MAX, 3)] * 2


def test_many_ids_are_taken_at_once(opened):
    ids = range(2**63, 2**63 + 20_000)
    opened.insert(Batch(1, START, [Row(id, [Entry(id, id, 5, 1)]) for id in ids[::100]]))
    groups = {id: number for number, id in enumerate(ids, 1)}

    assert opened.ask("sum", Choice(groups, groups)) == [(groups[id], groups[id], 0, id, 5, 1) for id in ids[::100]]
    assert opened.get_words(ids) == [(id, value_of(id)) for id in ids[::100]]


def test_what_is_past_the_horizon_goes_and_the_rest_stays(opened):
    times = [START - 1, START, START + WEEK - 1, START + WEEK, START + WEEK + DAY - 1, START + WEEK + DAY]
    for tier in RAW, HOURLY:
        opened.insert(*(Batch(id, time_ms, [Row(1, [Entry(0, time_ms, 1, 1)])], tier)
                        for time_ms in times for id in range(4)))

    # Each horizon is at the start of a day or a week, where stores have no leeway.
    opened.call("expire", START + WEEK + DAY, START + WEEK, now_ms())
    for tier, kept in (RAW, times[5:]), (HOURLY, times[3:]):
        assert opened.ask("sum", Choice({1: 1}, tier=tier)) == [(1, 0, 0, time_ms, 4, 4) for time_ms in kept]
    assert opened.call("count_batches", 0, SUM_MAX) == [(times[5], 4)]
    assert [word for word, _ in opened.get_words([1, *times])] == [1, *times[3:]]

    opened.call("expire", times[5] + 1, times[3] + 1, now_ms())
    assert opened.ask("sum", Choice({1: 1}, tier=HOURLY, from_ms=times[4])) == [(1, 0, 0, t, 4, 4) for t in times[4:]]


def test_hostile_keys_stay_text(opened):
    for key in HOSTILE:
        opened.call("put_record", "kind", key, key + "\0value", 0)
    opened.call("put_record", "other", "a", "apart", 0)

    assert opened.records("kind") == [(key, f"{key}\0value".encode()) for key in sorted(HOSTILE, key=str.encode)]
    for key in HOSTILE:
        assert opened.records("kind", key, key) == [(key, f"{key}\0value".encode())]


def test_records_agree_with_the_model(opened):
    chance, keys, model = random.Random(3), ["", "a", "a/1", "a/2", "b", "é"], {}

    for step in range(48):
        key, action = chance.choice(keys), chance.choice(["lasting", "lasting", "fresh", "stale", "delete"])
        value = chance.randbytes(chance.choice([0, 1, 100, 2**14, 2**14 + 1, 2**15, 100_000]))
        if action == "delete":
            opened.call("delete_record", "kind", key)
        else:
            opened.call("put_record", "kind", key, value,
                        {"lasting": 0, "fresh": now_ms() + WEEK, "stale": now_ms() - 1}[action])
        model[key] = value if action in ("lasting", "fresh") else None
        if step % 12 == 11:
            opened.call("expire", 0, 0, now_ms() + DAY)

        first, last = sorted(chance.choices([*keys, LAST_KEY], k=2)) if step % 2 else ("", LAST_KEY)
        assert opened.records("kind", first, last) == [
            (key, value) for key, value in sorted(model.items()) if value is not None and first <= key <= last]


def test_large_record_comes_back_whole_and_is_measured(opened):
    size = 34_000_000
    value = random.Random(4).randbytes(size)
    [(before,)] = opened.call("measure")
    opened.call("put_record", "index", "large", value, 0)

    assert (opened.records("index", "large", "large") == [("large", value)]) is True
    assert round(opened.call("measure")[0][0] - before, -6) == size


def test_all_is_there_when_it_is_opened_again(open_store, store):
    batch = Batch(1, START, [Row(1, [Entry(0, 2, 30, 3)])])
    for _ in range(2):
        with open_store(store) as opened:
            opened.insert(batch)
            opened.call("put_record", "kind", str(len(opened.records("kind"))), "value", 0)
            assert opened.ask("sum", Choice({1: 1})) == [(1, 0, 0, 2, 30, 3)]

    with open_store(store) as opened:
        assert opened.records("kind") == [("0", b"value"), ("1", b"value")]


def test_schema_of_a_later_version_is_refused(open_store, store):
    with open_store(store):
        pass
    if "://" in store["place"]:
        run_sql(store.get("shards", [store["place"]])[-1], f"INSERT INTO {store['database']}.versions VALUES (99)")
    else:
        with closing(sqlite3.connect(f"{store['place']}/store.sqlite")) as database:
            database.execute("PRAGMA user_version = 99")

    with pytest.raises(StoreError, match=r"has version 99 of the schema, and this collector knows up to \d; use a new"):
        with open_store(store):
            pass
