# SPDX-License-Identifier: GPL-2.0
"""The interface of tools/collector/store/store.h, twice: for a real store, through store_driver.c, and as a model."""

import json
import os
import subprocess
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from checkout import BUILD

DRIVER = BUILD / "sanitized" / "tests" / "store_driver"
RAW, HOURLY = 0, 1
HOUR = 3_600_000
DAY = 24 * HOUR
WEEK = 7 * DAY
SUM_MAX = 2**63 - 1
STACK_CLASSES = 4
LAST_KEY = "\U0010ffff"

Results = list[tuple[Any, ...]]


class Entry(NamedTuple):
    labels: int
    stack: int
    weight: int
    samples: int


class Row(NamedTuple):
    series: int
    entries: list[Entry]
    weight: int = 1
    samples: int = 1


class Batch(NamedTuple):
    id: int
    time_ms: int
    rows: list[Row]
    tier: int = RAW
    duration_ms: int = 10_001

    def words(self) -> set[int]:
        return {word for row in self.rows for word in (row.series, *(e for entry in row.entries for e in entry[:2]))
                if word}


class Choice(NamedTuple):
    """`series` and `labels` give groups by id."""
    series: dict[int, int]
    labels: dict[int, int] | None = None
    bucket_ms: int = 0
    tier: int = RAW
    from_ms: int = 0
    to_ms: int = SUM_MAX
    batches: list[int] | None = None
    by_class: bool = False


def service_of(series: int) -> int:
    return series % 3 << 62


def value_of(word: int) -> bytes:
    return word.to_bytes(8, "little") * (word % 23)


def tokens(value: Any) -> Iterator[str]:
    """A list has its length in front, and a tuple has not."""
    if isinstance(value, int) or value is None:
        yield str(-1 if value is None else value)
    elif isinstance(value, str | bytes):
        yield "." + b64encode(value.encode() if isinstance(value, str) else value).decode()
    else:
        if isinstance(value, list):
            yield str(len(value))
        for item in value:
            yield from tokens(item)


class StoreError(Exception):
    pass


class Store:
    """`section` is that of a collector's config. Results that have no order of their own are sorted."""

    def __init__(self, folder: Path, section: dict[str, Any]) -> None:
        (folder / "config").write_text(json.dumps({"store": section}))
        self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", DRIVER, folder / "config"], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        env=os.environ | {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"})

    def results(self) -> Results:
        assert self.process.stdout
        results = []
        while (line := self.process.stdout.readline()) != "ok\n":
            assert line, "the driver has ended"
            if line.startswith("error"):
                raise StoreError(line.removeprefix("error ").strip())
            results.append(tuple(b64decode(word[1:]) if word[0] == "." else int(word) for word in line.split()))
        return results

    def call(self, name: str, *arguments: Any) -> Results:
        print(" ".join([name, *tokens(arguments)]), file=self.process.stdin, flush=True)
        return self.results()

    def insert(self, *batches: Batch) -> None:
        self.call("insert", [
            (batch.tier, batch.id, batch.time_ms, batch.duration_ms, [(w, value_of(w)) for w in batch.words()],
             [(row.series, service_of(row.series), row.weight, row.samples, row.entries) for row in batch.rows])
            for batch in batches])

    def get_words(self, ids: Iterable[int]) -> Results:
        return sorted(self.call("get_words", list(ids)))

    def ask(self, name: str, choice: Choice) -> Results:
        """For list_series, list_labels and sum."""
        labels = (list(choice.labels), list(choice.labels.values())) if choice.labels else (None, None)
        return sorted(self.call(name, choice.tier, choice.from_ms, choice.to_ms, choice.batches, list(choice.series),
                                list(choice.series.values()), list(set(map(service_of, choice.series))), labels,
                                choice.bucket_ms, int(choice.by_class)))

    def records(self, kind: str, first: str = "", last: str = LAST_KEY) -> list[tuple[str, bytes]]:
        return [(key.decode(), value) for key, value in self.call("get_records", kind, first, last)]

    def close(self) -> None:
        self.process.communicate()
        assert self.process.returncode == 0

    def __enter__(self) -> Self:
        try:
            self.results()
        except StoreError:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def summed(amounts: Iterable[Row | Entry]) -> tuple[int, int]:
    weights, samples = zip(*((amount.weight, amount.samples) for amount in amounts))
    return min(sum(weights), SUM_MAX), min(sum(samples), SUM_MAX)


class Model:
    def __init__(self) -> None:
        self.batches: dict[tuple[int, int, int], Batch] = {}

    def insert(self, *batches: Batch) -> None:
        self.batches |= {(batch.tier, batch.time_ms, batch.id): batch for batch in batches}

    def batches_in(self, choice: Choice) -> list[Batch]:
        return [batch for batch in self.batches.values()
                if batch.tier == choice.tier and choice.from_ms <= batch.time_ms < choice.to_ms
                and (choice.batches is None or batch.id in choice.batches)]

    def entries_in(self, choice: Choice) -> list[tuple[Batch, Row, Entry]]:
        return [(batch, row, entry) for batch in self.batches_in(choice) for row in batch.rows
                if row.series in choice.series for entry in row.entries]

    def list_series(self, choice: Choice) -> Results:
        rows, edges = defaultdict(list), defaultdict(list)
        for batch in self.batches_in(choice):
            start_ms = batch.time_ms - batch.duration_ms // 2
            for row in batch.rows:
                rows[row.series].append(row)
                edges[row.series].extend((start_ms, start_ms + batch.duration_ms))
        return sorted((id, service_of(id), *summed(rows[id]), min(edges[id]), max(edges[id])) for id in rows)

    def list_labels(self, choice: Choice) -> Results:
        return sorted({(entry.labels,) for _, _, entry in self.entries_in(choice)})

    def sum(self, choice: Choice) -> Results:
        entries = defaultdict(list)
        for batch, row, entry in self.entries_in(choice):
            if not choice.labels or entry.labels in choice.labels:
                bucket_ms = choice.bucket_ms and batch.time_ms // choice.bucket_ms * choice.bucket_ms
                labels_group = choice.labels[entry.labels] if choice.labels else 0
                stack = entry.stack % STACK_CLASSES if choice.by_class else entry.stack
                entries[choice.series[row.series], labels_group, bucket_ms, stack].append(entry)
        return sorted((*key, *summed(amounts)) for key, amounts in entries.items())

    def count_batches(self, from_ms: int, to_ms: int) -> Results:
        batches = self.batches_in(Choice({}, from_ms=from_ms, to_ms=to_ms))
        return sorted(Counter(batch.time_ms // HOUR * HOUR for batch in batches).items())
