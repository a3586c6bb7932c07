# SPDX-License-Identifier: GPL-2.0
"""The harness keeps its promises, and can fail."""

import os
import subprocess
import time

import pytest

from checkout import BUILD, TOP
from console import STALE_BREAKPOINT, Console
from guest import NAMES, KernelReport, ScriptFailed
from kmemleak import leaks

HOME = os.path.expanduser("~")


@pytest.mark.guests(*NAMES)
def test_script_meets_the_promised_machine(guest):
    (guest.folder / "question").write_text("from the host\n")

    result = guest.run("cat question /proc/sys/kernel/osrelease /proc/mounts; pwd >answer; echo 'ä' >&2; exit 7",
                       check=False)

    question, release, *mounts = result.stdout.splitlines()
    assert (result.status, result.stderr, question, release) == (7, "ä\n", "from the host", guest.release)
    assert (guest.folder / "answer").read_text() == f"{guest.guest_folder}\n"
    assert {tuple(mount.split()[1:3]) for mount in mounts} >= {
        ("/proc", "proc"), ("/sys", "sysfs"), ("/dev", "devtmpfs"), ("/dev/pts", "devpts"), ("/tmp", "tmpfs"),
        ("/run", "tmpfs"), ("/sys/fs/cgroup", "cgroup2"), ("/sys/kernel/debug", "debugfs"),
        ("/sys/kernel/tracing", "tracefs"),
    }


def test_script_ends_at_its_first_failure(guest):
    with pytest.raises(ScriptFailed, match="status 1(?s:.*)stdout\nbefore\n\n"):
        guest.run("echo before; false; echo after")


def test_guest_cannot_change_the_hosts_files(guest):
    assert guest.run("echo changed >$KSTROBE_TOP/from-guest; cat $KSTROBE_TOP/from-guest").stdout == "changed\n"
    assert not (TOP / "from-guest").exists()


def test_agent_sleeps_between_jobs(guest):
    guest.run("""
        activity() { grep ctxt_switches /proc/1/status; }
        (
            until [[ -e go ]] && grep -q '^State:.S' /proc/1/status; do sleep 0.1; done
            activity >before; sleep 2; activity >after; touch finished
        ) &
    """)
    (guest.folder / "go").touch()
    deadline = time.monotonic() + 60
    while not (guest.folder / "finished").exists() and time.monotonic() < deadline:
        time.sleep(0.1)

    assert (guest.folder / "after").read_text() == (guest.folder / "before").read_text() != ""


@pytest.mark.guests("debug")
def test_debug_kernel_has_no_bpf_syscall(guest):
    symbols = guest.run("grep -E ' __x64_sys_(bpf|read)$' /proc/kallsyms").stdout

    # The weak symbol is the stub that returns ENOSYS.
    assert sorted(line.split()[1:] for line in symbols.splitlines()) == [["T", "__x64_sys_read"],
                                                                         ["W", "__x64_sys_bpf"]]


@pytest.mark.guests("debug", module=False)
@pytest.mark.ruins_guest
def test_real_kernel_faults_are_seen(guest):
    commit = f"insmod '{guest.module.parent}/faulty.ko' fault={{}}; rmmod faulty".format

    guest.run(commit("leak"))
    assert 'comm "insmod"' in leaks(guest)

    for fault, report in [("lock_inversion", "possible circular locking dependency"),
                          ("use_after_free", "KASAN: slab-use-after-free"),
                          ("warn", r"WARNING: .*faulty\.c")]:
        with pytest.raises(KernelReport, match=report):
            guest.run(commit(fault), check=False)
        assert not guest.healthy


@pytest.mark.parametrize("line, is_report", [
    ("rcu: INFO: rcu_preempt self-detected stall on CPU", True),
    ("rcu: INFO: rcu_sched detected stalls on CPUs/tasks:", True),
    ("rcu: INFO: rcu_preempt detected expedited stalls on CPUs/tasks: { 1-.... }", True),
    ("watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [spin:99]", True),
    ("INFO: task rmmod:99 blocked for more than 120 seconds.", True),
    ("kstrobe: loading out-of-tree module taints kernel.", False),
    ("hrtimer: interrupt took 20538001 ns", False),
    ("DEBUG: nothing", False),
])
def test_console_line(tmp_path, line, is_report):
    console = Console(tmp_path / "log")
    for part in ("[    1.500000] ", line[:9], line[9:], "\r\n"):
        with console.path.open("a") as log:
            log.write(part)
        console.read()

    assert console.take_report() == (f"[    1.500000] {line}" if is_report else "")


