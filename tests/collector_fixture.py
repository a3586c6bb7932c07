# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: fixtures for collectors and their stores."""

from contextlib import ExitStack

import pytest

from checkout import make
from chdb import Chdb
from clickhouse import Cluster
from collectors import PROGRAM, Collector
from stores import DRIVER, Store


def pytest_addoption(parser):
    parser.addoption("--chdb", action="store_true", help="the stores are those of a current ClickHouse, npm's chdb")


def pytest_generate_tests(metafunc):
    if "store" in metafunc.fixturenames:
        kinds = ["chdb", "chdb-distributed"] if metafunc.config.option.chdb else ["sqlite", "clickhouse"]
        metafunc.parametrize("store", kinds, indirect=True)


@pytest.fixture(scope="session")
def chdb(tmp_path_factory):
    with Chdb(tmp_path_factory.mktemp("chdb")) as started:
        yield started


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """ClickHouse with two shards, for all tests. One that kills or freezes a shard revives it."""
    with Cluster(tmp_path_factory.mktemp("clickhouse")) as started:
        yield started


@pytest.fixture
def store(request, tmp_path):
    """The config's section for an empty store of each kind."""
    if request.param == "clickhouse":
        return request.getfixturevalue("cluster").new_store()
    if request.param.startswith("chdb"):
        return request.getfixturevalue("chdb").new_store(request.param == "chdb-distributed")
    return {"place": str(tmp_path / "store")}


@pytest.fixture(scope="session")
def open_store(tmp_path_factory):
    """`with open_store(section)` gives a Store of stores.py, without a collector."""
    make(DRIVER)
    return lambda section: Store(tmp_path_factory.mktemp("driver"), section)


@pytest.fixture
def opened(open_store, store):
    with open_store(store) as driver:
        yield driver


@pytest.fixture(scope="session")
def collector_program():
    make(PROGRAM)
    return PROGRAM


@pytest.fixture
def start_collector(collector_program, tmp_path_factory):
    """start_collector(**sections) gives a Collector, on SQLite unless a section says otherwise."""
    with ExitStack() as started:
        yield lambda **sections: started.enter_context(Collector(tmp_path_factory.mktemp("collector"), **sections))


@pytest.fixture
def collector(start_collector, store):
    """The test runs once on each store."""
    return start_collector(store=store)
