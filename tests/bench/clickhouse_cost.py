# SPDX-License-Identifier: GPL-2.0
"""The hosts of collector_cost.py, with ten times the samples, on two shards of ClickHouse."""

from pathlib import Path
from tempfile import TemporaryDirectory

from checkout import make
from clickhouse import Cluster
from collector_cost import TEMPLATES, cpu_seconds, measure, record_templates, report
from collectors import PROGRAM, Collector

SAMPLES = 10**8


def run() -> None:
    make(PROGRAM, TEMPLATES)
    with (TemporaryDirectory() as name, Cluster(Path(name)) as cluster,
          Collector(Path(name), store={**cluster.new_store(), "timeout": "280s"}) as collector):
        pids = [collector.process.pid, *(shard.process.pid for shard in cluster.shards)]
        figures = measure(collector, pids, record_templates(Path(name)), SAMPLES)
        figures["The collector's share of all CPU time, %"] = round(100 * cpu_seconds(pids[:1]) / cpu_seconds(pids))
    report("ClickHouse", figures, "Flame graph from rollups, CPU s", 2)
