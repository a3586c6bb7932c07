# SPDX-License-Identifier: GPL-2.0
"""
The module under abuse, by programs/soak_*.c, which check its accounts. The harness fails a test on any report of the
kernel's. With --soak each part has a share of those minutes; without, it ends once all that it counts has happened.
"""

import json
import math
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from fresh import RUNS_A_ROUND, run_beside_daemon
from guest import JOB_TIMEOUT_S

RT = ("6.12-rt", "6.1-rt")
FULL_MINUTES = 20
FULL_CYCLES = 500
FULL_BINARIES = 10_000
STRESSORS = ("fork", "exec", "pthread", "mmap", "signal", "futex", "io-uring", "vm")

# stress-ng will not exec as root. It gets pauses, or an emulator would get through only a few captures in all.
# It does not see the CPUs' folder: when a file there goes away during a read, 0.15 writes a zero before its buffer.
START_STRESS = f"""
    : >/tmp/stress; mkfifo /tmp/never
    refaults() {{ awk '$1 == "workingset_refault_file" {{ print $2 }}' /proc/vmstat; }}; refaults_before=$(refaults)
    (cd /tmp; exec setsid unshare --mount sh -c 'mount -t tmpfs none /sys/devices/system/cpu && exec "$@"' - \
        setpriv --reuid 65534 --regid 65534 --clear-groups stress-ng --metrics-brief \
        {' '.join(f'--{name} 1' for name in STRESSORS)} --exec-max 1 --pthread-max 8 --mmap-bytes 256K \
        --vm-bytes $vm_share --vm-method zero-one --vm-madvise normal --vm-keep) >>/tmp/stress 2>&1 &
    stress=$!
    until [[ $(</tmp/stress) == *dispatching* ]]; do kill -0 $stress; sleep 1; done
    while :; do
        for signal in STOP CONT; do
            read -t $((RANDOM % 3)).$((RANDOM % 9 + 1)) <>/tmp/never || kill -$signal -- -$stress
        done
    done & pauses=$!
"""
STOP_STRESS = """
    kill $pauses; wait $pauses || true; kill -CONT -- -$stress; kill -INT $stress; wait $stress || true
    cat /tmp/stress; rm /tmp/never; echo "refaults $(($(refaults) - refaults_before))"
"""


@dataclass
class Soak:
    minutes: float
    seed: int

    def run(self, guest, script, seconds=0, cpus=4):
        """In the short form it has two CPUs, or one where they do not take turns."""
        cpus = 1 if guest.name == "debug" else cpus if self.minutes else 2
        return guest.run(f"""
            use_cpus() {{
                for ((cpu = 1; cpu < {guest.cpus}; cpu++)); do
                    echo $((cpu < $1)) >/sys/devices/system/cpu/cpu$cpu/online
                done
            }}
            trap "use_cpus {guest.cpus if guest.name == "debug" else 1}" EXIT
            use_cpus {cpus}
            {script}""", timeout=seconds + JOB_TIMEOUT_S * (10 if self.minutes else 2)).stdout

    def seconds(self, guest):
        return round(60 * self.minutes / (4 if guest.name in RT else 2))


@pytest.fixture
def soak(pytestconfig):
    return Soak(pytestconfig.getoption("soak"), pytestconfig.getoption("soak_seed"))


def shown(counts):
    print(counts)
    return counts


def run_captures(guest, soak, before="", beside=":", after=""):
    """Of the scripts, `beside` is run again and again meanwhile. Returns what they have printed."""
    seconds = soak.seconds(guest)
    counts = guest.folder / "counts"
    nmis = 0
    with ThreadPoolExecutor() as pool:
        job = pool.submit(soak.run, guest, f"""{before}
            soak_captures {soak.seed} {seconds} >counts &
            captures=$! RANDOM={soak.seed}
            while {beside}; kill -0 $captures 2>/dev/null; do sleep 1; done
            wait $captures
            {after}""", seconds)
        while not job.done():
            if counts.exists() and not counts.read_text() and guest.healthy:
                guest.qmp("inject-nmi")
                nmis += 1
            time.sleep(0.1)

    printed = job.result()
    result = shown({**json.loads(counts.read_text()), "nmis": nmis})
    assert {name for name, count in result.items() if not count} <= {"refused", "lost"}
    return printed


