# SPDX-License-Identifier: GPL-2.0
"""kstrobed with a config: its schedules, its queue, its triggers and its spool."""

import json
import re
import subprocess

import pytest
from pytest import approx

from checkout import TOP
from recording import RECORD, Recording

BASE = """
capture: {source: module}
spool: {folder: spool}
budget: {cpu: 100%}
"""
NO_PROFILES = "profiles: {cpu: {enabled: no}, offcpu: {enabled: no}, faults: {enabled: no}}"
ONLY_CPU = "profiles: {cpu: {window: 500ms, budget: 20%}, offcpu: {enabled: no}, faults: {enabled: no}}"

# `wait_for` runs a command until it succeeds, and `metric NAME OPERATOR NUMBER` tests one of the daemon's figures.
HELPERS = """
wait_for() { until "$@"; do kill -0 $daemon; sleep 0.2; done; }
metric() { kstrobe status -f prometheus |
    awk -v name="kstrobe_$1" '$1 == name && $2 '"$2 $3"' { ok = 1 } END { exit !ok }'; }
start() { kstrobed --config kstrobed.yaml 2>>log & daemon=$!; wait_for kstrobe status -f prometheus &>/dev/null; }
stop() { kstrobe status -f prometheus >metrics; kstrobe status >status; kill $daemon; wait $daemon; }
in_cgroup() { mkdir -p /sys/fs/cgroup/$1; echo $BASHPID >/sys/fs/cgroup/$1/cgroup.procs; exec "${@:2}"; }
end_cgroups() { for name; do echo 1 >/sys/fs/cgroup/$name/cgroup.kill
    until rmdir /sys/fs/cgroup/$name 2>/dev/null; do sleep 0.1; done; done; }
trap 'cat log >&2' EXIT
"""


def run(guest, layers, script):
    (guest.folder / "kstrobed.yaml").write_text("\n---\n".join([BASE, *layers]))
    return guest.run(HELPERS + script)


def text_of(guest, name):
    return (guest.folder / name).read_text()


def metrics_of(guest, name="metrics"):
    lines = (line.split() for line in text_of(guest, name).splitlines() if not line.startswith("#"))
    return {name.removeprefix("kstrobe_"): float(value) for name, value in lines}


def spool(guest, event=None):
    return Recording(guest.folder / "spool", event=event)


@pytest.mark.guests("6.12-alone")
def test_flight_recorder_has_the_last_minutes(guest):
    faster = "{every: 3s, duration: 1s}"
    result = run(guest, [f"profiles: {{cpu: {{window: 1s}}, offcpu: {faster}, faults: {faster}}}"], """
        shares 600 & waits 600 long & while :; do touch_pages 5000; sleep 0.2; done &
        start
        wait_for metric 'profile_runs_total{profile="offcpu"}' '>=' 1
        wait_for metric 'profile_runs_total{profile="faults"}' '>=' 1
        kstrobe query --since 10m -e timer -f json --where 'thread == shares'
        kstrobe query --since 5m --until 4m 2>too_early || [ $? = 1 ]
        stop; kstrobe query --dir spool --by run,started_by >after""")

    recent = json.loads(result.stdout)
    assert "sixty" in [row["function"] for row in recent["rows"]]
    assert 0.05 < recent["weight"] / recent["duration_ns"] < 1.3
    assert "has no batch of that time" in text_of(guest, "too_early")
    assert set(re.findall(r"(\w+) +schedule", text_of(guest, "after"))) == {"cpu", "offcpu", "faults"}
    assert spool(guest, "page-faults").weight_under("touch") > 0

    # A thread that sleeps throughout weighs the whole of each block, of which a third was sampled.
    runs = metrics_of(guest)['profile_runs_total{profile="offcpu"}']
    waits = spool(guest, "offcpu")
    assert 0.5 * runs * 3e9 < waits.weights("thread")["long"] < 1.2 * waits.summary()["duration_ns"] + 6e9
    assert not list(guest.folder.glob("spool/pending/*"))


