# SPDX-License-Identifier: GPL-2.0
"""Who ran, and where: executable, cgroup, unit, container, pod and service."""

import gzip

import pytest

from checkout import BUILD
from recording import AWAIT_SAMPLING, RECORD, Recording

CONTAINER = "c0ffee00" * 8
POD = "11111111-2222-3333-4444-555555555555"
POD_SLICE = f"kubepods-pod{POD.replace('-', '_')}.slice"
SCOPE = f"cri-containerd-{CONTAINER}.scope"
NAMED = str(BUILD / "programs" / "named")
KEYS = "executable", "cgroup", "slice", "unit", "container", "pod", "service"

CGROUPS = """cg=/sys/fs/cgroup
    within() { (echo $BASHPID >$cg/$1/cgroup.procs; exec "${@:2}"); }
    trap 'find $cg -mindepth 1 -depth -type d -delete' EXIT"""


def identities(guest, keys=KEYS, name="kstrobe.out"):
    """By thread, the distinct values of these labels."""
    found = {}
    for row in Recording(guest.folder / name).summary("thread", *keys)["rows"]:
        found.setdefault(row["thread"], set()).add(tuple(row[key] for key in keys))
    return found


@pytest.mark.guests("6.12")
@pytest.mark.parametrize("source", ["module", "perf"])
def test_cgroups_that_are_gone_when_the_batch_is_made(guest, kstrobe, source):
    """As under systemd, a controller has been in use. Until then, the kernel tells perf of no cgroup."""
    pod = f"kubepods.slice/{POD_SLICE}/{SCOPE}"
    guest.run(f"""{AWAIT_SAMPLING}; {CGROUPS}
        echo +pids >$cg/cgroup.subtree_control; echo -pids >$cg/cgroup.subtree_control
        mkdir -p $cg/system.slice/old.service
        kstrobe record --source {source} --raw --unwind fp -a -F 499 --window 5m 2>log & await_sampling log
        within system.slice/old.service named 0.1 old; rmdir $cg/system.slice/old.service
        mkdir -p $cg/{pod}; within {pod} named 0.1 brief; rmdir $cg/{pod}
        named 0.1 plain
        kill -INT $!; wait $!""")

    found = identities(guest)
    unit = "old.service"
    assert found["old"] == {(NAMED, f"/system.slice/{unit}", "system.slice", unit, None, None, unit)}
    assert found["brief"] == {(NAMED, f"/{pod}", POD_SLICE, SCOPE, CONTAINER, POD, CONTAINER)}
    assert found["plain"] == {(NAMED, "/", None, None, None, None, "named")}

    file = guest.folder / "kstrobe.out"
    assert "\nold.service;" in "\n" + kstrobe("report", file, "--format", "folded", "--by", "service").stdout
    pprof = gzip.decompress(kstrobe("report", file, "--format", "pprof", text=False).stdout)
    assert all(text.encode() in pprof for text in (*KEYS, POD, "old.service"))


@pytest.mark.guests("6.12")
def test_cgroup_that_comes_and_goes_unseen_by_the_side_band(guest):
    guest.run(f"""{CGROUPS}; export cg; export -f within
        deny_perf {RECORD} --raw --unwind fp -a --window 5m -- bash -c '
            mkdir $cg/job.service; within job.service named 1.5 job; rmdir $cg/job.service'""")

    assert identities(guest, ("service",))["job"] == {("job.service",)}


@pytest.mark.guests("6.12")
def test_kernel_threads_idle_cpus_and_processes_that_exec_and_end(guest):
    """Each switch is sampled, so also a process's last one, when it has neither memory nor a place in /proc."""
    guest.run(f"""cp $(which sleep) /tmp/first; cp $(which sleep) /tmp/second
        {RECORD} --raw --unwind fp -a -e sched:sched_switch --budget 50 -- bash -c '
            /tmp/first 0.1; sleep 0.1; exec /tmp/second 0.1'
        rm /tmp/first /tmp/second""")

    found = identities(guest, ("executable", "service"))
    assert found["first"] == {("/tmp/first", "first")}
    assert found["second"] == {("/tmp/second", "second")}
    assert ("/tmp/first", "exit") in identities(guest, ("executable", "reason"))["first"]
    for prefix in "swapper/", "kworker/":
        assert set().union(*(found[name] for name in found if name.startswith(prefix))) == {("[kernel]", "[kernel]")}


@pytest.mark.guests("6.12")
def test_inside_cgroup_and_pid_namespaces(guest):
    """With the host's mount, every path is the host's. With its own, a path is the namespace's or there is none."""
    record = f"{RECORD} --raw --unwind fp -a -F 499"
    guest.run(f"""{CGROUPS}
        mkdir -p $cg/docker/{CONTAINER}/inner.service $cg/outer.service
        within outer.service named 60 outside &
        until grep -qs outside /proc/[0-9]*/task/*/comm; do sleep 0.1; done
        work="echo \\$\\$ >\\$0/inner.service/cgroup.procs; exec named 0.3 inside"
        within docker/{CONTAINER} unshare --cgroup --pid --fork --mount-proc \\
            {record} -o host.out -- bash -c "$work" $cg/docker/{CONTAINER}
        within docker/{CONTAINER} unshare --cgroup --mount bash -c "umount $cg; mount -t cgroup2 none $cg
            exec {record} -o own.out -- bash -c '$work' $cg"
        kill $(cat $cg/outer.service/cgroup.procs); wait""")

    keys = "executable", "cgroup", "service"
    host, own = identities(guest, keys, "host.out"), identities(guest, keys, "own.out")
    assert host["inside"] == {(NAMED, f"/docker/{CONTAINER}/inner.service", CONTAINER)}
    assert host["outside"] == {(None, "/outer.service", "outer.service")}
    assert own["inside"] == {(NAMED, "/inner.service", "inner.service")}
    assert own["outside"] == {(NAMED, None, "named")}