def run_captures_under_stress(guest, soak, monkeypatch, beside=":"):
    """In the long form memory runs out now and then, and the kernel kills a stressor."""
    monkeypatch.setattr(guest.console, "expects_failed_allocations", True)

    printed = run_captures(guest, soak, f"vm_share={95 if soak.minutes else 50}%{START_STRESS}", beside, STOP_STRESS)

    assert set(shown(dict(re.findall(r"\] ([a-z-]+) +(\d+) +\d+\.\d+", printed)))) == set(STRESSORS)
    assert shown(int(re.search(r"^refaults (\d+)", printed, re.MULTILINE)[1])) or soak.minutes < FULL_MINUTES


@pytest.mark.guests("debug-soak", module=False)
def test_captures_with_samples_from_nmis(guest, soak, monkeypatch):
    guest.run(f"insmod '{guest.module.parent}/kstrobe_nmi.ko'")

    # This guest takes minutes to start and stop stress-ng.
    if soak.minutes:
        run_captures_under_stress(guest, soak, monkeypatch)
    else:
        run_captures(guest, soak)

    assert guest.run("cat /sys/module/kstrobe_nmi/parameters/taken; rmmod kstrobe_nmi").stdout != "0\n"


@pytest.mark.soak_only("debug-soak")
@pytest.mark.guests("debug-soak", *RT)
def test_captures_under_stress_beside_recordings(guest, soak, monkeypatch, kstrobe):
    record = "kstrobe record -a --source module --profiler wall --profiler wakeup --profiler lock --raw"

    run_captures_under_stress(guest, soak, monkeypatch, f"""
        {record} -d 1 -o next.out && mv next.out whole.out
        timeout -s KILL $((1 + RANDOM % 10)) {record} -o /tmp/killed.out || true""")

    assert kstrobe("report", guest.folder / "whole.out", "--format", "folded").stdout


@pytest.mark.soak_only(*RT)
@pytest.mark.guests("debug-soak", *RT)
def test_random_ioctls(guest, soak):
    seconds = soak.seconds(guest)

    counts = shown(json.loads(soak.run(guest, f"soak_ioctls {soak.seed} {seconds}", seconds)))

    assert all(counts["worked"]) and any(counts["refused"]) and counts["mapped"] and counts["closed"]


@pytest.mark.soak_only("debug-soak", *RT)
@pytest.mark.guests("debug", "debug-soak", *RT, module=False)
def test_loads_and_unloads(guest, soak):
    cycles = max(round(FULL_CYCLES * soak.minutes / FULL_MINUTES), 4)

    assert shown(json.loads(soak.run(guest, f"soak_loads $KSTROBE_KO {cycles}", cpus=2)))["cycles"] == cycles


@pytest.mark.soak_only("debug-soak")
@pytest.mark.guests("debug", "debug-soak", module=False)
@pytest.mark.parametrize("mode", ["onwards", pytest.param("once", marks=pytest.mark.soak_only("debug"))])
def test_failed_allocations(guest, soak, monkeypatch, mode):
    monkeypatch.setattr(guest.console, "expects_failed_allocations", True)
    # Most single failures are made up for, and each of those costs a whole capture.
    stride = 17 if not soak.minutes else 1 if mode == "onwards" else math.ceil(FULL_MINUTES / soak.minutes)

    counts = shown(json.loads(soak.run(guest, f"soak_failures $KSTROBE_KO {mode} {stride}", cpus=2)))

    assert counts["failed"]


@pytest.mark.guests(*RT)
def test_cases_of_real_time(guest, soak):
    assert "[  PASSED  ] 2 test" in soak.run(guest, "device_realtime 2>&1", cpus=2)


@pytest.mark.soak_only("6.12")
@pytest.mark.guests("6.12")
def test_binaries_that_run_for_3_ms_and_are_deleted(guest, soak):
    rounds = math.ceil(FULL_BINARIES / RUNS_A_ROUND * soak.minutes / FULL_MINUTES)

    share, uses = shown(run_beside_daemon(guest, rounds))

    assert share >= 0.95
    assert max(use.descriptors for use in uses) < 50
    # The caches of files are full at 4,096 and at 8,192.
    if soak.minutes >= FULL_MINUTES:
        assert uses[-1].kilobytes - uses[-4].kilobytes < (uses[4].kilobytes - uses[1].kilobytes) / 2
        assert sum(use.cpu_ms for use in uses[-3:]) < sum(use.cpu_ms for use in uses[1:4]) * 2.5