@pytest.mark.parametrize("opening, code, is_stale", [
    ("Oops: int3: 0000 [#1] SMP", "fb 0f <1f> 44", True),
    ("Oops: int3: 0000 [#1] SMP", "c3 cc <cc> 90", False),
    ("Oops: general protection fault: 0000 [#1] SMP", "fb 0f <1f> 44", False),
])
def test_only_a_breakpoint_that_is_not_there_is_blamed_on_qemu(opening, code, is_stale):
    report = f"[ 1.0] {opening}\n[ 1.0] RIP: 0010:f\n[ 1.0] Code: {code}\n[ 1.1] int3: 0000 [#2]\n[ 1.1] Code: 00 <1f>"

    assert bool(STALE_BREAKPOINT.match(report)) == is_stale


@pytest.fixture
def run_tests(pytester, monkeypatch):
    """Runs a file of tests under our plugins, in a pytest of its own."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(TOP / "tests"), str(TOP / "tests/vm")]))
    monkeypatch.setenv("KSTROBE_BUILD", str(BUILD))
    # The cache is found through the home folder, which pytester has replaced.
    monkeypatch.setenv("HOME", HOME)

    def run(source):
        pytester.makepyfile(source)
        return pytester.runpytest_subprocess("-p", "tally", "-p", "attempts", "-p", "guest_fixture", "-v")

    return run


def test_failing_guests_fail_their_tests_and_are_replaced(run_tests):
    result = run_tests("""
        import pytest

        pytestmark = pytest.mark.guests("arm64")
        boots = []

        def test_warning(guest):
            boots.append(guest)
            guest.run("echo '<4>WARNING: CPU: 0 PID: 1 at nowhere.c:1' >/dev/kmsg", check=False)

        def test_hang(guest):
            boots.append(guest)
            guest.run("echo last words; sleep 1000", timeout=5, check=False)

        def test_panic(guest):
            boots.append(guest)
            guest.run("echo c >/proc/sysrq-trigger", check=False)

        def test_emulator_fault(guest):
            boots.append(guest)
            if len(boots) == 4:
                guest.run("echo '<0>Oops: int3: 0000 [#1] SMP' >/dev/kmsg; echo '<0>Code: 00 0f <1f> 44' >/dev/kmsg; "
                          "echo c >/proc/sysrq-trigger")

        def test_leaves_a_mess(guest):
            boots.append(guest)
            guest.run("touch file; rmmod kstrobe; sleep 1000 &")

        def test_finds_none(guest):
            assert guest is boots[-1] and len(set(boots)) == 5
            assert guest.run("ls; ls /dev/kstrobe; cat /proc/[0-9]*/comm | grep -x sleep || true").stdout == \\
                "/dev/kstrobe\\n"
    """)

    result.stdout.fnmatch_lines(["*test_warning*FAILED*", "*test_hang*FAILED*", "*test_panic*FAILED*",
                                 "E*KernelReport*", "E*NoVerdict*no verdict in 5 s", "E*last words",
                                 "E*NoVerdict*died", "E*Kernel panic*", "*QEMU killed this test's guest*"])
    assert (result.ret, result.outlines[-1]) == (1, "3 passed, 3 failed, 0 skipped")


def test_only_a_missed_bound_is_tried_again_and_a_wrong_figure_still_fails(run_tests):
    result = run_tests("""
        from itertools import count

        from pytest import approx

        unlucky, small, wrong, inexact = count(), count(), count(), count()

        def test_unlucky(): assert next(unlucky) == approx(1, rel=0.1)
        def test_small(): assert next(small) > 1.5
        def test_wrong(): assert next(wrong) > 2
        def test_inexact(): assert next(inexact) == 1
    """)

    result.stdout.fnmatch_lines(["*test_unlucky PASSED*", "*test_small PASSED*", "*test_wrong FAILED*",
                                 "*test_inexact FAILED*", "*a figure missed its bounds: assert 0 == 1 *"])


@pytest.mark.parametrize("source, status, last_line", [
    ("def test_a(): pass", 0, "1 passed, 0 failed, 0 skipped"),
    ("", 5, "0 passed, 0 failed, 0 skipped"),
    ("import pytest\ndef test_a(): pytest.skip('why')", 5, "0 passed, 0 failed, 1 skipped"),
    ("import nothing_of_this_name", 2, "0 passed, 1 failed, 0 skipped"),
    ("import pytest\n@pytest.fixture\ndef f(): yield; 1 / 0\ndef test_a(f): pass", 1, "0 passed, 1 failed, 0 skipped"),
])
def test_last_line_counts_each_test_once(run_tests, source, status, last_line):
    result = run_tests(source)

    assert (result.ret, result.outlines[-1]) == (status, last_line)


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_lanes_are_summed_and_either_fails_the_run(failing):
    lane = f'echo "lane $2"; echo "1$2 passed, $(($2 == {failing})) failed, $2 skipped"; (($2 != {failing}))'

    result = subprocess.run([TOP / "scripts/both-lanes.sh", "bash", "-c", lane, "pytest"], text=True,
                            capture_output=True)

    assert result.returncode == bool(failing) and "lane 1" in result.stdout and "lane 2" in result.stdout
    assert result.stdout.splitlines()[-1] == f"23 passed, {int(bool(failing))} failed, 3 skipped"
