# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: the fixtures `store`, `start_collector` and `collector`."""

from contextlib import ExitStack

import pytest

from checkout import make
from collectors import PROGRAM, Collector


@pytest.fixture(params=["sqlite"])
def store(request, tmp_path):
    """The config's section for an empty store of each kind."""
    return {"place": str(tmp_path / "store")}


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
