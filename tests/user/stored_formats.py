# SPDX-License-Identifier: GPL-2.0
"""
What users keep, as the built programs write it from made-up samples. Each maker fills a folder, and returns a name
that has the versions of the formats in it.

As a program, it adds to stored/ an archive for each name that has none. Those that are there never change.
"""

import json
import re
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from batches import KERNEL, MARKER, Builder, Frame, named
from binaries import addresses, frames_at, run
from checkout import BUILD, make
from clickhouse import Cluster
from collectors import DIRECT, Collector
from daemons import Daemon
from fleets import FAST, put_config
from waiting import wait_for

STORED = Path(__file__).resolve().parent / "stored"
START_NS = 1_740_787_800 * 10**9
FOR_EVER = "13000d"  # about the longest duration
RETENTION = {"raw": FOR_EVER, "hourly": FOR_EVER}
DATABASE = "kstrobe_kept"

SOURCE = """\
volatile int total;
static inline __attribute__((always_inline)) void weigh(void) { total = 3; }
__attribute__((noinline)) void PACK(void) { weigh(); }
"""
FLEET_CONFIG = """\
services: {shop: {unit: kstrobe-absent}}
triggers: {hot: {service: shop, cpu-above: 300%}}
"""
# No host has this unit, so nothing is sampled.
DAEMON = {"host": "web1", "spool": {"folder": "spool", "age": FOR_EVER},
          "services": {"db": {"unit": "kstrobe-absent", "profiles": {"cpu": {"samples-per-hour": 30000}}}}}


def build_programs(folder):
    """One has a build id, and the other is known by its file id alone. Returns a raw frame of each."""
    folder.mkdir()
    (folder / "shop.c").write_text(SOURCE)
    frames = []
    for name, build_id in ("shop", "0x5b0b5b0b"), ("plain", "none"):
        run("gcc", "-O1", "-g", f"-ffile-prefix-map={folder}=/src/shop", f"-DPACK=pack_{name}", "-static", "-nostdlib",
            f"-Wl,-e,pack_{name},--build-id={build_id}", "shop.c", "-o", name, cwd=folder)
        frames += frames_at(folder / name, [addresses(folder / name)[f"pack_{name}"]])
        frames[-1].binary = f"/opt/shop/{name}"
    return frames


def batch(second, run_name="cpu", started_by="schedule"):
    builder = Builder(host="web1", run=run_name, started_by=started_by)
    builder.message.start_unix_ns = START_NS + second * 10**9
    return builder


def named_batch():
    inlined = Frame((("serve", "shop.c", 20), ("größe", "size.h", 7)), "/opt/shop/server", 0x1100)
    builder = (batch(0).series(frequency_hz=99, throttled=2)
               .add(["main", inlined], 600_000_001, 60, thread="worker", pid=10, service="shop")
               .add([named("[incomplete]", "", MARKER), named("ksys_write", "[kernel]", KERNEL)], 250_000_002, 25,
                    thread="writer", pid=11, service="db"))
    builder.message.series[0].losses.add(cause="ring_full", samples=3, weight=30_000_000)
    return (builder.series("offcpu", profiler="offcpu")
            .add(["main", "nap"], 2**40, 1, thread="worker", pid=10, service="shop", state="blocked"))


def timed_batch():
    return (batch(1, "uid-0", "request").series(period=1000)
            .add(["main", "tick"], 1000, thread="worker", pid=10, tid=12).at(5_000_000))


def raw_batch(frames, second=2):
    builder = batch(second).series(frequency_hz=99)
    for weight, frame in zip((40_000_003, 50_000_004), frames):
        builder.add([frame], weight, 4, thread="packer", pid=13, service="shop")
    return builder


def as_a_daemon_writes(builder):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "spool/pending").mkdir(parents=True)
        builder.save(folder / "spool/pending/0.kstrobe")
        Daemon(folder, spool=DAEMON["spool"]).stop()
        written, = folder.glob("spool/*.kstrobe")
        return written.read_bytes()


def batch_version():
    return "batch" + Builder().message.DESCRIPTOR.file.package.removeprefix("kstrobe.v")


def make_files(folder):
    (folder / "raw.out").write_bytes(as_a_daemon_writes(raw_batch(build_programs(folder / "build"))))
    (folder / "named.out").write_bytes(as_a_daemon_writes(named_batch()))
    (folder / "timed.out").write_bytes(as_a_daemon_writes(timed_batch()))
    return f"files-{batch_version()}"


