# SPDX-License-Identifier: GPL-2.0
"""`kstrobe fdo` and the profiler lbr, through the module. tests/user/test_fdo.py has true branch records."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from binaries import run
from sample_profiles import CLANG, LINES, SampleProfile, build_branchy


def test_recording_by_the_module_leads_to_a_build(guest, kstrobe):
    program, library = build_branchy(guest.folder, *LINES)
    guest.run("kstrobe record --source module -F 999 --budget 30 -- timeout 4 ./branchy 2000000000 || [ $? = 124 ]")
    recording, output = guest.folder / "kstrobe.out", guest.folder / "profile"
    kstrobe("fdo", "--binary", program, recording, "-o", output)

    assert SampleProfile(output.read_text()).calls("work", "choose").keys() == {"often", "seldom"}
    assert SampleProfile(kstrobe("fdo", "--binary", library, recording).stdout).times("tally", "fifth") > 0
    assert "branch_weights" in run(*CLANG, *LINES, f"-fprofile-sample-use={output}", "-S", "-emit-llvm", "-o", "-")


@pytest.mark.guests("6.12", "arm64")
def test_machine_without_branch_records_points_to_plain_samples(guest):
    result = guest.run("kstrobe record --profiler lbr -e cycles -a -d 1s", check=False)

    assert result.status == 1
    assert "no branch records with cycles:u" in result.stderr and "`kstrobe fdo` takes plain samples" in result.stderr


@pytest.mark.guests("debug", module=False)
def test_daemon_takes_branch_records_from_nmis(guest, kstrobe):
    """The module of tests/kunit/source_nmi.c gives each sample four records."""
    off = {"enabled": False}
    (guest.folder / "kstrobed.yaml").write_text(json.dumps({
        "spool": {"folder": "spool"}, "budget": {"cpu": "100%"},
        "profiles": {"cpu": off, "offcpu": off, "faults": off, "lbr": {"unwind": "fp", "raw": True, "budget": "50%"}}}))
    said, calm = guest.folder / "said", guest.folder / "calm"
    said.touch()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(guest.run, f"""
            insmod '{guest.module.parent}/kstrobe_nmi.ko'
            taskset 1 shares 3600 & spinner=$!
            kstrobed --config kstrobed.yaml 2>log & daemon=$!
            trap 'kill $daemon $spinner; wait; rmmod kstrobe_nmi; cat log >&2' EXIT
            until grep -q sampling log; do kill -0 $daemon; sleep 0.5; done
            echo ready >>said
            until (($(</sys/module/kstrobe_nmi/parameters/taken) >= 200)); do sleep 0.5; done
            echo enough >>said
            until ls calm &>/dev/null; do sleep 0.2; done""")
        while not job.done() and "enough" not in said.read_text():
            if said.read_text():
                guest.qmp("inject-nmi")
            time.sleep(0.02)
        calm.touch()
    job.result()

    def samples(event):
        return json.loads(kstrobe("report", guest.folder / "spool", "-f", "json", "-e", event, "--where",
                                  "thread == shares and leaf.kind == user").stdout)["samples"]

    assert 0 < samples("taken-branches") == samples("fall-throughs")
    assert samples("taken-branches") % 3 == 0 and samples("taken-branches") <= 3 * samples("branches:u")
