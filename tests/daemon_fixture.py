# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: daemons on the host, and a process of our own for them to sample."""

import subprocess
from contextlib import ExitStack

import pytest

from checkout import BUILD, make
from daemons import Daemon


@pytest.fixture(scope="session")
def daemon_program():
    make(BUILD / "bin/kstrobed")


@pytest.fixture
def start_daemon_alone(daemon_program, tmp_path_factory):
    """start_daemon_alone(**sections) gives a Daemon, which has no collector unless a section names one."""
    with ExitStack() as started:
        yield lambda **sections: started.enter_context(Daemon(tmp_path_factory.mktemp("host"), **sections))


@pytest.fixture
def busy():
    """Not under timeout, which leaves its child running for good if it is stopped just after the fork."""
    with subprocess.Popen(["sh", "-c", "ulimit -t 300; echo $$; while :; do :; done"],
                          stdout=subprocess.PIPE) as process:
        yield int(process.stdout.readline())
        process.kill()
