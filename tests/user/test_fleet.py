# SPDX-License-Identifier: GPL-2.0
"""The collector's side of fleet control, with simulated hosts."""

import random
import signal

import pytest
from pytest import approx

from fleets import DONE, FAST, REFUSED, RUNNING, SimulatedHost, list_hosts, message, put_config, show_run, start_run
from waiting import wait_for

WEB = "services: {web: {unit: web, profiles: {cpu: {samples-per-hour: %d}}}}\n"
HOUR_NS = 3600 * 10**9


@pytest.fixture
def pair(start_collector, store):
    """Two collectors of one store. SQLite allows only one, which then stands for both."""
    sections = {"store": store, "fleet": {**FAST, "tuning-interval": "1s"}}
    first = start_collector(**sections)
    return first, start_collector(**sections) if "://" in store["place"] else first


def crash(*collectors):
    for collector in set(collectors):
        collector.kill()
    for collector in set(collectors):
        collector.start()


def join(collector, count, *services):
    hosts = [SimulatedHost(f"{'-'.join(services)}-{number}", *services) for number in range(count)]
    for host in hosts:
        host.poll(collector)
    return hosts


def test_config_is_kept_in_the_store_and_sent_only_to_hosts_that_lack_it(pair):
    first, second = pair
    digest = put_config(first, "\ufeff" + (WEB % 1000).replace("\n", "\r\n")).json()["digest"]
    crash(first)
    host = SimulatedHost("a")

    wait_for(lambda: host.poll(second).config_digest == digest)
    assert message("Handout").FromString(host.poll(first).config).config.text.strip() == (WEB % 1000).strip()
    host.state.host.config_digest = digest
    assert host.poll(first).config == b""

    assert put_config(second, "").json()["digest"] == ""
    wait_for(lambda: host.poll(first).config_digest == "")


def test_config_that_oversteps_is_refused_and_the_old_one_stays(start_collector):
    collector = start_collector()
    digest = put_config(collector, WEB % 1000).json()["digest"]

    for text, words in [
        ("budget: {cpu: 100%}", ":1: budget cannot come from a collector"),
        ("\nCollector: {url: 'http://127.0.0.1:1'}", ":2: Collector cannot come from a collector"),
        ("profiles: {cpu: {priority: 51}}", "cannot be above 50"),
        ("services: {a: {unit: a, profiles: {cpu: {Priority: 0x40}}}}", "riority"),
        ("schemas: /etc/passwd", "/etc/passwd"),
        ("profiles: {calls: {function: ['libc:free', '/opt/a:main']}}", "calls.function cannot have a path"),
        ("triggers: {t: {io-pressure-above: 5, Function: './a:main'}}", "t.Function cannot have a path"),
        ("profiles: {cpu: {frequency: often}}", "often"),
        ("profiles: [", "the collector's config:"),
        ("services:\n" + "".join(f"  s{number}: {{unit: u}}\n" for number in range(257)), "limit of 256 services"),
        ("profiles:\n" + "".join(f"  p{number}:\n" for number in range(513)), "512 profiles"),
        ("triggers:\n" + "".join(f"  t{number}: {{io-pressure-above: 5}}\n" for number in range(65)), "64 triggers"),
    ]:
        answer = put_config(collector, text)
        assert (answer.status, words in answer.text, "root:" in answer.text) == (400, True, False), answer.text
    assert collector.ask("/v1/fleet/config").json()["digest"] == digest


def test_config_from_a_file_takes_its_schemas_along_and_is_read_again_on_sighup(start_collector, tmp_path):
    (tmp_path / "fleet.yaml").write_text("schemas: [locks, own.schema]")
    (tmp_path / "own.schema").write_text("remove secret\n")
    collector = start_collector(fleet={"config": str(tmp_path / "fleet.yaml")})

    def schemas():
        handout = message("Handout").FromString(SimulatedHost("a").poll(collector).config)
        return {file.name: file.text for file in handout.schemas}

    def reload(text, words):
        (tmp_path / "own.schema").write_text(text)
        collector.process.send_signal(signal.SIGHUP)
        wait_for(lambda: words in collector.log)

    assert put_config(collector, WEB % 1).status == 409
    reload("nonsense\n", "stays as it was")
    assert schemas() == {"own.schema": "remove secret\n"}
    reload("remove other\n", "config is now")
    assert schemas() == {"own.schema": "remove other\n"}


