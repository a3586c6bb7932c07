# SPDX-License-Identifier: GPL-2.0
"""The routes of a fleet, as `kstrobe web` serves them for one daemon and a collector does for the same one."""

import json
import os
import signal
import socket
from contextlib import ExitStack

import pytest

from batches import message_class
from fleets import FAST, WAITING, SimulatedHost, list_hosts, message, show_run, start_run
from stories import run_stories
from waiting import wait_for
from web_servers import WebServer

ONE_AT_A_TIME = {"cpu": "100%", "runs": 1, "duration": "5m"}


@pytest.fixture
def daemon(start_daemon_alone):
    return start_daemon_alone(host="<b>a", budget=ONE_AT_A_TIME, services={"shop": {"unit": "kstrobe-absent"}})


@pytest.fixture
def web(kstrobe, daemon):
    with WebServer("--socket", daemon.socket) as started:
        yield started


@pytest.fixture(params=["web", "collector"])
def server(request, daemon, start_collector):
    if request.param == "web":
        return request.getfixturevalue("web")
    collector = start_collector(fleet=FAST)
    daemon.sections["collector"] = {"url": collector.url}
    daemon.reload()
    wait_for(lambda: list_hosts(collector))
    return collector


def start(server, pid, duration="5m"):
    return start_run(server, hosts=1, duration=duration, flags=["-p", str(pid)]).json()["id"]


def once(server, run, state):
    return wait_for(lambda: (shown := show_run(server, run))["states"][state] and shown)


def queue_of(server):
    return {entry["run"]: entry for entry in server.ask("/v1/fleet/queue").json()["queue"]}


def test_each_run_has_its_own_samples(server, busy):
    runs = [once(server, start(server, busy, duration), "done") for duration in ("1s", "300ms")]

    for run in runs:
        assert run["ended"] and run["left_ns"] == 0
        assert run["hosts"] == [{"name": "<b>a", "state": "done", "why": "", "samples": run["samples"]}]
        wait_for(lambda: server.ask("/v1/query", run=run["id"]).status == 200)
        assert server.ask("/v1/query", run=run["id"]).json()["samples"] == run["samples"] > 0
    assert [run["id"] for run in server.ask("/v1/fleet/runs").json()["runs"]] == [runs[1]["id"], runs[0]["id"]]


def test_queue_says_what_runs_and_why_the_next_waits(server, busy):
    first = start(server, busy)
    wait_for(lambda: 0 < once(server, first, "running")["left_ns"] < 300 * 10**9)
    second = start(server, busy)
    waiting = once(server, second, "waiting")

    queue = queue_of(server)
    assert {run: (entry["host"], entry["state"], entry["started_by"], entry["priority"], entry["duration_ns"])
            for run, entry in queue.items()} == {first: ("<b>a", "running", "request", 50, 300 * 10**9),
                                                 second: ("<b>a", "waiting", "request", 50, 300 * 10**9)}
    assert "budget.runs" in queue[second]["why"] and waiting["hosts"][0]["why"] == queue[second]["why"]
    assert queue[second]["elapsed_ns"] == 0 and waiting["left_ns"] == 300 * 10**9
    assert [(host["running"], host["waiting"]) for host in list_hosts(server).values()] == [(1, 1)]

    for run, end in (second, "refused"), (first, "done"):
        assert server.ask(f"/v1/fleet/runs/{run}", method="DELETE").json()["cancelled"]
        assert once(server, run, end)["ended"]
    assert queue_of(server) == {}


def test_refusals_say_why(server, busy):
    assert "budget.duration, 5m" in once(server, start(server, busy, "6m"), "refused")["hosts"][0]["why"]
    for wish, said in ({"flags": ["--cgroup", "/"]}, "--cgroup"), ({"priority": 51}, "up to 50"), (
            {"flags": ["--force"]}, "--force"), ({"duration": "soon"}, "soon"):
        answer = start_run(server, hosts=1, **wish)
        assert answer.status == 400 and said in answer.text
    assert server.ask("/v1/fleet/runs/absent", method="DELETE").status == 404


def test_host_has_the_configs_services_and_its_mistake(web, daemon):
    assert list_hosts(web)["<b>a"]["services"] == ["shop"]

    daemon.sections["nonsense"] = 1
    daemon.reload()
    assert "nonsense" in wait_for(lambda: list_hosts(web)["<b>a"]["config_error"])
    assert web.ask("/v1/fleet/hosts").json()["config_errors"] == 1