@pytest.mark.guests("6.12-alone")
def test_skipped_runs_are_made_up_for_or_shown_as_lost(guest):
    """A request holds the only place for over ten blocks. A thread that sleeps throughout must still have them all."""
    profiles = "profiles: {offcpu: {enabled: yes, every: 2s, duration: 1s}}"
    run(guest, [NO_PROFILES, "budget: {runs: 1}", profiles], """
        waits 600 long & until grep -qs long /proc/$!/task/*/comm; do sleep 0.1; done
        start; kstrobe run -d 24s -F 1 -o held.out >/dev/null
        wait_for metric 'profile_skipped_runs_total{profile="offcpu"}' '>=' 8
        ended=$(kstrobe status -f prometheus | awk '/^kstrobe_profile_runs_total/ { print $2 }')
        wait_for metric 'profile_runs_total{profile="offcpu"}' '>=' $((ended + 2)); stop""")

    figures, summary = metrics_of(guest), spool(guest).summary()
    blocks = sum(figures[f'profile_{kind}_total{{profile="offcpu"}}'] for kind in ("runs", "skipped_runs"))
    assert summary["lost"]["not_run"]["weight"] > 0
    with_lost = 1 + summary["lost"]["not_run"]["weight"] / summary["weight"]
    assert spool(guest).weights("thread")["long"] * with_lost == approx(blocks * 2e9, rel=0.3)


def test_equal_workloads_at_19_and_499_hz_weigh_the_same(guest):
    services = """services:
      slow: {cgroup: /one}
      fast: {unit: two, profiles: {cpu: {frequency: 499}}, schemas: [tags.schema]}"""
    (guest.folder / "tags.schema").write_text("tag part = most where function == sixty")
    run(guest, [ONLY_CPU, services], """
        mkdir /sys/fs/cgroup/two.service; start
        wait_for metric running_runs == 2; wait_for grep -q 499 log
        in_cgroup one taskset 1 shares 8 >one & first=$!
        in_cgroup two.service taskset 2 shares 8 >two & wait $first $!
        stop; end_cgroups one two.service""")

    rows = {row["service"]: row for row in spool(guest).summary("service")["rows"]}
    assert rows["fast"]["samples"] > 4 * rows["slow"]["samples"]
    for row, file in (rows["slow"], "one"), (rows["fast"], "two"):
        # Three standard deviations, and what a late timer may give to the wrong task under emulation.
        assert row["weight"] == approx(int(text_of(guest, file)), rel=3 / row["samples"] ** 0.5 + 0.05)
    parts = spool(guest).summary("service", "run", "part")["rows"]
    assert {(row["service"], row["run"]) for row in parts if row["part"]} == {("fast", "fast/cpu")}


def test_service_is_followed_when_it_comes_and_restarts(guest):
    run(guest, [NO_PROFILES, "services: {web: {unit: 'web*', profiles: {cpu: {frequency: 99, window: 500ms}}}}"], """
        start; wait_for grep -q 'web/cpu cannot run: the service web has no cgroup now' log
        for round in 1 2; do
            in_cgroup web.service shares 600 & echo $! >>pids
            wait_for bash -c "kstrobe query --by pid 2>/dev/null | grep -q ' $!$'"
            end_cgroups web.service
        done; stop""")

    assert set(map(int, text_of(guest, "pids").split())) <= spool(guest).weights("pid").keys()
    assert spool(guest).weights("service").keys() == {"web"}


def test_service_of_several_cgroups_needs_the_module(guest):
    run(guest, [NO_PROFILES, "capture: {source: perf}", "services: {web: {cgroup: 'web*', profiles: {cpu: }}}"], """
        mkdir /sys/fs/cgroup/web{1,2}; start
        wait_for grep -q 'web/cpu' log; kstrobe run --service web 2>said && exit 1
        stop; end_cgroups web1 web2""")

    for name in "log", "status", "said":
        assert "sampling several cgroups needs the module" in text_of(guest, name)