@pytest.mark.parametrize("section, text, most, words", [
    ("schemas", "remove x\n".ljust(2**20 - 100, "#"), 4, "and its files are larger than the limit of 4 MiB"),
    ("scripts", "BEGIN {}", 256, "may have up to 256 scripts"),
], ids=["bytes", "scripts"])
def test_config_with_too_much_in_its_files_is_refused(start_collector, tmp_path, section, text, most, words):
    names = [f"f{number}.{'bt' if section == 'scripts' else 'schema'}" for number in range(most + 1)]
    for name in names:
        (tmp_path / name).write_text(text)
    (tmp_path / "fleet.yaml").write_text(f"{section}: {names[:most]}")
    collector = start_collector(fleet={"config": str(tmp_path / "fleet.yaml")})
    before = collector.ask("/v1/fleet/config").json()

    (tmp_path / "fleet.yaml").write_text(f"{section}: {names}")
    collector.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "the fleet's config" in collector.log)
    assert words in collector.log
    assert before["digest"] and collector.ask("/v1/fleet/config").json() == before


def test_service_meets_its_target_over_uneven_hosts_and_a_restart(pair):
    """The hosts poll two collectors, and a round stands for ten hours on each."""
    put_config(pair[0], WEB % 100_000)
    chance = random.Random(6)
    busy_cpus = {SimulatedHost(f"h{number}", "web"): chance.uniform(0.1, 4) for number in range(12)}

    def play():
        """Returns the plan and the fleet's true rate if all hosts have the same plan."""
        plans, rate = [], 0
        for number, (host, cpus) in enumerate(busy_cpus.items()):
            for plan in host.poll(pair[number % 2]).plans:
                per_hour = cpus * 19 * 3600 / plan.period_factor
                hours = 10 * plan.probability
                del host.state.tallies[:]
                host.state.tallies.add(profile="web/cpu", plan=plan.id, samples=round(per_hour * hours),
                                       sampled_ns=round(hours * HOUR_NS))
                plans.append(plan)
                rate += per_hour * plan.probability
        return plans and plans == plans[:1] * len(busy_cpus) and (plans[0], rate)

    def settle(target):
        return wait_for(lambda: (played := play()) and played[1] == approx(target, rel=0.04) and played[0])

    assert wait_for(play)[1] < 50_000
    learnt = settle(100_000)

    crash(*pair)
    plan, rate = wait_for(play)
    assert plan.rounds >= learnt.rounds > 0 and rate == approx(100_000, rel=0.04)

    busy_cpus.update({SimulatedHost(f"new{number}", "web"): 4 for number in range(12)})
    assert settle(100_000).probability < learnt.probability
    shown, = pair[1].ask("/v1/fleet/targets").json()["targets"]
    assert (shown["profile"], shown["target_per_hour"]) == ("web/cpu", 100_000) and 12 < shown["hosts"] <= 24


def test_run_goes_to_as_many_hosts_of_the_service_and_outlasts_its_collector(pair):
    first, second = pair
    web, others = join(second, 25, "web"), join(second, 3, "db")
    web[0].state.host.takes_runs = False
    web[0].poll(second)
    wait_for(lambda: [host["takes_runs"] for host in list_hosts(first, service="web").values()].count(True) == 24
             and len(list_hosts(first)) == 28)

    run = start_run(first, service="web", hosts=20, duration="1m", flags=["-F", "499"]).json()["id"]
    crash(first)
    wait_for(lambda: any(host.poll(second).runs for host in web))
    chosen = [host for host in web + others if host.poll(second).runs]
    errand, = chosen[0].poll(second).runs
    assert len(chosen) == 20 and set(chosen) <= set(web[1:])
    assert (errand.id, errand.service, errand.flags, errand.duration_ns) == (run, "web", ["-F", "499"], 60 * 10**9)

    chosen[0].tell(second, run, REFUSED, why="its queue is full")
    chosen[1].state.host.instance = "restarted"
    assert not chosen[1].poll(second).runs
    for host in chosen[2:]:
        host.tell(second, run, RUNNING)
    states = {"offered": 0, "waiting": 0, "running": 18, "done": 0, "refused": 1, "lost": 1}
    crash(first)
    wait_for(lambda: [host.poll(second) for host in chosen] and show_run(first, run)["states"] == states)

    assert first.ask(f"/v1/fleet/runs/{run}", method="DELETE").json()["cancelled"]
    wait_for(lambda: chosen[2].poll(second).runs[0].must_stop)
    for host in chosen[2:]:
        assert not host.tell(second, run, DONE, samples=7).runs
    wait_for(lambda: show_run(first, run)["ended"])
    assert sum(host["samples"] for host in show_run(first, run)["hosts"]) == 18 * 7
    assert [listed["id"] for listed in second.ask("/v1/fleet/runs").json()["runs"]] == [run]


