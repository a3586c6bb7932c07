# SPDX-License-Identifier: GPL-2.0
"""The CPU time and memory of a collector, with many simulated hosts."""

import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from batches import Builder, message_class, zstd
from collector_cost import SENDERS, TEAMS, Template, ask, cost_of, field, poll_of, replay
from collectors import Collector
from scaling_files import PERIOD_NS, add_stacks
from scaling_growth import CPU_TIME, MEMORY, Cost, Growth, grow

HOSTS = 1000
STACKS = 300
RESET_PEAK = "5"
CONFIG = b"profiles: {cpu: {samples-per-hour: 1000000}}"
FLEET = {"poll-interval": "1s", "timeout": "1h", "tuning-interval": "1s"}


def make_template(team: int) -> Template:
    builder = Builder().series()
    labels = builder.label_set({"thread": "worker", "service": f"team{team}"})
    for stack in add_stacks(builder, STACKS, seed=team):
        builder.sample(stack, labels, PERIOD_NS)
    message = builder.message.SerializeToString()
    return Template(zstd(message), len(message), STACKS, len(builder.message.strings), len(builder.message.label_sets))


def tally_of(plan: int) -> bytes:
    """A field of a poll: an hour under that plan."""
    return field(2, field(1, b"cpu") + field(2, plan) + field(3, 10_000) + field(4, 3600 * 10**9))


def measure_steps(collector: Collector, hosts: int) -> dict[str, Cost]:
    hour = (int(time.time()) // 3600 - 2) * 3600
    templates = [make_template(team) for team in range(TEAMS)]
    process = Path(f"/proc/{collector.process.pid}")
    costs = {}

    def step(name: str, work: Callable[[], object], rounds: int = 1) -> None:
        (process / "clear_refs").write_text(RESET_PEAK)
        seconds = min(cost_of([collector.process.pid], work) for _ in range(rounds))
        peak_kib = int(re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0])
        costs[name] = {CPU_TIME: seconds * 1000, MEMORY: peak_kib / 1024}

    def send(path: str, body_of: Callable[[int], bytes]) -> None:
        with ThreadPoolExecutor(SENDERS) as senders:
            list(senders.map(lambda host: ask(collector, path, body_of(host)), range(hosts)))

    def query(**parameters: Any) -> None:
        """A range that begins within an hour cannot use that hour's rollup."""
        ask(collector, "/v1/query", since=f"@{hour + 1}", **parameters)

    def tune() -> None:
        orders = message_class("kstrobe/v1/fleet.proto", "Orders")
        while not (plans := orders.FromString(collector.ask("/v1/fleet/poll", poll_of(0)).body).plans):
            time.sleep(1)
        send("/v1/fleet/poll", lambda host: poll_of(host) + tally_of(plans[0].id))
        while not collector.ask("/v1/fleet/targets").json()["targets"][0]["rounds"]:
            time.sleep(1)

    def start_run() -> None:
        ask(collector, "/v1/fleet/runs", json.dumps({"hosts": hosts // 10}).encode())
        send("/v1/fleet/poll", poll_of)

    step("A batch from each", lambda: send("/v1/batches", lambda host: replay(templates[host % TEAMS], host, hour)))
    assert collector.ask("/v1/query", since=f"@{hour}").json()["samples"] == hosts * STACKS
    step("A flame graph of all", lambda: query(format="graph"), 3)
    step("A query by host", lambda: query(where="host =~ '[0-8]$'", by="host"), 3)
    step("The viewer's overview", lambda: query(format="survey"), 3)
    step("Rolling up", lambda: ask(collector, "/v1/upkeep", b""))

    step("A poll from each", lambda: send("/v1/fleet/poll", poll_of))
    assert collector.ask("/v1/fleet/config", CONFIG, method="PUT").status < 300
    step("A tally from each, and the controller's round", tune)
    step("A run on a tenth, and a poll from each", start_run)
    step("Listing them", lambda: ask(collector, "/v1/fleet/hosts", limit=hosts), 3)
    return costs


def costs_at(hosts: int) -> dict[str, Cost]:
    with TemporaryDirectory() as folder, Collector(Path(folder), fleet=FLEET) as collector:
        return measure_steps(collector, hosts)


def measure() -> Iterator[Growth]:
    return grow(HOSTS, costs_at, least=TEAMS)