def test_target_is_the_hosts_own_and_names_its_service(kstrobe, start_daemon_alone):
    shop = {"unit": "kstrobe-absent", "profiles": {"cpu": {"samples-per-hour": 36000}}}
    with WebServer("--socket", start_daemon_alone(services={"shop": shop}).socket) as web:
        (target,) = web.ask("/v1/fleet/targets").json()["targets"]

    assert [target[key] for key in ("profile", "service", "target_per_hour", "of_fleet", "rounds")] == [
        "shop/cpu", "shop", 36000, False, 0]


def test_runs_past_the_daemons_queue_are_refused(web, busy):
    runs = [start(web, busy) for _ in range(70)]

    assert "the queue is full" in once(web, runs[-1], "refused")["hosts"][0]["why"]
    assert len(set(runs)) == 70 and list_hosts(web)["<b>a"]["running"] == 1


@pytest.mark.parametrize("tag", ["x" * 41, "a/b", "a\n"])
def test_daemon_refuses_a_tag_that_is_no_plain_word(daemon, busy, tag):
    request = message_class("kstrobe/v1/control.proto", "Request")(
        run={"flags": ["-p", str(busy)], "duration_ns": 10**8, "tag": tag}).SerializeToString()

    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(daemon.socket))
        client.sendall(bytes([len(request)]) + request)
        assert b"up to 40 letters" in client.recv(4096)


def test_daemon_refuses_too_many_flags_or_bytes(daemon, busy, kstrobe, tmp_path):
    def run(*flags):
        return kstrobe("run", "--socket", daemon.socket, "-d", "100ms", "-p", busy, *flags, cwd=tmp_path, check=False)

    assert run(*["-g"] * 254).returncode == 0
    for flags, words in ((["-g"] * 255, "up to 256 flags"),
                         (["--function", "f" * 2048] * 32, "a request may have at most 64 KiB")):
        refused = run(*flags)
        assert refused.returncode == 1 and words in refused.stderr, refused.stderr


def test_daemon_closes_a_client_past_the_limit(daemon):
    with ExitStack() as held:
        clients = [held.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(65)]
        for client in clients:
            client.connect(str(daemon.socket.with_name("stream.sock")))

        clients[64].settimeout(120)
        assert clients[64].recv(1) == b""
        with pytest.raises(BlockingIOError):
            clients[63].recv(1, socket.MSG_DONTWAIT)


def test_run_is_lost_with_its_daemon_and_the_next_daemon_is_found(web, daemon, busy):
    run = start(web, busy)
    once(web, run, "running")
    daemon.kill()

    assert "broke off" in once(web, run, "lost")["hosts"][0]["why"]
    for answer in (*(web.ask(f"/v1/fleet/{name}") for name in ("hosts", "targets", "queue")),
                   start_run(web, hosts=1)):
        assert answer.status == 503 and "start kstrobed" in answer.text
    daemon.start()
    assert once(web, start(web, busy, "100ms"), "done")


def test_ctrl_c_ends_the_runs_and_the_spool_keeps_their_samples(kstrobe, web, daemon, busy):
    run = start(web, busy)
    wait_for(lambda: show_run(web, run)["left_ns"] < 299 * 10**9)
    assert run.startswith(f"uid-{os.geteuid()}-") and run in daemon.status
    web.process.send_signal(signal.SIGINT)

    assert web.process.wait(20) == 0
    wait_for(lambda: run not in daemon.status)
    query = "query", "--socket", daemon.socket, "--run", run, "-f", "json"
    assert json.loads(wait_for(lambda: kstrobe(*query, check=False).stdout))["samples"] > 0


def test_view_in_chromium_with_simulated_hosts(kstrobe, start_collector, tmp_path):
    markup = '</script><img src=x onerror="alert(1)">&amp'
    tokens = {right: f"{right}-0123456789abcdef" for right in ("send", "read", "control")}
    for right, token in tokens.items():
        (tmp_path / right).write_text(token)
    locked = start_collector(fleet=FAST, **{"token-files": {right: str(tmp_path / right) for right in tokens}})
    locked.ask("/v1/fleet/poll", SimulatedHost("a").state.SerializeToString(),
               headers={"Authorization": f"Bearer {tokens['send']}"})

    collector, host = start_collector(fleet=FAST), SimulatedHost(markup, markup)
    host.state.MergeFrom(message("Poll")(running=2, waiting=1,
                                         host={"version": markup, "config_error": markup, "problems": [markup]}))
    host.poll(collector)
    run = start_run(collector, hosts=1, service=markup).json()["id"]
    host.tell(collector, run, WAITING, why=markup)

    run_stories("control_states", open=f"{collector.url}/", locked=f"{locked.url}/", empty=f"{start_collector().url}/",
                run=run, markup=markup, tokens=tokens)
