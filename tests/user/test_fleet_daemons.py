# SPDX-License-Identifier: GPL-2.0
"""Real daemons under a collector's control, and `kstrobe run --hosts`."""

import json
import signal
import subprocess

import pytest

from fleets import FAST, list_hosts, put_config
from waiting import wait_for

# No host has this unit, so nothing is sampled.
HANDOUT = """
services: {web: {unit: kstrobe-absent}}
triggers: {hot: {service: web, cpu-above: 300%}, large: {service: web, memory-above: 1G}}
"""


@pytest.fixture
def collector(start_collector):
    return start_collector(fleet=FAST)


@pytest.fixture
def start_daemon(collector, start_daemon_alone):
    def start(name, link=None, **sections):
        daemon = start_daemon_alone(host=name, collector={"url": collector.url, **(link or {})}, **sections)
        wait_for(lambda: name in list_hosts(collector))
        return daemon
    return start


@pytest.fixture
def run_arguments(collector, busy, tmp_path):
    return ["run", "--server", collector.url, "-p", str(busy), "-o", str(tmp_path / "out")]


def samples_by_host(kstrobe, *source):
    rows = json.loads(kstrobe(*source, "--by", "host", "-f", "json").stdout)["rows"]
    return {row["host"]: row["samples"] for row in rows}


def test_hosts_own_files_win_and_the_handout_outlasts_an_outage(collector, start_daemon):
    own = {"services": {"web": {"unit": "kstrobe-absent"}},
           "triggers": {"hot": {"service": "web", "cpu-above": "700%"}}}
    plain, stubborn = start_daemon("plain"), start_daemon("stubborn", **own)
    closed = start_daemon("closed", link={"take-config": False})
    digest = put_config(collector, HANDOUT).json()["digest"]

    wait_for(lambda: [host["config_digest"] for host in list_hosts(collector).values()] == ["", digest, digest])
    assert "hot: at 0, fires above 300" in plain.status
    assert "hot: at 0, fires above 700" in stubborn.status and "large:" in stubborn.status
    assert "Trigger:" not in closed.status and "the collector's config: off" in closed.status

    collector.kill()
    plain.stop()
    plain.start()
    wait_for(lambda: "the last poll failed" in plain.status)
    assert "fires above 300" in plain.status

    collector.start()
    put_config(collector, "")
    wait_for(lambda: "Trigger:" not in plain.status)
    assert not (plain.folder / "spool/handout.pb").exists()


def test_handout_that_clashes_with_a_hosts_files_is_refused_there_and_reported(collector, start_daemon):
    daemon = start_daemon("a", triggers={"large": {"io-pressure-above": "100%", "enabled": False}})
    digest = put_config(collector, HANDOUT).json()["digest"]

    error = wait_for(lambda: list_hosts(collector)["a"]["config_error"])
    assert "triggers.large" in error and error in daemon.status and "hot:" not in daemon.status

    del daemon.sections["triggers"]
    daemon.reload()
    wait_for(lambda: list_hosts(collector)["a"]["config_digest"] == digest)
    assert list_hosts(collector)["a"]["config_error"] == ""


def test_run_merges_the_hosts_that_take_it_and_names_those_that_refuse(collector, start_daemon, run_arguments, kstrobe,
                                                                       tmp_path):
    takers = start_daemon("a"), start_daemon("b")
    start_daemon("brief", budget={"duration": "1s"})
    start_daemon("closed", link={"take-runs": False})

    result = kstrobe(*run_arguments, "--hosts", 20, "-d", "1500ms")
    for words in ("on 4 of the 20 hosts", "2 done, 2 refused, 0 lost", "brief: refused, since the run is longer",
                  "closed: refused, since its config has collector.take-runs off", "the whole run of 2 of 4 hosts"):
        assert words in result.stderr
    assert "%" in result.stdout

    run = collector.ask("/v1/fleet/runs").json()["runs"][0]["id"]
    taken = {}
    for daemon in takers:
        taken |= samples_by_host(kstrobe, "query", "--dir", daemon.folder / "spool", "--run", run)
    assert samples_by_host(kstrobe, "report", tmp_path / "out") == taken and sorted(taken) == ["a", "b"]


def test_run_outlasts_a_killed_collector_and_an_interrupt_keeps_what_was_taken(collector, start_daemon, run_arguments,
                                                                               kstrobe, tmp_path):
    start_daemon("a")
    with subprocess.Popen(["timeout", "--foreground", "120", kstrobe.path, *run_arguments, "--hosts", "1", "-d", "5m",
                           "-F", "999"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as client:
        assert any("1 running" in line for line in client.stderr)
        collector.kill()
        assert any("trying again" in line for line in client.stderr)
        collector.start()
        client.send_signal(signal.SIGINT)
        messages = client.stderr.read()

    assert client.returncode == 0 and "a: ended early, since the run was cancelled" in messages
    assert samples_by_host(kstrobe, "report", tmp_path / "out")["a"] > 0


def test_run_that_no_host_takes_fails_and_spares_the_old_file(start_daemon, run_arguments, kstrobe, tmp_path):
    daemon = start_daemon("a", link={"take-runs": False})
    (tmp_path / "out").write_text("earlier")

    refused = kstrobe("run", "--config", daemon.folder / "kstrobed.yaml", *run_arguments[3:], "--hosts", 1, check=False)
    daemon.stop()
    alone = kstrobe(*run_arguments, "--hosts", 1, check=False)

    assert refused.returncode == 1 and "no host has given a sample" in refused.stderr
    assert alone.returncode == 1 and "no host is live" in alone.stderr
    assert (tmp_path / "out").read_text() == "earlier"


@pytest.mark.parametrize("arguments, words", [
    ("--hosts 0", "from 1 to 1000"),
    ("--server http://127.0.0.1:1", "needs --hosts"),
    ("--hosts 2 --force", "do not go with --hosts"),
    ("--hosts 2 --service web -a", "give one of them"),
    ("--hosts 2 --config /dev/null", "needs --server"),
])
def test_wrong_usage(kstrobe, arguments, words):
    result = kstrobe("run", *arguments.split(), check=False)
    assert result.returncode == 2 and words in result.stderr
