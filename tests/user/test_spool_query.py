# SPDX-License-Identifier: GPL-2.0
"""`kstrobe query` on a spool that a daemon has left. That daemon has no profile, so it runs on the host."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from batches import Builder
from checkout import BUILD, make

QUIET = """
spool: {folder: spool}
control: {folder: run}
profiles: {cpu: {enabled: no}, offcpu: {enabled: no}, faults: {enabled: no}}
"""
WITH_SCHEMAS = QUIET + """---
schemas: all.schema
profiles: {cpu: {schemas: cpu.schema}}
services: {web: {unit: web, schemas: web.schema}}
"""
SCHEMAS = {
    "all": "rename b to c\nrename a to b",  # applied twice, it would make `a` into `c`
    "web": "remove secret",
    "cpu": "rename b to b_in_cpu where service == web\nremove main where thraed == t",
}


@pytest.fixture
def run_daemon(tmp_path):
    make(BUILD / "bin/kstrobed")
    for name, text in SCHEMAS.items():
        (tmp_path / f"{name}.schema").write_text(text)

    def run(config):
        (tmp_path / "a.yaml").write_text(config)
        with subprocess.Popen([BUILD / "bin/kstrobed", "--config", "a.yaml"], cwd=tmp_path, stderr=subprocess.PIPE,
                              text=True) as daemon:
            assert any("batches go to" in line for line in daemon.stderr)
            daemon.terminate()
            assert daemon.wait(60) == 0
    return run


@pytest.fixture
def query(kstrobe, tmp_path):
    def run(*arguments):
        return kstrobe("query", "--dir", tmp_path / "spool", "--since", "10000d", "-f", "folded", "--by", "run,service",
                       *arguments)
    return run


def leave_raw(folder, run):
    builder = Builder(run=run).series()
    for service in "db", "web":
        builder.add(["main", "secret", "a"], 1, service=service, thread="t")
    builder.save(folder / f"pending/{run}.kstrobe")


def test_raw_batches_give_the_answer_that_they_will_give_later(run_daemon, query, tmp_path):
    run_daemon(WITH_SCHEMAS)
    for folder, run in ("spool", "cpu"), ("spool", "wall"), ("spool/runs", "uid-0"):
        leave_raw(tmp_path / folder, run)

    for raw_files in 3, 0:
        assert len(list(tmp_path.glob("spool/**/pending/*"))) == raw_files
        assert query().stdout.splitlines() == [
            "cpu;db;main;secret;b 1", "cpu;web;main;b_in_cpu 1", "wall;db;main;secret;b 1", "wall;web;main;b 1"]
        assert query("--run", "uid-0").stdout == "uid-0;db;main;secret;b 1\nuid-0;web;main;b 1\n"
        assert "cpu.schema:2: no sample has a label 'thraed'" in query().stderr
        run_daemon(WITH_SCHEMAS)


def test_schemas_that_have_left_the_config_no_longer_apply(run_daemon, query, tmp_path):
    run_daemon(WITH_SCHEMAS)
    run_daemon(QUIET)
    leave_raw(tmp_path / "spool", "cpu")

    assert query().stdout == "cpu;db;main;secret;a 1\ncpu;web;main;secret;a 1\n"


@pytest.mark.parametrize("text", ["{", '{"version": 2, "schemas": []}', '{"version": 1, "schemas": [5]}'])
def test_damaged_copy_of_the_schemas_loses_no_sample(run_daemon, query, tmp_path, text):
    run_daemon(WITH_SCHEMAS)
    leave_raw(tmp_path / "spool", "cpu")
    (tmp_path / "spool/schemas.json").write_text(text)

    assert query().stdout == "cpu;db;main;secret;a 1\ncpu;web;main;secret;a 1\n"
    assert "raw batches lack the config's schemas" in query().stderr and "schemas.json" in query().stderr


def test_cpu_is_shown_though_another_profile_comes_first(query, tmp_path):
    (tmp_path / "spool").mkdir()
    faults = Builder(run="faults").series("page-faults", "count", profiler="faults").add(["f"], 1, service="db")
    cpu = Builder(run="cpu").series().add(["g"], 2, service="db")
    (tmp_path / "spool/1.kstrobe").write_bytes(faults.framed() + cpu.framed())

    assert query().stdout == "cpu;db;g 2\n"


@pytest.mark.parametrize("folder, name", [("spool", "1"), ("spool/pending", "1"), ("spool/pending", "3")])
def test_batch_that_is_named_during_the_query_counts_once(query, tmp_path, folder, name):
    """A pipe among the files of one folder holds the query there, until the batch has moved."""
    (tmp_path / "spool/pending").mkdir(parents=True)
    raw = Builder(run="cpu").series().add(["moved"], 2, service="db").save(tmp_path / f"spool/pending/{name}.kstrobe")
    os.mkfifo(tmp_path / folder / "2.kstrobe")

    with ThreadPoolExecutor() as pool:
        result = pool.submit(query)
        with open(tmp_path / folder / "2.kstrobe", "wb") as pipe:
            raw.rename(tmp_path / "spool/4.kstrobe")
            pipe.write(Builder(run="cpu").series().add(["held"], 1, service="db").framed())
    assert (result.result().stdout, result.result().stderr) == ("cpu;db;held 1\ncpu;db;moved 2\n", "")