def test_target_is_met_and_its_state_survives_a_restart(guest):
    service = """tuning: {interval: 4s}
services:
  busy:
    executable: shares
    profiles: {cpu: {samples-per-hour: 720000, duration: 500ms, window: 250ms, budget: 40%}}"""
    (guest.folder / "spool").mkdir()
    # As if a day had passed at a rate that is far too low. The first plan would run once in 25 s.
    state = dict(basis="--profiler=cpu --event=timer --window=250ms --budget=40%", rounds=0, reachable=True,
                 probability=1, period=50e6, exponent=1, samples_per_hour=720000)
    (guest.folder / "spool/rates.json").write_text(json.dumps({"version": 1, "targets": {"busy/cpu": state}}))
    run(guest, [NO_PROFILES, service], """
        shares 600 & start
        wait_for metric 'profile_measured_samples_per_hour{profile="busy/cpu"}' '> 612000 && $2 <' 828000
        stop; cp spool/rates.json saved; mv log first; start; wait_for grep -q sampling log; stop""")

    saved = json.loads(text_of(guest, "saved"))["targets"]["busy/cpu"]
    assert "sampling timer every 50000000 nanoseconds" in text_of(guest, "first")
    assert saved["period"] < 10e6 and f"sampling timer every {saved['period']:.0f} nanoseconds" in text_of(guest, "log")
    assert metrics_of(guest)['profile_tuning_rounds_total{profile="busy/cpu"}'] >= saved["rounds"] > 1
    assert "720000 samples an hour wanted" in text_of(guest, "status")


@pytest.mark.guests("6.12-alone")
def test_target_that_needs_all_of_the_time_gives_way_to_a_request(guest):
    (guest.folder / "spool").mkdir()
    state = dict(basis="--budget=2 --profiler=cpu --event=timer", probability=1, period=50e6, exponent=1,
                 samples_per_hour=72000)
    (guest.folder / "spool/rates.json").write_text(json.dumps({"version": 1, "targets": {"cpu": state}}))
    run(guest, [NO_PROFILES, "budget: {runs: 1}\nprofiles: {cpu: {enabled: yes, samples-per-hour: 72000}}"], """
        shares 600 & start; wait_for grep -q 'sampling timer every 50000000 nanoseconds' log
        kstrobe run -d 1s -o asked.out >/dev/null
        wait_for metric 'profile_runs_total{profile="cpu"}' == 1; wait_for metric running_runs == 1; stop""")

    assert Recording(guest.folder / "asked.out").weight_under("sixty") > 0


def test_reload_keeps_what_runs_and_survives_a_mistake(guest):
    run(guest, [ONLY_CPU], """
        start; wait_for grep -q sampling log; mkdir conf.d
        printf 'profiles:\\n  cpu:\\n    frequncy: 5\\n' >conf.d/team.yaml
        kill -HUP $daemon; wait_for metric config_reload_failed == 1; kstrobe status >failed
        printf 'profiles:\\r\\n  wall: {window: 500ms}\\r\\nmetrics: {listen: "127.0.0.1:7471"}\\r\\n' >conf.d/team.yaml
        kill -HUP $daemon; wait_for metric 'profile_samples_total{profile="wall"}' '>' 0
        exec 7<>/dev/tcp/127.0.0.1/7471; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&7; cat <&7 >scraped
        rm conf.d/team.yaml; kill -HUP $daemon; wait_for metric running_runs == 1; stop""")

    assert "conf.d/team.yaml:3: profiles.cpu.frequncy is not a setting" in text_of(guest, "failed")
    assert text_of(guest, "log").count("for the profile cpu") == 1
    assert metrics_of(guest)['profile_runs_total{profile="cpu"}'] == metrics_of(guest)["config_reload_failed"] == 0
    scraped = text_of(guest, "scraped")
    assert "200 OK" in scraped and "\n# TYPE kstrobe_samples_total counter\nkstrobe_samples_total " in scraped
    assert "\nkstrobe_running_runs 2\n" in scraped


def test_runs_on_demand_wait_their_turn(guest):
    result = run(guest, [NO_PROFILES, "budget: {runs: 1, queue: 2, duration: 100s, cpu: 20%, window: 1h}"], """
        start; shares 600 & busy=$!
        kstrobe run -d 100s -p $busy -o first.out >first.table 2>first & first=$!; wait_for grep -qs sampling first
        kstrobe run -d 300ms --priority 10 -F11 -o low.out >/dev/null 2>low & low=$!; wait_for grep -qs waiting low
        kstrobe run -d 300ms --priority 70 -F 77 -o high.out >/dev/null 2>high & high=$!; wait_for grep -qs waiting high
        kstrobe status >queued
        for flags in '-d 1' '-d 101' '--budget 30' '--ring-size 256M' '--service none'; do
            kstrobe run $flags 2>>refusals && exit 1
        done
        kstrobe run --force -d 500ms --budget 30 -F 33 -o forced.out >/dev/null
        sleep 2; kill -TERM $first; wait $first $low $high
        kstrobe query --run request --by run -f json; stop""")

    assert re.findall(r"sampling timer at (\d+) Hz", text_of(guest, "log")) == ["99", "33", "77", "11"]
    assert re.search(r"Waiting: +uid-0 \(request, priority 70\), since as many runs .* budget.runs",
                     text_of(guest, "queued"))
    for line, cause in zip(text_of(guest, "refusals").splitlines(), (
            "the queue is full", "longer than budget.duration", "more than budget.cpu", "budget.memory",
            "no service 'none'"), strict=True):
        assert cause in line
    assert re.search(r"root \(pid \d+\) forces a run of 0.5 s past the budgets: --budget 30 -F 33",
                     text_of(guest, "log"))

    first = Recording(guest.folder / "first.out").summary()
    assert "sixty" in text_of(guest, "first.table") and first["duration_ns"] < 90e9
    assert json.loads(result.stdout)["samples"] >= first["samples"] > 50
    assert not list(guest.folder.glob("spool/*.kstrobe"))
    assert (metrics_of(guest)["forced_runs_total"], metrics_of(guest)["refused_runs_total"]) == (1, 3)


