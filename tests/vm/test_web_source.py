# SPDX-License-Identifier: GPL-2.0
"""The source view in Chromium, on the module's recording of C and Python, through both servers."""

import shutil

import pytest

import binaries
import compiling
from listings import assert_agrees, rows_of
from recording import RECORD
from stories import run_stories
from web_servers import WebServer


@pytest.mark.guests("6.12")
def test_source_and_instructions_have_the_commands_shares_in_chromium(guest, kstrobe, start_collector, tmp_path):
    program = binaries.build(guest.folder)
    guest.run(f"{RECORD} -e timer -F 499 -- sh -c './app 1500; python3 -S {compiling.SOURCES}/mixed.py 0.2'")
    recording = shutil.copy(guest.folder / "kstrobe.out", tmp_path)
    told = {name: kstrobe("annotate", name, recording, "--by-address", "--symbols", guest.folder).stdout
            for name in ("mid", "hot", "inner", "leaf")}

    collector = start_collector(symbols={"source-dirs": str(compiling.SOURCES)})
    assert collector.ask("/v1/batches", (guest.folder / "kstrobe.out").read_bytes()).status == 204
    kstrobe("symbols", "upload", "--server", collector.url, "--source-dir", binaries.SOURCES, program)

    with WebServer(recording, "--symbols", guest.folder, "--source-dir", binaries.SOURCES,
                   "--source-dir", compiling.SOURCES) as web:
        for server in web, collector:
            reply = server.ask("/v1/annotate", function="hot").json()
            assert reply["source"] == "module" and reply["listing"]["total"] > 10**9
            assert_agrees(reply["listing"], told["hot"])
            run_stories("source", url=f"{server.url}/", recording=recording,
                        told={name: [vars(row) for row in rows_of(text)] for name, text in told.items()},
                        lines={mark: binaries.line_of(mark) for mark in ("mid", "hot", "outer", "loop", "body")})