def test_silent_host_is_given_up(start_collector):
    collector = start_collector(fleet={**FAST, "timeout": "1s"})
    host = SimulatedHost("a", "web")
    run = wait_for(lambda: host.poll(collector) and (answer := start_run(collector, hosts=1)).status == 200 and answer)

    ended = wait_for(lambda: (shown := show_run(collector, run.json()["id"]))["ended"] and shown)
    assert ended["hosts"] == [{"name": "a", "state": "lost", "why": "it has not been heard from for fleet.timeout",
                               "samples": 0}]
    assert not list_hosts(collector)["a"]["live"] and start_run(collector, hosts=1).status == 404


def test_mistaken_requests_are_refused_and_start_nothing(start_collector):
    collector = start_collector(fleet=FAST)
    join(collector, 1, "web")

    for wish, status, words in [
        ({}, 400, "hosts"),
        ({"hosts": 1001}, 400, "from 1 to 1000"),
        ({"hosts": 1, "servise": "web"}, 400, "servise"),
        ({"hosts": 1, "service": "mail"}, 404, "no live host has the service 'mail'"),
        ({"hosts": 1, "priority": 51}, 400, "priority up to 50"),
        ({"hosts": 1, "priority": -1}, 400, "priority up to 50"),
        ({"hosts": 1, "duration": "2d"}, 400, "24h"),
        ({"hosts": 1, "flags": [5]}, 400, "list of strings"),
        ({"hosts": 1, "flags": ["-g"] * 257}, 400, "up to 256 flags"),
        ({"hosts": 1, "flags": ["--help"]}, 400, "--help"),
        ({"hosts": 1, "flags": ["-o", "out"]}, 400, "-o"),
        ({"hosts": 1, "flags": ["--cgroup", "/"]}, 400, "--service in place of --cgroup"),
        ({"hosts": 1, "flags": ["--source", "perf"]}, 400, "--source cannot"),
    ]:
        answer = start_run(collector, **wish)
        assert (answer.status, words in answer.text) == (status, True), answer.text
    assert [collector.ask("/v1/fleet/poll", body).status for body in (b"", b"\xff\xff", b"\x0a\x00")] == [400] * 3
    assert collector.ask("/v1/fleet/runs/run-1").status == 404
    assert collector.ask("/v1/fleet/runs").json() == {"runs": []}

    assert [start_run(collector, hosts=1).status for _ in range(65)] == [200] * 64 + [429]


def test_only_the_control_token_changes_what_hosts_do(start_collector, tmp_path):
    rights = "send", "read", "control"
    for right in rights:
        (tmp_path / right).write_text(f"{right}-0123456789abcdef")
    collector = start_collector(**{"token-files": {right: str(tmp_path / right) for right in rights}})

    def allowed(method, path):
        return [right for right in rights if collector.ask(
            f"/v1/fleet/{path}", method=method, headers={"Authorization": f"Bearer {right}-0123456789abcdef"}
        ).status != 403]

    assert allowed("PUT", "config") == allowed("POST", "runs") == allowed("DELETE", "runs/run-1") == ["control"]
    assert allowed("POST", "poll") == ["send"]
    for path in "config", "hosts", "targets", "runs", "runs/run-1":
        assert allowed("GET", path) == ["read", "control"]
