# SPDX-License-Identifier: GPL-2.0
"""`kstrobe stream` and the example client, against a socket that the test serves."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from batches import TYPICAL_FOLDED, Builder, generate, typical
from checkout import TOP


@pytest.fixture
def serve(tmp_path):
    """Starts a command, to which "stream.sock" is a listening socket, and gives it and its connection."""
    @contextmanager
    def run(*command, **options):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.settimeout(60)
            listener.bind(str(tmp_path / "stream.sock"))
            listener.listen()
            with subprocess.Popen(["timeout", "60", *command], cwd=tmp_path, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE, **options) as client, listener.accept()[0] as connection:
                yield client, connection
    return run


@pytest.fixture
def stream(kstrobe, serve):
    return lambda *options: serve(kstrobe.path, "stream", "--socket", "stream.sock", *options)


def test_each_batch_is_printed_before_the_next_comes(stream):
    with stream("--format", "json", "--by", "thread", "--count", "2") as (client, connection):
        for _ in range(2):
            for byte in typical().plain():
                connection.send(bytes([byte]))
            assert json.loads(client.stdout.readline())["rows"][0]["thread"] == "app"
        assert client.wait() == 0


@pytest.mark.parametrize("format", ["top", "tree", "folded", "batch"])
def test_it_prints_until_the_daemon_closes(stream, format):
    data = typical().plain() + typical().plain()
    with stream("--format", format) as (client, connection):
        connection.sendall(data)
        connection.close()
        output, messages = client.communicate()

    assert client.returncode == 0 and b"the daemon closed" in messages
    if format == "batch":
        assert output == data
    elif format == "folded":
        assert output.decode() == TYPICAL_FOLDED * 2
    else:
        assert output.count(b"60.00%  60.00%") == 2


@pytest.mark.parametrize("tail, message", [
    (b"", "after 1 of 2 batches"),
    (b"\x64\x0a\x10", "it is cut short"),
    (b"\xff\xff\xff\xff\x7f", "larger than the limit"),
])
def test_a_stream_that_breaks_off_is_an_error(stream, tail, message):
    with stream("--format", "folded", "--count", "2") as (client, connection):
        connection.sendall(typical().plain() + tail)
        connection.close()
        output, messages = client.communicate()
    assert (client.returncode, output.decode()) == (1, TYPICAL_FOLDED)
    assert message in messages.decode()


def test_no_daemon(kstrobe, tmp_path):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(tmp_path / "stale.sock"))
    for name in ["stale.sock", "absent.sock"]:
        result = kstrobe("stream", "--socket", tmp_path / name, check=False)
        assert result.returncode == 1 and "no daemon listens" in result.stderr and "start kstrobed" in result.stderr


@pytest.mark.parametrize("options, message", [
    (["--format", "html"], "top|tree|callers|folded|json|latency|batch"),
    (["--format", "batch", "--by", "pid"], "passes batches on whole"),
    (["--format", "batch", "--function", "f"], "passes batches on whole"),
    (["--count", "-1"], "--count takes"),
    (["extra"], "takes no argument"),
])
def test_wrong_usage(kstrobe, tmp_path, options, message):
    result = kstrobe("stream", "--socket", tmp_path / "absent.sock", *options, check=False)
    assert result.returncode == 2 and message in result.stderr


def test_the_example_client(serve, tmp_path):
    generate(tmp_path)
    batch = typical()
    with serve(sys.executable, TOP / "examples" / "stream_client.py", "stream.sock", "1", text=True,
               env=os.environ | {"PYTHONPATH": str(tmp_path)}) as (client, connection):
        connection.sendall(batch.plain())
        output, messages = client.communicate()

    assert (client.returncode, messages) == (0, "")
    assert output.splitlines()[:4] == [
        f"batch {batch.message.id.hex()}: 100 samples of timer",
        "      600000000 nanoseconds  'hot'",
        "      250000000 nanoseconds  'ksys_write'",
        "      100000000 nanoseconds  'xz+0x1f'",
    ]


def test_each_batch_is_filtered_and_may_lack_a_label(stream):
    later = typical().add(["late"], 7, thread="app", endpoint="/pay")
    later.message.start_unix_ns += 10**9
    with stream("--format", "folded", "--where", "time >= 1s and endpoint == /pay", "-n", "2") as (client, connection):
        connection.sendall(typical().plain() + later.plain())
        output, messages = client.communicate()

    assert (client.returncode, output) == (0, b"app;late 7\n")
    assert messages.count(b"no sample has a label 'endpoint'") == 1


@pytest.mark.parametrize("choice", ["--event=timer", "--profiler=cpu"])
def test_batches_of_other_runs_are_passed_over(stream, choice):
    faults = Builder().series("page-faults", "count", profiler="faults").add(["f"], 1).plain()
    with stream("--format", "folded", choice, "-n", "2") as (client, connection):
        connection.sendall((faults + typical().plain()) * 2)
        output, messages = client.communicate()

    assert (client.returncode, output.decode()) == (0, TYPICAL_FOLDED * 2)
    assert messages.count(b"passing over") == 1 and b"it has page-faults" in messages