@pytest.mark.guests("6.12-alone")
def test_requests_wait_for_the_flight_recorder(guest):
    profiles = "profiles: {wall: {budget: 1%}, offcpu: {enabled: no}, faults: {enabled: no}}"
    run(guest, ["budget: {cpu: 15%, window: 1h}", profiles], """start; wait_for metric running_runs == 2
        ask() { kstrobe run -d 9m -F 3 -o $1.out >/dev/null 2>$1 & wait_for grep -qs $2 $1; }
        ask first sampling; first=$!; ask second sampling; ask third waiting
        kstrobe run --budget 13 2>large && exit 1
        kstrobe status -f prometheus >crowded

        mkdir conf.d; echo 'profiles: {cpu: {frequency: 7}, wall: {frequency: 5}}' >conf.d/rate.yaml; kill -HUP $daemon
        wait_for grep -q 'at 7 Hz' log; wait_for grep -q 'at 5 Hz' log; cp third after_reload
        kill $first; wait_for grep -q sampling third; stop""")

    crowded = metrics_of(guest, "crowded")
    assert (crowded["running_runs"], crowded["waiting_runs"]) == (4, 1)
    assert crowded['profile_runs_total{profile="cpu"}'] == crowded['profile_runs_total{profile="wall"}'] == 0
    assert "can never fit beside the profiles without a pause" in text_of(guest, "large")
    assert "sampling" not in text_of(guest, "after_reload")


def test_client_that_is_killed_takes_its_run_along(guest):
    run(guest, [NO_PROFILES], """start
        kstrobe run -d 5m 2>said & wait_for grep -qs sampling said; kill -KILL $!
        wait_for metric running_runs == 0
        kstrobe run -p 999999 2>said && exit 1
        kstrobe run -d 5m -o last.out >/dev/null 2>last & wait_for grep -qs sampling last; stop; wait $!""")

    assert "cannot follow pid 999999" in text_of(guest, "said")
    assert "ended early, since kstrobed is stopping" in text_of(guest, "last")
    assert Recording(guest.folder / "last.out").summary()["duration_ns"] > 0


def test_peers_credentials_are_checked(guest):
    run(guest, [NO_PROFILES, "control: {group: adm}"], """start
        cp $(type -p kstrobe) /tmp/kstrobe
        as() { setpriv --reuid 65534 --regid 65534 $1 /tmp/kstrobe run -d 200ms -o - "${@:2}" >/dev/null; }
        as '--groups adm' 2>member
        as '--groups adm' --force 2>forcing && exit 1
        as --clear-groups 2>closed && exit 1
        chmod 666 /run/kstrobe/control.sock; as --clear-groups 2>stranger && exit 1
        stop; rm /tmp/kstrobe""")

    assert "for the request uid-65534" in text_of(guest, "log") and "wrote the run" in text_of(guest, "member")
    assert "only root may pass --force" in text_of(guest, "forcing")
    assert "no permission to connect" in text_of(guest, "closed")
    assert "kstrobed serves only root" in text_of(guest, "stranger")


