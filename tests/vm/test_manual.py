# SPDX-License-Identifier: GPL-2.0
"""The manual's examples that sample, each for a moment. tests/user/test_manual.py runs the others."""

import re
import shlex
import shutil

import pytest

from compiling import compile_for
from manual import GUEST_COMMANDS

# Each probe has the kernel patch its code.
pytestmark = pytest.mark.guests("6.12-alone")

COLLECTOR = "127.0.0.1:7470"
ASKS_A_DAEMON = re.compile(r"kstrobe (run|stream|status)|kstrobe[-d]")
# The guest lacks the hardware for these, which is said only once the flags have been understood.
REFUSALS = {"-e cycles": "no PMU", "-e instructions": "no PMU", "--profiler lbr": "no branch records"}

# A store needs shared mappings, which the shared folder lacks.
PRELUDE = """
    shared=$PWD; cp -r . /tmp/manual; cd /tmp/manual
    unit=/sys/fs/cgroup/system.slice/nginx.service; mkdir -p $unit
    (echo $BASHPID >$unit/cgroup.procs; LD_PRELOAD=libssl.so.3:./libcuda.so exec ./server serve) & target=$!
    trap 'kill $(jobs -p); wait; rmdir $unit ${unit%/*}; rm -rf /etc/kstrobe /var/lib/kstrobe /tmp/manual' EXIT
    until [ /proc/$target/exe -ef server ]; do sleep 0.1; done
    try() { status=0; eval "$2" >/dev/null 2>$shared/$1.err || status=$?; echo $status >$shared/$1.status; }
"""
CONFIG = f"""
collector: {{url: "http://{COLLECTOR}"}}
budget: {{cpu: 100%}}
profiles: {{cpu: {{window: 200ms, raw: true}}, offcpu: {{enabled: no}}, faults: {{enabled: no}}}}
services: {{shop: {{unit: nginx}}}}
"""


def shortened(example):
    line = re.sub(r" 1234\b| \$!", " $target", example.aimed_at(COLLECTOR))
    line = re.sub(r"-- (make|python3) ", "-- ./server ", line).replace(" --source perf", "")
    line = re.sub(r" -d \w+| --count \d+", "", line)
    if " -- " not in line:
        line = re.sub(r"^kstrobe (record|count|top|run|script(?! -[cl]))", r"\g<0> -d 300ms", line)
    return re.sub("^kstrobe stream", r"\g<0> --count 1", line)


def check(guest, examples, before=""):
    compile_for(guest, "server", "-g stand_in.cpp")
    compile_for(guest, "libcuda.so", "-shared -fPIC -Wl,-soname,libcuda.so cuda_mock.c")
    for name in "shop", "app", "copies":
        shutil.copy(guest.folder / "server", guest.folder / name)
    (guest.folder / "parse.bt").write_text("uprobe:/tmp/manual/server:parse { @ns = hist(nsecs); }")

    guest.run(PRELUDE + before + "".join(f"\ntry {number} {shlex.quote(shortened(example))}"
                                         for number, example in enumerate(examples)))

    wrong = []
    for number, example in enumerate(examples):
        status, messages = ((guest.folder / f"{number}.{part}").read_text() for part in ("status", "err"))
        refusal = next((words for flag, words in REFUSALS.items() if flag in example.text), "")
        if int(status) != bool(refusal) or refusal not in messages:
            wrong.append(f"{example}\n{messages}")
    assert examples and not wrong, "\n".join(wrong)


def test_commands_that_sample_by_themselves(guest):
    check(guest, [example for example in GUEST_COMMANDS if not ASKS_A_DAEMON.match(example.text)])


def test_daemon_and_collector_and_what_asks_them(guest):
    examples = [example for example in GUEST_COMMANDS if ASKS_A_DAEMON.match(example.text)]
    servers = {example.text for example in examples if example.text.endswith("&")}
    (guest.folder / "kstrobed.yaml").write_text(CONFIG)
    (guest.folder / "control.token").write_text("0123456789abcdef")

    check(guest, [example for example in examples if example.text not in servers], f"""
        mkdir -p /etc/kstrobe/conf.d; cp kstrobed.yaml /etc/kstrobe; cp parse.bt /etc/kstrobe/conf.d
        {' '.join(sorted(servers))}
        servers=$(jobs -p)
        until curl -s http://{COLLECTOR}/v1/fleet/hosts | grep -q shop; do
            for pid in $servers; do kill -0 $pid; done; sleep 1
        done""")
