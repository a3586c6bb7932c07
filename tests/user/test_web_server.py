# SPDX-License-Identifier: GPL-2.0
"""Whom `kstrobe web` and the collector serve the viewer to, and how the former begins and ends."""

import json
import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from batches import Builder, named
from checkout import TOP
from fleets import FAST, SimulatedHost
from waiting import wait_for
from web_servers import WebServer

NOBODY = 65534
ASSETS = "/", "/viewer.js", "/viewer.css", "/viewer.svg"
RUNS = "/v1/fleet/runs"

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture
def recording(tmp_path):
    return Builder().series().add(["main", "<script>hot</script>"], 7).save(tmp_path / "kstrobe.out")


@pytest.fixture
def web(kstrobe, recording):
    with WebServer(recording) as started:
        yield started


@pytest.fixture(params=["web", "collector"])
def server(request, start_collector, start_daemon_alone):
    """One that can start a run."""
    if request.param == "collector":
        collector = start_collector(fleet=FAST)
        SimulatedHost("a").poll(collector)
        yield collector
    else:
        with WebServer("--socket", start_daemon_alone().socket) as started:
            yield started


def directives(answer):
    return dict(part.strip().split(" ", 1) for part in answer.headers["Content-Security-Policy"].split(";"))


def start_run(server, headers):
    wish = {"hosts": 1, "duration": "2m", "flags": ["-p", str(os.getpid())]}
    return server.ask(RUNS, json.dumps(wish).encode(), headers={"Content-Type": "text/plain", **headers})


def status_for(user, url):
    asker = f"""from urllib import error, request
try: print(request.build_opener(request.ProxyHandler({{}})).open({url!r}).status)
except error.HTTPError as refusal: print(refusal.code, refusal.read().decode())"""
    return subprocess.check_output(["/usr/bin/python3", "-Ic", asker], user=user, cwd="/", text=True).strip()


def test_page_may_load_only_from_its_origin_and_other_answers_nothing(server):
    for path in ASSETS:
        answer = server.ask(path)
        policy = directives(answer)
        assert answer.status == 200 and set(policy.values()) == {"'none'", "'self'"}
        assert {policy[name] for name in ("default-src", "base-uri", "form-action", "frame-ancestors")} == {"'none'"}

    for path in "/v1/about", "/v1/query", "/v1/fleet/hosts", "/absent":
        answer = server.ask(path)
        assert directives(answer) == {"default-src": "'none'", "frame-ancestors": "'none'"}
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert answer.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert not re.search(r'(src|href)="(\w+:|//)|<script>|<style|style=', server.ask("/").text)


def test_names_come_back_as_markup_in_no_answer(web):
    for answer in (web.ask("/v1/query", format="folded"), web.ask("/v1/query"),
                   web.ask("/v1/query", where="<script>hot</script>")):
        assert "<script>" in answer.text and "html" not in answer.headers["Content-Type"]

    report = web.ask("/v1/query", format="html")
    assert report.status == 200 and "<script>hot" not in report.text
    assert directives(report) == {"frame-ancestors": "'none'"} and "default-src 'none'" in report.text


def test_host_must_be_named_as_loopback(server):
    port = server.url.rpartition(":")[2]

    for path in *ASSETS, "/v1/about", "/v1/fleet/hosts":
        for name in "site.example", "localhost.site.example", "127.0.0.1.site.example", "0.0.0.0", "":
            refusal = server.ask(path, headers={"Host": f"{name}:{port}"})
            assert refusal.status == 403 and "named as localhost" in refusal.text, (path, name)
        # A tunnel has a port of its own.
        for host in f"localhost:{port}", "LOCALHOST", "127.0.0.1:8", "[::1]:8":
            assert server.ask(path, headers={"Host": host}).status == 200, (path, host)


def test_pages_of_other_origins_can_neither_start_nor_end_a_run(server):
    strangers = ({"Origin": "http://site.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:8"},
                 {"Origin": f"{server.url}.site.example"}, {"Sec-Fetch-Site": "cross-site"},
                 {"Sec-Fetch-Site": "same-site"}, {"Origin": server.url, "Sec-Fetch-Site": "cross-site"},
                 {"Origin": "http://site.example", "Host": "site.example", "Sec-Fetch-Site": "same-origin"},
                 {"Origin": "http://site.example", "Authorization": "Bearer anything"})
    own = {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}

    assert [start_run(server, headers).status for headers in strangers] == [403] * len(strangers)
    assert server.ask(RUNS).json() == {"runs": []}

    run = f"{RUNS}/{start_run(server, own).json()['id']}"
    for headers in strangers:
        assert {server.ask(run, method=method, headers=headers).status for method in ("GET", "DELETE")} == {403}
    assert not server.ask(run).json()["cancelled"]
    assert server.ask(run, method="DELETE", headers=own).json()["cancelled"]

    preflight = server.ask(RUNS, method="OPTIONS", headers={**strangers[0], "Access-Control-Request-Method": "POST"})
    assert preflight.text == f"{RUNS} takes GET or POST\n"
    assert preflight.status == 405 and not [name for name in preflight.headers if name.startswith("Access-Control")]