@pytest.mark.guests("arm64")
def test_pmu_is_shared_out(guest):
    run(guest, [ONLY_CPU, "profiles: {cpu: {event: cycles}}"], """start; wait_for grep -q 'cycles at 19' log
        kstrobe run 2>plain && exit 1
        kstrobe run -d 5m --priority 70 -o first.out >/dev/null 2>first & first=$!; wait_for grep -qs sampling first
        kstrobe run -d 200ms --priority 70 --force -e cycles:u -o second.out >/dev/null 2>second & second=$!
        wait_for grep -qs waiting second
        kstrobe run -d 200ms -e r11:u -o beside.out >/dev/null
        kstrobe run --force -e r11,r11:u,r11:k,r1,r2,r3,r4,r5 2>many && exit 1
        kstrobe status >during; kill $first; wait $first $second
        wait_for bash -c '[ $(grep -c "cycles at 19" log) = 2 ]'; stop""")

    assert "without a pause, since another run samples cycles" in text_of(guest, "plain")
    assert "waiting, since another run samples cycles" in text_of(guest, "second")
    assert re.search(r"Waiting: +cpu \(schedule, priority 60\), since another run samples cycles",
                     text_of(guest, "during"))
    assert "it needs 8 of the PMU's counters, and there are 7" in text_of(guest, "many")


def test_daemon_over_its_budget_stops_the_least_important_run(guest):
    profiles = """budget: {cpu: 0.02%, window: 1s}
profiles: {cpu: {budget: 0.01%, window: 100ms}, wall: {budget: 0.01%, window: 100ms, priority: 1}}"""
    run(guest, [ONLY_CPU, profiles], "start; wait_for metric shed_runs_total '>=' 1; stop")

    assert re.search(r"more than budget.cpu, so (\w+) is stopped", text_of(guest, "log"))[1] == "wall"


def test_triggers_fire_once_and_cool_down(guest):
    triggers = """services: {job: {cgroup: job}, sleeper: {executable: waits}}
triggers:
  hot: {service: job, cpu-above: 30%, for: 1s, duration: 1s}
  large: {service: job, memory-above: 20M, duration: 500ms}
  crowded: {cpu-pressure-above: 20%, duration: 500ms}
  born: {service: sleeper, process-starts: yes, profiler: offcpu, duration: 1s}
  never: {service: job, cpu-above: 900%}"""
    run(guest, [NO_PROFILES, triggers], """start; sleep 2.5; kstrobe status -f prometheus >quiet
        for i in 1 2 3; do in_cgroup job shares 600 & done
        in_cgroup job python3 -Sc 'import time; memory = b"x" * 30_000_000; time.sleep(600)' &
        waits 600 long &
        for name in hot large crowded born; do wait_for metric "trigger_firings_total{trigger=\\"$name\\"}" == 1; done
        wait_for metric running_runs == 0; sleep 2.5; stop; end_cgroups job
        kstrobe query --dir spool --run hot -f json --by service,started_by >hot""")

    def firings(name):
        return {key.split('"')[1]: value for key, value in metrics_of(guest, name).items() if "firings" in key}

    assert [firings("quiet")[name] for name in ("hot", "large", "born")] == [0, 0, 0]
    assert firings("metrics") == dict(hot=1, large=1, crowded=1, born=1, never=0)
    [row] = json.loads(text_of(guest, "hot"))["rows"]
    assert (row["service"], row["started_by"]) == ("job", "trigger")
    assert Recording(guest.folder / "spool/runs", event="offcpu").weights("thread")["long"] > 0.3e9


def test_kernels_own_memory_and_io_pressure_fire_their_triggers(guest):
    """A task stalls for memory while it is above memory.high, and for I/O while io.max holds its reads back."""
    triggers = """services: {hungry: {cgroup: hungry}, reader: {cgroup: reader}}
triggers:
  cramped: {service: hungry, memory-pressure-above: 1%, duration: 100ms}
  stalled: {service: reader, io-pressure-above: 1%, duration: 100ms}"""
    run(guest, [NO_PROFILES, triggers], """cd /sys/fs/cgroup; before=$(<cgroup.subtree_control)
        echo +memory +io >cgroup.subtree_control; mkdir hungry reader; echo 4M >hungry/memory.high
        modprobe loop; truncate -s 16M /tmp/slow; disk=$(losetup -f --show /tmp/slow)
        echo "$(stat -c %Hr:%Lr $disk) riops=4" >reader/io.max; cd - >/dev/null
        start; kstrobe status -f prometheus >quiet
        in_cgroup hungry dd if=/dev/zero of=/dev/null bs=16M &
        in_cgroup reader dd if=$disk of=/dev/null bs=512 iflag=direct &
        for name in cramped stalled; do wait_for metric "trigger_firings_total{trigger=\\"$name\\"}" == 1; done
        wait_for metric running_runs == 0; stop; end_cgroups hungry reader; losetup -d $disk; rm /tmp/slow
        for name in memory io; do
            [[ " $before " == *" $name "* ]] || echo -$name >/sys/fs/cgroup/cgroup.subtree_control
        done""")

    assert [value for key, value in metrics_of(guest, "quiet").items() if "firings" in key] == [0, 0]
    assert sorted(re.findall(r"sampling .*, for the trigger (\w+)", text_of(guest, "log"))) == ["cramped", "stalled"]


