# SPDX-License-Identifier: GPL-2.0
"""Asking a JVM for its map, and leaving alone whatever cannot take the request."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from checkout import BUILD, make
from recording import Recording
from runtime_programs import JAVA, compile_java, samples_through


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    compile_java(folder)
    return folder


@contextmanager
def running_java(classes, folder, *flags):
    """It must end well and print nothing more, such as the thread dump that a stray SIGQUIT gives."""
    with subprocess.Popen([*JAVA.split(), *flags, "-cp", classes, "Work", "stop"], cwd=folder, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as java:
        try:
            assert java.stdout.readline() == "warm\n"
            yield java.pid
        finally:
            (folder / "stop").touch()
            output = java.stdout.read()
            java.wait()
            Path(f"/tmp/perf-{java.pid}.map").unlink(missing_ok=True)
    assert (java.returncode, output) == (0, "")
    assert not Path(f"/tmp/.attach_pid{java.pid}").exists()


def record(kstrobe, folder, pid, *flags):
    result = kstrobe("record", "--source", "perf", "--raw", "-F", 499, "-d", 0.7, "-p", pid, *flags, cwd=folder)
    return Recording(folder / "kstrobe.out"), result.stderr


@pytest.mark.parametrize("flags", ["", "-Xrs", "-XX:-UsePerfData -XX:+StartAttachListener"])
def test_running_jvm_is_asked_by_one_recording_after_another(kstrobe, classes, tmp_path, flags):
    with running_java(classes, tmp_path, "-XX:+PreserveFramePointer", *flags.split()) as pid:
        for _ in range(2):
            recording, printed = record(kstrobe, tmp_path, pid)

            assert samples_through(recording, "Work.outer", "Work.hot") > 5
            assert "/java " not in printed


@pytest.mark.parametrize("flags", ["", "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"], ids=["ours", "its"])
def test_jvm_from_its_start_to_its_end_leaves_only_the_map_that_it_chose_to(kstrobe, classes, tmp_path, flags):
    java = f"{JAVA} -XX:+PreserveFramePointer {flags} -cp {classes} Work stop"
    script = f"""{java} >output & echo $! >pid
        trap 'touch stop' TERM
        until [ -e stop ] || {{ grep -qs warm output && grep -qs Work.hot /tmp/perf-$!.map; }}; do sleep 0.1; done
        sleep 0.3; touch stop; wait $!"""
    kstrobe("record", "--source", "perf", "--raw", "-F", 499, "-d", 100, "--", "sh", "-c", script, cwd=tmp_path)

    map_file = Path(f"/tmp/perf-{int((tmp_path / 'pid').read_text())}.map")
    assert map_file.exists() == bool(flags)
    map_file.unlink(missing_ok=True)
    assert (tmp_path / "output").read_text() == "warm\n"
    assert samples_through(Recording(tmp_path / "kstrobe.out"), "Work.outer", "Work.hot") > 5


def test_jvm_without_frame_pointers_is_told_so(kstrobe, classes, tmp_path):
    with running_java(classes, tmp_path) as pid:
        recording, printed = record(kstrobe, tmp_path, pid)

    assert samples_through(recording, "Work.hot") > 5
    assert "runs without -XX:+PreserveFramePointer" in printed


@pytest.mark.parametrize("flag, own_flag, message", [
    ("-XX:+DisableAttachMechanism", "-g", "it runs with -XX:+DisableAttachMechanism"),
    ("-XX:+PerfDisableSharedMem", "-g", "start it with -XX:+StartAttachListener"),
    ("-XX:+UsePerfData", "--no-attach", "wrote no perf map"),
])
def test_jvm_that_is_not_asked(kstrobe, classes, tmp_path, flag, own_flag, message):
    with running_java(classes, tmp_path, flag) as pid:
        recording, printed = record(kstrobe, tmp_path, pid, own_flag)

        assert not Path(f"/tmp/.java_pid{pid}").exists()
    assert message in printed
    assert samples_through(recording, "[anon]+0x") > 5


def test_jvm_is_not_sent_to_write_into_a_fifo(kstrobe, classes, tmp_path):
    with running_java(classes, tmp_path) as pid:
        os.mkfifo(f"/tmp/perf-{pid}.map")

        assert "is not a file of its own" in record(kstrobe, tmp_path, pid)[1]


def test_jvm_whose_socket_was_deleted_gets_no_second_signal(kstrobe, classes, tmp_path):
    with running_java(classes, tmp_path, "-XX:+StartAttachListener") as pid:
        Path(f"/tmp/.java_pid{pid}").unlink()

        assert "has been deleted" in record(kstrobe, tmp_path, pid)[1]


def test_program_that_only_looks_like_a_jvm_is_not_signalled(kstrobe, tmp_path):
    """SIGQUIT would end it."""
    make(BUILD / "programs" / "jit")
    (tmp_path / "empty.c").write_text("void nothing(void) {}\n")
    subprocess.run(["gcc", "-shared", "-o", "libjvm.so", "empty.c"], cwd=tmp_path, check=True)
    shutil.copy(tmp_path / "libjvm.so", tmp_path / "libjli.so")
    preload = {"LD_PRELOAD": f"{tmp_path}/libjvm.so {tmp_path}/libjli.so"}

    with subprocess.Popen([BUILD / "programs" / "jit", "anonymous", "run", "Signal Dispatch", "0", "60"], env=preload,
                          cwd=tmp_path) as impostor:
        time.sleep(0.1)
        _, printed = record(kstrobe, tmp_path, impostor.pid)
        impostor.terminate()

    assert impostor.returncode == -signal.SIGTERM
    assert "could not be told for sure to be a HotSpot JVM" in printed
