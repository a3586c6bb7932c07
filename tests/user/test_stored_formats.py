# SPDX-License-Identifier: GPL-2.0
"""What users have stored opens whole: each version that is kept in stored/, and what the programs write now."""

import json
import shutil
import subprocess
import tarfile

import pytest

from checkout import BUILD
from daemons import Daemon
from stored_formats import (DAEMON, FLEET_CONFIG, FOR_EVER, RETENTION, SOURCE, START_NS, STORED, make_clickhouse,
                            make_files, make_spool, make_sqlite, named_batch, restore_clickhouse)
from traces import slices_of
from waiting import wait_for

pytestmark = pytest.mark.usefixtures("kstrobe", "daemon_program", "collector_program")

NEW = "new"
EVERYTHING = ("--format", "folded", "--lines", "--by", "host,run,service,pid,thread")
NAMED = ["web1;cpu;db;pid 11;writer;[incomplete];ksys_write_[k] 250000002",
         "web1;cpu;shop;pid 10;worker;main;serve (shop.c:20);größe (size.h:7) 600000001"]
NAMED_LATE = ["web1;cpu;shop;pid 13;packer;pack_plain (/src/shop/shop.c:3);weigh (/src/shop/shop.c:2) 50000004",
              "web1;cpu;shop;pid 13;packer;pack_shop (/src/shop/shop.c:3);weigh (/src/shop/shop.c:2) 40000003"]


def versions_of(kind):
    return pytest.mark.parametrize("version", [NEW, *sorted(path.name for path in STORED.glob(f"{kind}*.tar.xz"))])


@pytest.fixture
def fill(version, tmp_path):
    def run(maker, *arguments):
        if version == NEW:
            name = maker(tmp_path, *arguments)
            assert (STORED / f"{name}.tar.xz").exists(), "a version has been raised; docs/formats.md says what to do"
        else:
            with tarfile.open(STORED / version) as archive:
                archive.extractall(tmp_path)
    return run


def check_samples(kstrobe, command, lines, samples):
    assert kstrobe(*command, "-e", "timer", *EVERYTHING).stdout.splitlines() == lines
    assert kstrobe(*command, "-e", "offcpu", "-f", "folded", "--by", "state").stdout == f"blocked;main;nap {2**40}\n"

    summary = json.loads(kstrobe(*command, "-e", "timer", "-f", "json").stdout)
    assert (summary["samples"], summary["weight"]) == (samples, sum(int(line.split()[-1]) for line in lines))
    assert (summary["lost"], summary["throttled"]) == ({"ring_full": {"samples": 3, "weight": 30_000_000}}, 2)
    assert (summary["profiler"], summary["unit"], summary["source"]) == ("cpu", "nanoseconds", "module")


def check_times(kstrobe, *command):
    trace = json.loads(kstrobe(*command, "-f", "trace").stdout)
    tick, = (each for each in slices_of(trace["traceEvents"]) if each.name == "tick")
    middle_ns = int(trace["otherData"]["start_unix_ns"]) + round((tick.begin + tick.end) * 500)
    assert (tick.tid, tick.callers, middle_ns) == (12, ["main"], START_NS + 1_005_000_000)


@versions_of("files")
def test_batch_files(fill, kstrobe, tmp_path):
    fill(make_files)

    check_samples(kstrobe, ["report", tmp_path / "named.out"], NAMED, 85)
    check_times(kstrobe, "report", tmp_path / "timed.out")
    assert "pack_" not in kstrobe("report", tmp_path / "raw.out").stdout
    late = kstrobe("report", tmp_path / "raw.out", "--symbols", tmp_path / "build", *EVERYTHING)
    assert late.stdout.splitlines() == NAMED_LATE