def test_link_from_another_site_leads_to_the_page(server):
    assert server.ask("/", headers={"Sec-Fetch-Site": "cross-site"}, view="control").status == 200


@as_root
@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::1]:0"])
def test_other_users_are_refused_but_for_the_one_behind_sudo(kstrobe, recording, monkeypatch, listen):
    if listen.startswith("[") and not os.path.exists("/proc/net/if_inet6"):
        pytest.skip("this machine has no IPv6")
    monkeypatch.setenv("SUDO_UID", "1234")

    with WebServer(recording, "--listen", listen) as web:
        for path in "/", "/v1/query":
            assert [status_for(user, web.url + path) for user in (0, 1234, NOBODY)] == [
                "200", "200", f"403 this viewer is for the user who started it, and not for user {NOBODY}"]


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:7471", "site.example:7471", "127.0.0.1", "7471",
                                     ":7471", "127.0.0.1:65536", ""])
def test_listen_takes_only_a_loopback_address_and_a_port(kstrobe, recording, address):
    result = kstrobe("web", recording, "--listen", address, check=False, timeout=20)

    assert (result.returncode, result.stdout) == (2, "") and "--listen takes a loopback address" in result.stderr


def test_port_that_is_taken_is_named(kstrobe, recording, web):
    address = web.url.removeprefix("http://")
    result = kstrobe("web", recording, "--listen", address, check=False, timeout=20)

    assert (result.returncode, result.stdout) == (1, "") and address in result.stderr and "in use" in result.stderr


@pytest.mark.parametrize("arguments, status, said", [
    (["absent.out"], 1, "absent.out"),
    (["kstrobe.out", "absent.out"], 1, "absent.out"),
    (["empty"], 1, "empty"),
    ([TOP / "tools/web/src/viewer.svg"], 1, "viewer.svg"),
    (["-"], 2, "save it to a file"),
    (["pipe"], 2, "save it to a file"),
    (["kstrobe.out", "--dir", "."], 2, "do not go with files"),
    (["kstrobe.out", "--schema", "absent.schema"], 2, "absent.schema"),
])
def test_bad_file_is_named_before_anything_listens(kstrobe, recording, tmp_path, arguments, status, said):
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    result = kstrobe("web", *arguments, cwd=tmp_path, stdin=subprocess.DEVNULL, check=False, timeout=20)

    assert (result.returncode, result.stdout) == (status, "") and said in result.stderr, result.stderr


def test_file_that_goes_bad_later_fails_its_queries_alone(web, recording):
    kept = recording.read_bytes()
    recording.unlink()
    answer = web.ask("/v1/query")
    assert answer.status == 503 and recording.name in answer.text

    recording.write_bytes(kept)
    assert web.ask("/v1/query").json()["weight"] == 7


def test_answer_past_its_limit_is_refused(kstrobe, tmp_path):
    builder = Builder().series()
    location, stack = builder.location(named("f" * 2**20)), 0
    for _ in range(33):
        stack = builder.stack(stack, location)
        builder.sample(stack, 0, 1)

    with WebServer(builder.save(tmp_path / "long.out")) as web:
        refusal = web.ask("/v1/query", format="folded")
        assert refusal.status == 400 and "limit of 512 MiB" in refusal.text
        assert web.ask("/v1/query").json()["weight"] == 33


@pytest.mark.parametrize("start, status", [(b"GET /v1/query?where=", 414), (b"GET /v1/query HTTP/1.1\r\nA: ", 431)])
def test_request_past_its_limit_is_refused(web, start, status):
    with socket.create_connection(("127.0.0.1", int(web.url.rpartition(":")[2]))) as asker:
        asker.sendall(start.ljust(64 << 10, b"a"))
        assert asker.recv(12) == b"HTTP/1.1 %d" % status
    assert web.ask("/v1/query", where="function != " + "a" * 8000).status == 200


def test_files_have_no_control(web):
    assert web.ask("/v1/about").json()["kind"] == "files"
    assert (web.ask("/v1/fleet/hosts").status, start_run(web, {}).status) == (404, 404)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_it_though_a_browser_is_still_connected(web, number):
    address = "127.0.0.1", int(web.url.rpartition(":")[2])

    with socket.create_connection(address) as idle:
        idle.sendall(b"GET /viewer.svg HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert idle.recv(12) == b"HTTP/1.1 200"
        web.process.send_signal(number)
        assert web.process.wait(20) == 0


def test_second_ctrl_c_does_not_wait_for_a_slow_answer(kstrobe, tmp_path):
    with socket.socket(socket.AF_UNIX) as silent, ThreadPoolExecutor() as pool:
        silent.bind(str(tmp_path / "sock"))
        silent.listen()
        with WebServer("--socket", tmp_path / "sock") as web:
            asking = pool.submit(web.ask, "/v1/fleet/hosts")
            with silent.accept()[0]:
                wait_for(lambda: web.process.send_signal(signal.SIGINT) or web.process.poll() is not None)

            assert web.process.returncode == -signal.SIGINT and asking.exception()