def make_spool(folder):
    """The first batch has been sent, and the raw one was still waiting when the daemon was killed."""
    with tempfile.TemporaryDirectory() as name:
        work, spool = Path(name), Path(name) / "spool"
        for place, builder in (spool, named_batch()), (spool / "runs", timed_batch()):
            (place / "pending").mkdir(parents=True)
            builder.save(place / "pending/0.kstrobe")
        (work / "ours.schema").write_text("rename sketch to drawing\n")

        with Collector(work / "collector", retention=RETENTION, fleet=FAST) as collector:
            assert put_config(collector, FLEET_CONFIG).status == 200
            with Daemon(work, **DAEMON, schemas="ours.schema", collector={"url": collector.url}) as daemon:
                daemon.await_pushed("collector", sent_batches=2)
                wait_for((spool / "handout.pb").exists)
                daemon.stop()
                rates = json.loads((spool / "rates.json").read_text())
                rates["targets"]["db/cpu"]["rounds"] = 7
                (spool / "rates.json").write_text(json.dumps(rates))
                daemon.start()

        waiting = batch(2).series().add(["main", "sketch"], 5, thread="worker", pid=10, service="shop")
        (spool / f"pending/{START_NS + 2 * 10**9}-00000000.kstrobe").write_bytes(as_a_daemon_writes(waiting))
        (spool / "schemas.json").write_text((spool / "schemas.json").read_text().replace(name, "/etc/kstrobe"))
        shutil.copytree(spool, folder / "spool")

    schemas, rates = (json.loads((folder / f"spool/{name}.json").read_text()) for name in ("schemas", "rates"))
    return f"spool-{batch_version()}-schemas{schemas['version']}-rates{rates['version']}"


def fill_store(store):
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        batches = named_batch(), timed_batch(), raw_batch(build_programs(work / "build"))
        with Collector(work / "collector", store=store, retention=RETENTION) as collector:
            assert collector.ask("/v1/batches", b"".join(map(as_a_daemon_writes, batches))).status == 204
            run(BUILD / "bin/kstrobe", "symbols", "upload", "--server", collector.url, "--source-dir", ".", "shop",
                "plain", cwd=work / "build")
            assert put_config(collector, FLEET_CONFIG).status == 200
            assert collector.ask("/v1/upkeep", b"").status == 204


def index_version(records):
    version, = set(re.findall(rb'"index_version": *(\d+)', records))
    return f"index{int(version)}"


def make_sqlite(folder):
    fill_store({"place": str(folder / "store")})
    with closing(sqlite3.connect(folder / "store/store.sqlite")) as database:
        version, = database.execute("PRAGMA user_version").fetchone()
        records = b"".join(value or b"" for value, in database.execute("SELECT value FROM records"))
    return f"sqlite{version}-{batch_version()}-{index_version(records)}"


def ask_clickhouse(shard, statement, database="default"):
    with DIRECT.open(f"{shard.url}/?database={database}", statement, timeout=300) as reply:
        return reply.read()


def make_clickhouse(folder, shard):
    """Each table is a statement that makes it, and its rows."""
    fill_store({"place": shard.url, "database": DATABASE})
    for table in shard.sql(f"SHOW TABLES FROM {DATABASE}").split():
        statement = shard.sql(f"SHOW CREATE TABLE {DATABASE}.{table} FORMAT TabSeparatedRaw")
        (folder / f"{table}.sql").write_text(statement.replace(f"{DATABASE}.", ""))
        (folder / f"{table}.tsv").write_bytes(ask_clickhouse(shard, f"SELECT * FROM {table}".encode(), DATABASE))
    version = shard.sql(f"SELECT max(version) FROM {DATABASE}.versions")
    shard.sql(f"DROP DATABASE {DATABASE}")
    return f"clickhouse{version}-{batch_version()}-{index_version((folder / 'records.tsv').read_bytes())}"


def restore_clickhouse(folder, shard, database):
    shard.sql(f"CREATE DATABASE {database}")
    for path in folder.glob("*.sql"):
        ask_clickhouse(shard, path.read_bytes(), database)
        rows = path.with_suffix(".tsv").read_bytes()
        ask_clickhouse(shard, f"INSERT INTO {path.stem} FORMAT TabSeparated\n".encode() + rows, database)


def without_owner(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = START_NS // 10**9
    return member


def keep(maker, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = STORED / f"{maker(Path(folder), *arguments)}.tar.xz"
        if not path.exists():
            with tarfile.open(path, "w:xz") as archive:
                archive.add(folder, ".", filter=without_owner)
            print(path)


if __name__ == "__main__":
    make("all")
    for each in make_files, make_spool, make_sqlite:
        keep(each)
    with tempfile.TemporaryDirectory() as state, Cluster(Path(state), shards=1) as cluster:
        keep(make_clickhouse, cluster.shards[0])
