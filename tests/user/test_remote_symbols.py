# SPDX-License-Identifier: GPL-2.0
"""A daemon that leaves its names to a collector. It samples one program of the test's own."""

import json
import signal
import subprocess
from contextlib import ExitStack

import pytest

from batches import start_lines_in
from binaries import build, split_off, start_lines_of_layers
from checkout import BUILD
from waiting import wait_for

NAMED = "main;mid;hot;outer;inner "
WITH_SCHEMA = "main;mid;hot;inner "


class Daemon:
    def __init__(self, folder, kstrobe, url):
        self.folder, self.kstrobe, self.url = folder, kstrobe, url
        (folder / "ours.schema").write_text("remove function == outer\n")

    def configure(self, **settings):
        config = {"collector": {"url": self.url, **settings}, "schemas": ["ours.schema"], "budget": {"cpu": "100%"}}
        (self.folder / "kstrobed.yaml").write_text(json.dumps(config))

    def report(self):
        """Not by `query`, which would itself name the batch that is still open."""
        return self.kstrobe("report", *self.folder.glob("spool/*.kstrobe"), "-f", "folded", check=False)

    def has(self, text):
        assert self.process.poll() is None, self.log
        return text in self.report().stdout

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def indexes(self):
        return list(self.folder.glob("cache/*"))


@pytest.fixture
def start_daemon(kstrobe, tmp_path_factory, monkeypatch):
    with ExitStack() as started:
        def launch(*command, **options):
            process = started.enter_context(subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], **options))
            started.callback(process.terminate)
            return process

        def start(collector, binary, **settings):
            daemon = Daemon(tmp_path_factory.mktemp("daemon"), kstrobe, collector.url)
            daemon.configure(remote_symbols=True, **settings)
            monkeypatch.setenv("KSTROBE_SYMBOL_CACHE", str(daemon.folder / "cache"))
            flags = "--config kstrobed.yaml --dir spool --run-dir run --source perf -e timer:u -F 199 --window 300ms"
            daemon.process = launch(BUILD / "bin/kstrobed", *flags.split(), "-p", str(launch(binary, "300000").pid),
                                    cwd=daemon.folder, stderr=started.enter_context((daemon.folder / "log").open("w")))
            return daemon

        yield start


def at_collector(collector):
    return collector.ask("/v1/query", format="folded").text


def test_daemon_asks_for_names_applies_schemas_and_indexes_nothing(start_collector, start_daemon, kstrobe, tmp_path):
    collector, binary = start_collector(symbols={"ask-hosts": True}), build(tmp_path)
    daemon = start_daemon(collector, binary)
    wait_for(lambda: "app+0x" in at_collector(collector))
    assert not daemon.has("hot") and collector.ask("/v1/symbols").json()["indexed"] == []

    kstrobe("symbols", "upload", "--server", collector.url, binary)

    wait_for(lambda: daemon.has(WITH_SCHEMA) and WITH_SCHEMA in at_collector(collector))
    assert NAMED in at_collector(collector) and "app+0x" not in at_collector(collector)
    assert daemon.indexes == []
    spooled = kstrobe("report", *daemon.folder.glob("spool/*.kstrobe"), "-f", "pprof", check=False, text=False)
    assert [name for name, _ in start_lines_of_layers() - start_lines_in(spooled.stdout)] == ["outer"]

    daemon.configure(remote_symbols=False)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.indexes)


def test_two_hosts_hand_a_deleted_binary_over_once(start_collector, start_daemon, tmp_path):
    collector, binary = start_collector(symbols={"ask-hosts": True}), build(tmp_path)
    collector.stop()
    daemons = [start_daemon(collector, binary, send_binaries=True) for _ in range(2)]
    wait_for(lambda: all(daemon.has("app+0x") for daemon in daemons))
    binary.unlink()

    collector.start()

    wait_for(lambda: all(daemon.has(WITH_SCHEMA) for daemon in daemons))
    assert "".join(daemon.log for daemon in daemons).count(f"handed {binary}") == 1
    assert all(daemon.indexes == [] for daemon in daemons)


def test_frozen_collector_stops_no_batch_and_names_them_later(start_collector, start_daemon, kstrobe, tmp_path):
    collector, binary = start_collector(), build(tmp_path)
    kstrobe("symbols", "upload", "--server", collector.url, split_off(binary, tmp_path / "app.debug"))
    collector.process.send_signal(signal.SIGSTOP)
    try:
        daemon = start_daemon(collector, binary)
        wait_for(lambda: "did not give all names in time" in daemon.report().stderr)
    finally:
        collector.process.send_signal(signal.SIGCONT)

    assert daemon.has("app+0x")
    wait_for(lambda: NAMED in at_collector(collector) and daemon.has(WITH_SCHEMA))
    assert daemon.log.count("batches go on without names") == 1


def test_sending_binaries_needs_remote_symbols(tmp_path):
    (tmp_path / "k.yaml").write_text("collector:\n  url: http://127.0.0.1:7470\n  send-binaries: yes\n")

    result = subprocess.run([BUILD / "bin/kstrobed", "--check", "--config", "k.yaml"], cwd=tmp_path, text=True,
                            capture_output=True, timeout=60)

    assert result.returncode == 2 and "k.yaml:3: collector.send-binaries needs remote-symbols" in result.stderr
