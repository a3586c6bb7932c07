# SPDX-License-Identifier: GPL-2.0
"""What the daemon keeps of files and mappings stops growing. Through the module, that takes the soak's time."""

import json
import os
import re
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import pytest

from binaries import build
from checkout import BUILD, make
from daemons import Daemon
from waiting import wait_for

Use = namedtuple("Use", "descriptors mappings kilobytes ticks")


def growth(before, after):
    return Use(*(later - earlier for earlier, later in zip(before, after)))


class Watched:
    """A shell, and the daemon that samples it."""

    def __init__(self, shell, daemon, stream):
        self.shell, self.daemon, self.stream = shell, daemon, stream

    def _tell(self, commands):
        print(f"{commands}; echo $?", file=self.shell.stdin, flush=True)
        assert self.shell.stdout.readline() == "0\n"

    def run(self, commands):
        """Returns the rows of all their samples, once those have been named."""
        self._tell(commands)
        ended_ns, rows = time.time_ns(), []
        while True:
            self._tell("/bin/true")
            batch = json.loads(self.stream.stdout.readline())
            rows += batch["rows"]
            if batch["start_unix_ns"] > ended_ns:
                return rows

    def use(self):
        folder = Path(f"/proc/{self.daemon.process.pid}")
        return Use(len(os.listdir(folder / "fd")), (folder / "maps").read_text().count("\n"),
                   int(re.search(r"RssAnon:\s+(\d+)", (folder / "status").read_text())[1]),
                   sum(map(int, (folder / "stat").read_text().split()[13:15])))


@pytest.fixture
def watched(daemon_program, kstrobe, tmp_path, monkeypatch):
    monkeypatch.setenv("KSTROBE_SYMBOL_CACHE", str(tmp_path / "cache"))
    # Else memory steps up whenever a job first falls to another thread.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    with (subprocess.Popen("sh", stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path, text=True) as shell,
          Daemon(tmp_path, "-p", shell.pid, "-e", "page-faults:u", "-c", 1, "--window", "100ms",
                 "--ring-size", "16M") as daemon,
          subprocess.Popen(["timeout", "900", kstrobe.path, "stream", "--socket", "run/stream.sock", "-f", "json",
                            "--by", "binary,function"], stdout=subprocess.PIPE, cwd=tmp_path, text=True) as stream):
        try:
            wait_for(lambda: "sampling" in daemon.log and "readers: 1" in daemon.status)
            yield Watched(shell, daemon, stream)
        finally:
            stream.terminate()


def test_ten_thousand_binaries_that_are_run_and_deleted(watched, tmp_path):
    content = build(tmp_path, "-static", "-nostdlib", "-Wl,-e,start", source="tiny.c").read_bytes()
    uses, named = [watched.use()], set()
    for first in range(0, 10_000, 250):
        paths = [tmp_path / f"fresh{number}" for number in range(first, first + 250)]
        for path in paths:
            path.write_bytes(content + path.name.encode())
            path.chmod(0o700)
        rows = watched.run("for path in ./fresh*; do $path; done")
        named |= {row["binary"] for row in rows if row["function"] == "touch"}
        for path in paths:
            path.unlink()
        uses.append(watched.use())

    # The caches of files are full at 4,096 and at 8,192.
    early, late = growth(uses[4], uses[12]), growth(uses[32], uses[40])
    assert len(named) > 9500
    assert max(use.descriptors for use in uses) < uses[0].descriptors + 10
    assert late.mappings < 50
    assert late.kilobytes < early.kilobytes / 2
    assert late.ticks < early.ticks * 2.5


def test_processes_with_60000_mappings(watched):
    """These outrun the side band. test_pipeline.c has processes of which every mapping is seen."""
    make(BUILD / "programs/many_mappings")
    uses = [watched.use()]
    for _ in range(9):
        watched.run(f"{BUILD}/programs/many_mappings 60000 0.1")
        uses.append(watched.use())

    assert max(use.descriptors for use in uses) < uses[0].descriptors + 10
    assert 10_000 < max(use.kilobytes for use in uses) < 100_000
    assert growth(uses[6], uses[9]).ticks < growth(uses[0], uses[3]).ticks * 2.5
