# SPDX-License-Identifier: GPL-2.0
"""Scripts as profilers: their batches, and their runs in kstrobed and from a collector."""

import re
import subprocess

import pytest

from checkout import BUILD
from recording import Recording
from stories import run_stories
from test_orchestrator import NO_PROFILES, run, spool, text_of

STEP = "uprobe:traced:step"
COUNTING = STEP + " { @calls[ustack] = count(); }"
PATIENT = "budget: 30%, window: 300ms"


def drop(guest, **scripts):
    (guest.folder / "conf.d").mkdir(exist_ok=True)
    for name, text in scripts.items():
        (guest.folder / f"conf.d/{name}.bt").write_text(text)


def recording(guest, name, event):
    return Recording(guest.folder / name, event=event)


@pytest.mark.guests("6.12")
def test_maps_become_profiles_and_histograms(guest):
    (guest.folder / "a.bt").write_text(STEP + """ {
        @sizes = hist(arg0 < 100 ? -1 : arg0 < 500 ? 3 : 20); @sums[arg0 % 2] = sum(arg0); @debts = sum(-1); }
        uprobe:traced:step { @calls[ustack, comm] = count(); }
        kprobe:vfs_write /comm == "traced"/ { @writes[kstack, ustack] = count(); }
        interval:ms:20 { clear(@calls); }""")
    guest.run("kstrobe script -o a.out -c 'traced calls 700' a.bt")

    calls = recording(guest, "a.out", "@calls")
    # Where stacks are sampled, the last few hits have none.
    assert calls.summary()["weight"] == 700 and calls.weights("thread")["traced"] > 350
    assert {stack.frames[-3:] for stack in calls.ending_in("step")} == {("main", "take_steps", "step")}
    assert recording(guest, "a.out", "@sums").weights("key1") == {0: sum(range(0, 700, 2)), 1: sum(range(1, 700, 2))}
    assert recording(guest, "a.out", "@sizes").weights("bucket") == {-1: 100, 2: 400, 16: 200}
    assert recording(guest, "a.out", "@debts").summary()["lost"]["negative_sum"]["samples"] == 700
    frames = recording(guest, "a.out", "@writes").ending_in("vfs_write_[k]")[0].frames
    assert frames.index("main") < frames.index("do_syscall_64_[k]")
    run_stories("histogram", recording=str(guest.folder / "a.out"))


@pytest.mark.guests("6.12")
def test_dropped_script_runs_always_on_demand_and_on_a_trigger(guest):
    drop(guest, steps=COUNTING, other="interval:ms:50 { @ticks = count(); }",
         chatty='BEGIN { $i = 0; while ($i < 150) { printf("line %d\\n", $i); $i++; } exit(); }')
    run(guest, [NO_PROFILES, f"""
services: {{inner: {{cgroup: /inner, profiles: {{mine: {{script: steps, {PATIENT}}}}}}}}}
profiles: {{always: {{script: steps.bt, {PATIENT}}}}}
triggers: {{born: {{service: inner, process-starts: true, script: other, duration: 1s}}}}"""], """
        mkdir /sys/fs/cgroup/inner; start
        wait_for grep -q 'profile always' log; wait_for grep -q 'profile inner/mine' log
        traced calls 300; (in_cgroup inner traced calls 200)
        kstrobe run --script chatty -o chatty.out >/dev/null
        kstrobe run --script absent 2>absent || true
        in_cgroup inner sleep 600 &
        wait_for grep -q 'trigger born' log; sleep 1

        sed -i s/@calls/@later/ conf.d/steps.bt; kill -HUP $daemon
        twice() { [ $(grep -c 'profile always' log) = 2 ]; }; wait_for twice
        traced calls 50; stop; end_cgroups inner""")

    calls = spool(guest, "steps@calls")
    assert calls.weights("run") == {"always": 500, "inner/mine": 200}
    assert calls.weights("service")["inner"] == 200
    assert calls.weight_under("take_steps") > 350
    assert spool(guest, "steps@later").weights("run") == {"always": 50}
    assert list(recording(guest, "spool/runs", "other@ticks").weights("started_by")) == ["trigger"]

    output = Recording(guest.folder / "chatty.out")
    assert {stack.frames[-1] for stack in output.stacks()} == {f"line {i}" for i in range(100)}
    assert output.summary()["lost"]["too_much_output"]["samples"] == 50
    assert "has no script 'absent'" in text_of(guest, "absent")


@pytest.mark.guests("6.12")
def test_script_keeps_to_the_budgets_and_dies_with_the_daemon(guest):
    drop(guest, steps=COUNTING, writes="tracepoint:syscalls:sys_enter_write { @[comm] = count(); }")
    run(guest, [NO_PROFILES, "budget: {cpu: 40%}", "services: {tea: {executable: traced}}"], """
        first_byte() { dd if=/proc/$target/mem bs=1 count=1 skip=$address status=none | od -An -tx1; }
        traced forever >alive & target=$!
        start; wait_for test -s alive
        address=$((0x$(head -1 /proc/$target/maps | cut -d- -f1) + 0x""" + offset_of_step() + """))
        first_byte >before
        while echo >/dev/null; do sleep 0.1; done & other=$!
        kstrobe run --script writes --service tea -d 3s -o tea.out >/dev/null; kill $other
        kstrobe run --script steps --budget 50% 2>greedy || true
        kstrobe run --script steps --budget 0.01% -d 3s -o frugal.out >/dev/null
        kstrobe run --script steps --budget 40% -d 5m 2>client & client=$!
        wait_for grep -q sampling client; first_byte >during
        kill -9 $daemon; wait $daemon $client || true; first_byte >after
        lines=$(wc -l <alive); until [ $(wc -l <alive) -gt $lines ]; do kill -0 $target; sleep 0.1; done
        kill $target; rm -rf /run/kstrobe""")

    rows = Recording(guest.folder / "tea.out").summary("service", "thread")["rows"]
    assert [(row["service"], row["thread"]) for row in rows] == [("tea", "traced")]
    assert "budget.cpu" in text_of(guest, "greedy")
    assert "over 50 times a second on one CPU, and was detached" in str(
        Recording(guest.folder / "frugal.out").summary()["notices"])
    assert text_of(guest, "before") == text_of(guest, "after") != text_of(guest, "during") == " cc\n"