@versions_of("spool")
def test_spool(fill, kstrobe, tmp_path, start_collector):
    fill(make_spool)
    query = ["query", "--dir", tmp_path / "spool", "--since", FOR_EVER]
    lines = [NAMED[0], "web1;cpu;shop;pid 10;worker;main;drawing 5", NAMED[1]]

    check_samples(kstrobe, query, lines, 86)
    check_times(kstrobe, *query, "--run", "request")

    collector = start_collector(retention=RETENTION)
    collector.kill()
    (tmp_path / "ours.schema").write_text("rename sketch to drawing")
    with Daemon(tmp_path, **DAEMON, schemas="ours.schema", collector={"url": collector.url}) as daemon:
        wait_for(lambda: not list(tmp_path.glob("spool/pending/*")))
        assert daemon.await_pushed("collector", backlog_batches=1)["backlog_batches"] == 1
        assert "fires above 300" in daemon.status
        assert 'profile_tuning_rounds_total{profile="db/cpu"} 7\n' in daemon.ask_status("--format", "prometheus")
    check_samples(kstrobe, query, lines, 86)


def check_store(kstrobe, collector):
    query = ["query", "--server", collector.url, "--since", FOR_EVER]
    assert collector.ask("/v1/upkeep", b"").status == 204

    check_samples(kstrobe, query, NAMED + NAMED_LATE, 93)
    check_times(kstrobe, *query, "--run", "request")
    assert collector.ask("/v1/fleet/config").json()["text"] == FLEET_CONFIG
    for function in "pack_shop", "pack_plain":
        listing = collector.ask("/v1/annotate", since=FOR_EVER, event="timer", function=function).json()["listing"]
        assert listing["instructions"][-1]["text"].startswith("ret")
        assert SOURCE.splitlines()[2] in [line["text"] for line in listing["lines"]]

    # Only the rollup is then left.
    collector.stop()
    collector.sections["retention"] = {**RETENTION, "raw": "1h"}
    collector.start()
    assert collector.ask("/v1/upkeep", b"").status == 204
    rows = json.loads(kstrobe(*query, "-e", "timer", "--by", "service,function", "-f", "json").stdout)["rows"]
    assert {(row["service"], row["function"]): row["self"] for row in rows if row["self"]} == {
        ("shop", "größe"): 600_000_001, ("db", "ksys_write"): 250_000_002, ("shop", "weigh"): 90_000_007}
    # The ids of stacks tell this.
    summary = json.loads(kstrobe(*query, "-e", "timer", "--by", "service", "-f", "json").stdout)
    assert (summary["incomplete"]["weight"], summary["truncated"]["weight"]) == (250_000_002, 0)


@versions_of("sqlite")
def test_sqlite_store(fill, kstrobe, tmp_path, start_collector):
    fill(make_sqlite)

    check_store(kstrobe, start_collector(store={"place": str(tmp_path / "store")}, retention=RETENTION))


@versions_of("clickhouse")
def test_clickhouse_store(fill, kstrobe, tmp_path, start_collector, cluster):
    shard, database = cluster.shards[0], next(cluster.databases)
    fill(make_clickhouse, shard)
    restore_clickhouse(tmp_path, shard, database)

    check_store(kstrobe, start_collector(store={"place": shard.url, "database": database}, retention=RETENTION))


def test_settings_schema_and_script(kstrobe, tmp_path):
    folder = shutil.copytree(STORED / "settings", tmp_path / "settings")
    for right in "send", "read", "control":
        (folder / f"{right}.token").write_text(right * 8)

    def check(program, config):
        return subprocess.check_output([BUILD / "bin" / program, "--check", "--config", folder / config], text=True)

    check("kstrobe-collector", "collector.yaml")
    assert {line.split(":")[0] for line in check("kstrobed", "kstrobed.yaml").splitlines()} >= {
        "cpu", "offcpu", "faults", "wall", "reads", "parsing", "shop/cpu", "hot", "large", "born", "crowded", "cramped",
        "stalled"}
    result = kstrobe("report", named_batch().save(tmp_path / "out"), "-e", "timer", "--schema", folder / "ours.schema",
                     "-f", "folded", "--by", "part,side")
    assert result.stdout.splitlines() == ["[no part];kernel;[incomplete];write_[k] 250000002",
                                          "sums;[no side];serve;größe 600000001"]