def test_sigkill_loses_only_the_open_window(guest):
    """The indexer is stopped, so no batch has got its names when the daemon dies. One may be too quick for that."""
    run(guest, [ONLY_CPU, "profiles: {cpu: {frequency: 99}}"], """
        run_unseen() { cp $(type -p shares) $1; echo $RANDOM$RANDOM >>$1; timeout 10 $1 600 || true; }
        while :; do pkill -STOP -P $(pgrep -ox kstrobed) || true; done 2>/dev/null & stopper=$!
        start; for ((i = 0; ; i++)); do run_unseen /tmp/unseen$i; done & runner=$!
        wait_for metric 'sink_pending_batches{sink="spool"}' '>=' 8
        kstrobe status -f prometheus >before; kill -KILL $daemon $stopper $runner; pkill -KILL -x exe || true
        kstrobe query --dir spool -f json >dead
        echo '{profiles: {cpu: {enabled: no}}}' | (mkdir conf.d; cat >conf.d/off.yaml)
        start; wait_for metric 'sink_pending_batches{sink="spool"}' == 0; stop; rm /tmp/unseen*""")

    before, dead, revived = metrics_of(guest, "before"), json.loads(text_of(guest, "dead")), spool(guest).summary()
    batches = before['sink_pending_batches{sink="spool"}'] + before['sink_written_batches_total{sink="spool"}']
    assert revived["duration_ns"] > 0.9 * batches * 500e6
    assert revived["samples"] == dead["samples"] > 0
    assert "sixty" in [row["function"] for row in dead["rows"]] and spool(guest).weight_under("sixty") > 0


def test_spool_keeps_to_its_age_and_its_write_rate(guest):
    run(guest, [ONLY_CPU, "spool: {age: 2s}"], """shares 600 & start
        wait_for bash -c 'compgen -G "spool/00000003-*"'; wait_for bash -c '! compgen -G "spool/00000001-*"'
        mkdir conf.d; echo 'spool: {write-rate: 10}' >conf.d/slow.yaml; kill -HUP $daemon
        wait_for metric 'sink_over_rate_batches_total{sink="spool"}' '>=' 2
        wait_for bash -c '! compgen -G "spool/*.kstrobe"'
        kstrobe stream --count 1 -f json >streamed; stop""")

    assert text_of(guest, "log").count("faster than spool.write-rate") == 1
    assert json.loads(text_of(guest, "streamed"))["samples"] > 0


def test_shipped_schema_names_the_line_of_an_accidental_copy(guest):
    source = (TOP / "examples/copies.cpp").read_text()
    line = source[:source.index("auto prices")].count("\n") + 1
    for name, text in ("before", source), ("after", source.replace("auto prices", "auto &prices")):
        (guest.folder / f"{name}.cpp").write_text(text)
        subprocess.run(["g++", "-O2", "-g", f"{name}.cpp", "-o", name], cwd=guest.folder, check=True)
        guest.run(f"{RECORD} -o {name}.out -- ./{name} 1")

    def copies(name):
        query = "--schema", "cpp-copies", "--where", "has(copy)", "--by", "copy,copy.at", "-f", "json"
        return json.loads(Recording(guest.folder / f"{name}.out").report(*query))

    [row] = copies("before")["rows"]
    assert row["copy"] == "vector" and re.fullmatch(rf"score \(.*/before.cpp:{line}\)", row["copy.at"])
    assert row["weight"] > 0.5 * copies("before")["unfiltered"]["weight"]
    assert copies("after")["rows"] == [] and copies("after")["unfiltered"]["samples"] > 50