@pytest.mark.guests("6.12-alone")
def test_script_on_an_interval_stands_for_its_blocks_and_keeps_to_the_write_rate(guest):
    drop(guest, once="BEGIN { @runs = count(); @most = max(3); }")
    run(guest, [NO_PROFILES, "profiles: {turns: {script: once, every: 2s, duration: 500ms}}"], """
        start; wait_for metric 'profile_runs_total{profile="turns"}' '>=' 2
        echo 'spool: {write-rate: 1}' >conf.d/slow.yaml; kill -HUP $daemon
        wait_for metric 'sink_over_rate_batches_total{sink="spool"}' '>=' 1
        kstrobe run --script once -d 100ms -o asked.out >/dev/null; stop""")

    runs = spool(guest, "once@runs").summary("run")
    assert [row["run"] for row in runs["rows"]] == ["turns"] and runs["weight"] > runs["samples"] > 0
    assert recording(guest, "asked.out", "once@runs").summary()["weight"] == 1
    assert "leave out once@most," in str(runs["notices"])
    assert text_of(guest, "log").count("once.bt: batches leave out once@most,") == 2


@pytest.mark.guests("6.12")
def test_script_sees_only_the_process_that_is_named_and_counts_what_a_full_map_loses(guest):
    drop(guest, steps=STEP + """ { @steps[pid] = count(); }
                             tracepoint:syscalls:sys_enter_write { @writes[pid] = count(); }""",
         full="""BEGIN { $i = 0; while ($i < 3000) { @wide[$i] = lhist(1, 0, 1000, 1); $i++; }
                         $i = 0; while ($i < 3000) { @plain[$i] = 1; $i++; } exit(); }""")
    run(guest, [NO_PROFILES], """
        traced forever >/dev/null & other=$!
        traced forever >/dev/null & target=$!; echo $target >target
        start; kstrobe run --script full -o full.out >/dev/null
        until kstrobe report one.out -e steps@writes -f folded 2>/dev/null | grep -q $target; do
            kstrobe run --script steps -p $target --budget 30% -d 1s -o one.out >/dev/null
        done
        kill $target $other; stop""")

    for event in "steps@steps", "steps@writes":
        assert list(recording(guest, "one.out", event).weights("pid")) == [int(text_of(guest, "target"))]
    wide = recording(guest, "full.out", "full@wide").summary()
    assert 0 < wide["weight"] == 3000 - wide["lost"]["map_full"]["weight"] < 3000
    assert "full@plain was full" in str(wide["notices"])


def offset_of_step():
    symbols = subprocess.run(["nm", BUILD / "programs/traced"], check=True, capture_output=True, text=True).stdout
    return re.search(r"(\w+) T step\n", symbols)[1]


@pytest.mark.guests("6.12")
def test_collectors_script_runs_only_where_it_is_allowed(guest):
    files = {"collector.yaml": "store: {place: /tmp/fleet-store}\n"
                               "fleet: {config: fleet.yaml, poll-interval: 1s, timeout: 5m}",
             "fleet.yaml": f"scripts: [steps.bt]\nprofiles: {{handed: {{script: steps, {PATIENT}}}}}",
             "steps.bt": COUNTING}
    for host, more in {"open": ", take-scripts: true", "shut": ""}.items():
        files[f"{host}.yaml"] = f"""host: {host}\n{NO_PROFILES}\nbudget: {{cpu: 100%}}
spool: {{folder: /tmp/fleet-{host}/spool}}\ncontrol: {{folder: /tmp/fleet-{host}/run}}
collector: {{url: "http://127.0.0.1:7470"{more}}}"""
    for name, text in files.items():
        (guest.folder / name).write_text(text)
    result = guest.run("""
        trap 'tail *.log >&2' EXIT
        wait_for() { until "$@"; do kill -0 $servers; sleep 0.5; done; }
        has_all() { kstrobe query --server http://127.0.0.1:7470 --since 10m -e steps@calls --by host -f json |
            grep -q '"weight": *300,'; }
        kstrobe-collector --config collector.yaml 2>collector.log & servers=$!
        wait_for grep -qs listening collector.log
        for host in open shut; do kstrobed --config $host.yaml 2>$host.log & servers="$! $servers"; done
        wait_for grep -qs 'profile handed' open.log; wait_for grep -qs 'take-scripts is off' shut.log
        traced calls 300; wait_for has_all
        traced forever >/dev/null & target=$!
        kstrobe run --server http://127.0.0.1:7470 --hosts 2 --script steps -d 2s --budget 30% -o fleet.out
        kill $target; for server in $servers; do kill $server; wait $server; done; rm -r /tmp/fleet-*""")

    calls = Recording(guest.folder / "fleet.out")
    assert list(calls.weights("host")) == ["open"] and calls.weight_under("take_steps") > 0
    assert "shut: refused" in result.stderr and "1 done, 1 refused" in result.stderr
