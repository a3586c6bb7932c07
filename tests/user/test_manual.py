# SPDX-License-Identifier: GPL-2.0
"""The manual's examples that need no module, on made-up samples. tests/vm/test_manual.py runs the others."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from batches import KERNEL, Builder, Frame, named, typical
from binaries import build, disassemble, frames_at, run
from checkout import BUILD, make
from collectors import DIRECT, Collector
from daemons import fill_spool
from manual import BLOCKS, COMMAND, HOST_COMMANDS, PAGES, PROGRAM

HEAP = {"inuse-bytes": "bytes", "alloc-objects": "objects"}
JEMALLOC_DUMP = "heap_v2/524288\n  t*: 1: {0} [0: 0]\n@ 0x1010\n  t*: 1: {0} [0: 0]\n\nMAPPED_LIBRARIES:\n"
COLLECTORS_KEYS = re.compile(r"(?m)^(server|store|symbols|alerts):")
SCRIPT = "uprobe:/usr/bin/app:parse { @calls = count(); }\n"


def code_of(folder, function, name):
    binary = build(folder, f"-DHOT={function}", name=name)
    return frames_at(binary, [address for address, _, _ in disassemble(binary, function)])


def everything(minutes_ago, code=(), **labels):
    """A batch in which each of the manual's queries finds something."""
    builder = Builder(**{"host": "web1", "run": "cpu", "started_by": "schedule", **labels})
    builder.message.start_unix_ns = time.time_ns() - minutes_ago * 60 * 10**9
    owner = {"thread": "worker", "pid": 10, "tid": 10, "pod": "shop-1", "container": "0123456789ab"}
    slow = {"endpoint": "/render", "request.latency": 60_000_000, "call.latency": 6_000_000}
    parser = Frame((("parse_header", "shop.c", 3),), "/usr/bin/app")
    copier = Frame((("score", "copies.cpp", 21), ("std::vector<int>::vector(std::vector<int> const&)", "", 0)), "/app")
    series = {
        ("cpu", "timer", "nanoseconds"): [
            *((stack, {**slow, "service": service}) for service in ("shop", "nginx") for stack in (
                ["main", parser, named("malloc", "/lib/libc.so.6")], ["main", named("deflate", "/lib/libz.so.1")],
                ["main", named("ssl_read", "/lib/libssl.so.3"), "memcpy"], ["main", copier, "memcpy"],
                ["main", named("vfs_read", "[kernel]", KERNEL)])),
            *(([frame], {"service": "shop"}) for frame in code)],
        ("wall", "wall", "nanoseconds"): [(["main"], {**slow, "state": "running"})],
        ("offcpu", "offcpu", "nanoseconds"): [(["main"], {"service": "shop", "state": "blocked", "reason": "sleep"})],
        ("wakeup", "wakeup", "nanoseconds"): [(["main"], {**slow, "waker_thread": "compactor"})],
        ("lock", "lock", "nanoseconds"): [(["main"], {"lock_kind": "futex", "lock": "0x10"})],
        ("calls", "calls", "calls"): [(["main"], {"call": "parse"})],
        ("latency", "latency", "nanoseconds"): [(["main"], {"call": "parse", "call.latency": 6_000_000})],
        ("requests", "requests", "nanoseconds"): [(["main"], slow)],
        ("gpu", "launches", "launches"): [(["main"], {"gpu.grid": "1x1x1", "gpu.block": "1x1x1"})],
        ("lbr", "taken-branches", "branches"): [(["main"], {})],
        **{("heap", event, unit): [(["main"], {})] for event, unit in HEAP.items()},
        **{("script", event, "events"): [(["main"], {"bucket.range": "[4, 8)"})] for event in ("@ns", "parse@ns")},
    }
    for (profiler, event, unit), samples in series.items():
        builder.series(event, unit, profiler=profiler)
        for stack, own in samples:
            builder.add(stack, 10**9, 100, **owner, **own).at(0, 10**7)
    return builder


