# SPDX-License-Identifier: GPL-2.0
"""The timeline in Chromium, on what the module has recorded. The stories compare its figures with the commands'."""

import pytest

from checkout import TOP
from collectors import Collector
from compiling import compile_for, sdk_flags
from recording import RECORD
from stories import run_stories

FLAGS = "--timeline --profiler wall --profiler requests --csw task-clock"
CONFIG = """
capture: {source: module}
spool: {folder: spool}
budget: {cpu: 100%}
profiles: {cpu: {enabled: no}, offcpu: {enabled: no}, faults: {enabled: no}}
"""


@pytest.mark.guests("6.12")
def test_timeline_of_a_file_a_spool_and_a_collector(guest, tmp_path):
    compile_for(guest, "server", f"{TOP}/examples/server.c {sdk_flags(guest)}")
    (guest.folder / "kstrobed.yaml").write_text(CONFIG)
    guest.run(f"""
        ./server 0.1 >/dev/null
        {RECORD} --budget 50 {FLAGS} -F 999 --window 1s -- ./server 3 >/dev/null
        ./server 900 >/dev/null & server=$!
        kstrobed --config kstrobed.yaml 2>log & daemon=$!
        trap 'kill $server $daemon; wait' EXIT
        until kstrobe status -f prometheus &>/dev/null; do kill -0 $daemon; sleep 0.2; done
        kstrobe run {FLAGS} --budget 50 -p $server -d 3s -o run.out >/dev/null""")
    recording = guest.folder / "kstrobe.out"

    with Collector(tmp_path) as collector:
        assert collector.ask("/v1/batches", recording.read_bytes()).status in (200, 204)
        run_stories("timeline_recording", recording=recording, collector=collector.url + "/",
                    spool=guest.folder / "spool", run=guest.folder / "run.out")
