# SPDX-License-Identifier: GPL-2.0
"""The viewer in Chromium, on what the module has recorded. The stories compare its figures with the commands'."""

import pytest

from checkout import TOP
from collectors import Collector
from compiling import compile_for, sdk_flags
from recording import RECORD
from stories import run_stories

PYTHON = """
import time
def spin():
    until = time.process_time() + 2
    while time.process_time() < until:
        sum(range(100000))
spin()
"""


@pytest.mark.guests("6.12")
def test_overview_flame_graph_and_query_bar(guest, tmp_path):
    compile_for(guest, "server", f"-g {TOP}/examples/server.c {sdk_flags(guest)}")
    (guest.folder / "spin.py").write_text(PYTHON)
    guest.run(f"""
        {RECORD} --budget 50 --profiler cpu --profiler offcpu -F 299 --window 1s -- \\
            sh -c './server 5 >/dev/null; python3 -IS spin.py'""")
    recording = guest.folder / "kstrobe.out"

    with Collector(tmp_path) as collector:
        assert collector.ask("/v1/batches", recording.read_bytes()).status in (200, 204)
        run_stories("recording", recording=recording, collector=collector.url + "/")


@pytest.mark.guests("6.12")
def test_comparison(guest, tmp_path):
    for name, parse_ms in ("old", 25), ("new", 75):
        (guest.folder / name).mkdir()
        compile_for(guest, f"{name}/app", f"-DPARSE_MS={parse_ms} two_builds.c")
    guest.run(f"""
        {RECORD} -e timer -F 999 -o old.out -- old/app
        {RECORD} -e timer -F 499 -o new.out -- new/app
        {RECORD} -e timer -F 499 --window 1s -o both.out -- sh -c 'old/app; new/app'""")
    recordings = {name: guest.folder / f"{name}.out" for name in ("old", "new", "both")}

    with Collector(tmp_path) as collector:
        for name in "old", "new":
            assert collector.ask("/v1/batches", recordings[name].read_bytes()).status in (200, 204)
        run_stories("compare", collector=collector.url + "/", **recordings)