@pytest.fixture(scope="module")
def home(kstrobe, collector_program, daemon_program, tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    code = code_of(folder / "build", "parse_line", "app")
    shutil.copy(folder / "build/app", folder)
    raw = folder / "raw.out"
    raw.write_bytes(everything(3, code).framed() + everything(1, code).framed())
    for name in "kstrobe.out", "a.out", "old.out", "new.out", "parse.out":
        shutil.copy(raw, folder / name)
    for name in "b.pb.gz", "cpu.pb.gz":
        kstrobe("report", raw, "-e", "timer", "-f", "pprof", "-o", folder / name)
    fill_spool(folder / "spool", *(everything(minutes, code, host=host) for minutes in (90, 55, 1)
                                   for host in ("web1", "canary")))
    fill_spool(folder / "spool/runs", *(everything(1, run=name, started_by="trigger")
                                        for name in ("web-is-hot", "checkout")))

    for number in 0, 9:
        (folder / f"server.1234.{number}.i{number}.heap").write_text(JEMALLOC_DUMP.format(10**6 + number))
    for right in "send", "read", "control":
        (folder / f"{right}.token").write_text(right * 8)
    for name in "dbg", "src/shop", "conf.d":
        (folder / name).mkdir(parents=True)
    for name in "parse.bt", "conf.d/parse.bt", "conf.d/opens.bt":
        (folder / name).write_text(SCRIPT)
    (folder / "ours.schema").write_text(BLOCKS["schema"][0].text)
    (folder / "fleet.yaml").write_text(next(block.text for block in BLOCKS["yaml"] if "fleet.yaml" in block.text))
    run("openssl", "req", "-x509", "-nodes", "-subj", "/CN=a", "-newkey", "ed25519", "-keyout", "key.pem", "-out",
        "chain.pem", cwd=folder, stderr=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module")
def server(home):
    with Collector(home / "collector") as collector:
        for path in home.glob("spool/**/*.kstrobe"):
            assert collector.ask("/v1/batches", path.read_bytes()).status == 204
        yield collector


def start(line, folder):
    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "HOME": str(folder)}
    return subprocess.Popen(["bash", "-c", f"exec timeout --foreground 120 {line}"], cwd=folder, env=environment,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, errors="replace")


@pytest.mark.parametrize("example", [each for each in HOST_COMMANDS if "b.yaml" not in each.text], ids=str)
def test_command(example, home, server):
    line = example.aimed_at(server.address).replace("/var/lib/kstrobe", "spool").replace("/var/tmp/", "")
    line = re.sub("^curl", "curl --noproxy '*' --silent --show-error --fail-with-body", line)
    if re.match("kstrobe (query|diff --since|web$)", line) and "--server" not in line:
        line += " --dir spool" + " --socket absent.sock" * line.endswith("web")

    with start(line, home) as process:
        if line.startswith("kstrobe web") and (url := re.search(r"http://\S+", process.stdout.readline())):
            try:
                assert b"<html" in DIRECT.open(url[0], timeout=120).read()
            finally:
                process.send_signal(signal.SIGINT)
        output, messages = process.communicate()

    assert process.returncode == 0, output + messages
    assert "no sample of timer matches" not in messages


def test_mistake_in_a_config_is_named_as_shown(home):
    block, = (block for block in BLOCKS["console"] if "b.yaml" in block.text)
    command, message = block.text.removeprefix("$ ").split("\n", 1)
    (home / "b.yaml").write_text("spool:\n  size: big\n")

    assert start(command, home).communicate()[1].split() == message.split()


@pytest.mark.parametrize("example", BLOCKS["yaml"], ids=str)
def test_config(example, home, server):
    text = example.aimed_at(server.address)
    (home / "example.yaml").write_text(text)
    (home / "hands-out.yaml").write_text("fleet: {config: example.yaml}")
    (home / "conf.d/web.yaml").write_text("services: {web: {unit: web}, db: {unit: db}}")

    if example.page == "fleet" or text.startswith("scripts:"):
        command = "kstrobe-collector --check --config hands-out.yaml"
    else:
        command = f"{'kstrobe-collector' if COLLECTORS_KEYS.search(text) else 'kstrobed'} --check --config example.yaml"
    process = start(command, home)
    messages = process.communicate()[1]
    assert process.returncode == 0, messages


@pytest.mark.parametrize("example", BLOCKS["query"], ids=str)
def test_query(example, home, kstrobe):
    assert "memcpy" in kstrobe("report", "-e", "timer", "--where", example.text, cwd=home).stdout


def test_python_that_reads_a_stack():
    block, = (block for block in BLOCKS["python"] if block.page == "batches")
    batch, names = typical().message, {}
    exec(block.text, names)

    assert list(names["names_in"](batch, batch.series[0].stack[0])) == ["hot", "mid", "main"]


def test_calls_of_the_sdk(tmp_path):
    make(BUILD / "lib/libkstrobe-sdk.so")
    (in_c,), (in_python,) = BLOCKS["c"], [block for block in BLOCKS["python"] if block.page == "requests"]
    include, calls = in_c.text.split("\n", 1)
    (tmp_path / "a.c").write_text(f"""{include}
        static void handle(void) {{}}
        int main(int request_id, char **argv) {{ const char *tenant = argv[0]; {calls} }}""")

    run("gcc", "-Wall", "-Werror", "a.c", f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lkstrobe-sdk", cwd=tmp_path)
    run(tmp_path / "a.out", env={"LD_LIBRARY_PATH": BUILD / "lib"})
    run("/usr/bin/python3", "-c", f"import ctypes\n{in_python.text}", env={"LD_LIBRARY_PATH": BUILD / "lib"})


def test_flags_that_the_text_mentions_are_the_commands_own(home):
    flags = {}
    for command, rest in re.findall(rf"`({PROGRAM}(?: [a-z]+)?) ([^`]*)`", "".join(page.read_text() for page in PAGES)):
        flags.setdefault(command, set()).update(re.findall(r"(?<!\S)--?[a-zA-Z][\w-]*", rest))

    assert "--check" in flags["kstrobed"]
    for command, used in flags.items():
        assert used <= set(re.findall(r"--?\w[\w-]*", start(f"{command} --help", home).communicate()[0])), command


def test_no_example_is_passed_over():
    """Blocks with no language are output. Units and the patch are for test_package.py and test_orchestrator.py."""
    assert BLOCKS.keys() == {"", "sh", "console", "yaml", "query", "schema", "python", "c", "ini", "diff"}
    assert len(BLOCKS["schema"]) == 1
    assert [line for block in BLOCKS[""] for line in block.text.splitlines() if COMMAND.match(line.lstrip("$ "))] == []
