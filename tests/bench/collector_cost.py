# SPDX-License-Identifier: GPL-2.0
"""What the collector and its store cost, with 1,000 hosts that replay a real recording."""

import os
import random
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from checkout import BUILD, TOP, make
from collectors import PROGRAM, Collector
from table import print_table, print_target

HOSTS = 1000
TEAMS = 20
SENDERS = 64
WINDOW_S = 10
TEMPLATES = BUILD / "bench" / "replay_templates"
A_QUARTER = "service =~ '^team[0-4]-'"
ONE_SERVICE = "service =~ '^team0-python'"
POLL_ROUNDS = 10


@dataclass
class Template:
    """A batch's message without its id, time and host, which follow it for each replay."""
    frame: bytes
    size: int
    entries: int
    strings: int
    label_sets: int


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def plain_frame(content: bytes) -> bytes:
    """A zstd frame of one block that is not compressed, and is under 256 bytes."""
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(content)]) + (len(content) << 3 | 1).to_bytes(3, "little") + content


def replay(template: Template, host: int, start_s: int) -> bytes:
    """Of a field that comes twice, the last counts, and a repeated one grows."""
    label = field(1, template.strings + 1) + field(2, template.strings + 2)
    tail = (field(1, os.urandom(16)) + field(2, start_s * 10**9) + field(3, WINDOW_S * 10**9) + field(7, b"host")
            + field(7, b"host%d" % host) + field(13, field(1, label)) + field(4, template.label_sets + 1))
    return plain_frame(varint(template.size + len(tail))) + template.frame + plain_frame(tail)


def poll_of(host: int) -> bytes:
    """Its name, instance and service, and that it takes config and runs."""
    return field(1, field(1, b"host%d" % host) + field(2, b"%036d" % host) + field(4, b"team%d" % (host % TEAMS))
                 + field(5, 1) + field(6, 1))


def record_templates(folder: Path) -> list[list[Template]]:
    """By team. A window has as many samples as 10 s of a host with 25 busy CPUs."""
    subprocess.run([BUILD / "bin/kstrobe", "record", "--source", "perf", "-F", "4999", "--window", "500ms", "--",
                    TOP / "scripts/demo-workload.sh", "60"], cwd=folder, check=True, capture_output=True)
    teams: list[list[Template]] = [[] for _ in range(TEAMS)]
    for line in subprocess.check_output([TEMPLATES, "kstrobe.out", str(TEAMS)], cwd=folder, text=True).splitlines():
        name, team, *numbers = line.split()
        teams[int(team)].append(Template((folder / name).read_bytes(), *map(int, numbers)))
    return teams


def cpu_seconds(pids: Sequence[int]) -> float:
    """By the clocks that clock_getcpuclockid() names, which Python lacks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def cost_of(pids: Sequence[int], work: Callable[[], object]) -> float:
    before = cpu_seconds(pids)
    work()
    return cpu_seconds(pids) - before


def ask(collector: Collector, path: str, body: bytes | None = None, **parameters: Any) -> None:
    answer = collector.ask(path, body, **parameters)
    assert answer.status in (200, 204), answer.text


def measure(collector: Collector, pids: Sequence[int], teams: list[list[Template]], wanted: int) -> dict[str, Any]:
    hour = (int(time.time()) // 3600 - 2) * 3600
    dice = random.Random(1)
    plan: list[tuple[Template, int, int]] = []
    samples = 0
    while samples < wanted:
        window, host = divmod(len(plan), HOSTS)
        plan.append((dice.choice(teams[host % TEAMS]), host, hour + window * WINDOW_S))
        samples += plan[-1][0].entries

    def send() -> None:
        with ThreadPoolExecutor(SENDERS) as senders:
            list(senders.map(lambda step: ask(collector, "/v1/batches", replay(*step)), plan))

    def flame_graph(since: int, where: str = A_QUARTER) -> float:
        return median(cost_of(pids, lambda: ask(collector, "/v1/query", format="html", since=f"@{since}",
                                                where=where)) for _ in range(5))

    def count_calls(where: str) -> int:
        page = collector.ask("/v1/query", format="html", since=f"@{hour}", where=where).text
        return int(page.split('"name":"depth"')[1].split('"count":')[1].split("}")[0])

    def poll() -> None:
        for _ in range(POLL_ROUNDS):
            for host in range(HOSTS):
                ask(collector, "/v1/fleet/poll", poll_of(host))

    ingest = cost_of(pids, send)
    rolling = cost_of(pids, lambda: ask(collector, "/v1/upkeep", b""))
    return {"Samples": samples, "Samples a batch": samples // len(plan),
            "Bytes sent for each": round(sum(len(step[0].frame) for step in plan) / samples, 1),
            "Ingest, samples a CPU-second": round(samples / ingest),
            "Bytes a stored sample": round(collector.ask("/v1/status").json()["stored_bytes"] / samples, 1),
            # A range that begins within an hour cannot use that hour's rollup.
            "Flame graph from raw rows, CPU s": round(flame_graph(hour + 1), 2),
            "Rolling up, CPU s": round(rolling, 2),
            "Flame graph from rollups, CPU s": round(flame_graph(hour), 2),
            "Calls in that graph": count_calls(A_QUARTER),
            "One service's from raw rows, CPU s": round(flame_graph(hour + 1, ONE_SERVICE), 2),
            "Calls in one service's": count_calls(ONE_SERVICE),
            "Polls a CPU-second": round(POLL_ROUNDS * HOSTS / cost_of(pids, poll))}


def report(store: str, figures: dict[str, Any], query: str, query_limit_s: float) -> None:
    print_table(f"The collector on {store}", ["", store], list(figures.items()))
    rate, size = figures["Ingest, samples a CPU-second"], figures["Bytes a stored sample"]
    print_target("a million samples a CPU-second", f"{rate:,}", rate >= 10**6)
    print_target("at most 10 bytes a stored sample", str(size), size <= 10)
    print_target(f"a flame graph in under {query_limit_s} s", f"{figures[query]} s", figures[query] < query_limit_s)


def on_sqlite() -> None:
    make(PROGRAM, TEMPLATES)
    with TemporaryDirectory() as name, Collector(Path(name)) as collector:
        figures = measure(collector, [collector.process.pid], record_templates(Path(name)), 10**7)
    report("SQLite", figures, "Flame graph from raw rows, CPU s", 0.5)
