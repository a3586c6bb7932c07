# SPDX-License-Identifier: GPL-2.0
"""`kstrobe count`."""

import csv
import json
import re

import pytest
from pytest import approx

from recording import STOCK, Recording

COUNT = "kstrobe count --source module"


def intervals_in(output):
    return [json.loads(line) for line in output.splitlines()]


def rows_named(interval, name):
    return [row for row in interval["rows"] if row["thread"] == name]


@pytest.mark.guests("arm64-icount")
def test_loop_of_known_length_beside_perf_stat(guest):
    result = guest.run(f"""{COUNT} -a -e instructions:u,instructions -e cycles:u -f json -- \
        perf stat -x , -e instructions:u known_loop 500""")

    [row] = rows_named(*intervals_in(result.stdout), "known_loop")
    assert row["instructions:u"] == approx(500e6, rel=0.01)
    assert row["instructions:u"] == approx(int(re.search(r"(\d+),,instructions", result.stderr)[1]), rel=0.001)
    assert row["instructions"] > row["instructions:u"] == approx(row["cycles:u"], rel=0.01)


@pytest.mark.guests("arm64-icount")
def test_threads_that_share_a_cpu_get_their_own_counts_in_each_interval(guest):
    result = guest.run(f"{COUNT} -e instructions:u -I 100 -f json -- bash -c 'known_loop 200 & known_loop 400; wait'")

    intervals, totals = intervals_in(result.stdout), {}
    for interval in intervals:
        for row in rows_named(interval, "known_loop"):
            totals[row["tid"]] = totals.get(row["tid"], 0) + row["instructions:u"]
    assert sorted(totals.values()) == approx([200e6, 400e6], rel=0.01)
    assert [interval["duration_ns"] for interval in intervals[:6]] == approx([100e6] * 6, rel=0.1)


@pytest.mark.guests("arm64-icount")
def test_default_events_of_a_machine_with_a_pmu(guest):
    [interval] = intervals_in(guest.run(f"{COUNT} -f json -- true").stdout)

    assert [it["event"] for it in interval["events"]] == ["task-clock", "context-switches", "cycles", "instructions"]


@pytest.mark.guests(*STOCK)
def test_whole_system_has_kernel_threads_and_those_that_have_exited(guest):
    result = guest.run(f"""{COUNT} -a -I 1s -f json -- bash -c '
        for i in 1 2 3 4 5; do touch_pages 100; done; shares 1.5 >cpu_ns'""")
    intervals = intervals_in(result.stdout)
    rows = [row for interval in intervals for row in interval["rows"]]

    assert [event["event"] for event in intervals[0]["events"]] == ["task-clock", "context-switches"]
    assert len({row["tid"] for row in rows if row["thread"] == "touch_pages"}) == 5
    assert [row for row in rows if re.match("rcu_|kworker/|ksoftirqd/", row["thread"])]
    tids = {row["tid"] for row in rows if row["thread"] == "shares"}
    assert sum(row["task-clock"] for row in rows if row["tid"] in tids) == approx(
        int((guest.folder / "cpu_ns").read_text()), rel=0.05)
    assert all(row["runqueue_delay_ns"] is not None for row in rows)
    assert not any(event["lost"] for interval in intervals for event in interval["events"])


@pytest.mark.guests("6.1", "6.12")
def test_run_queue_delay_is_the_schedulers_own(guest):
    result = guest.run(f"{COUNT} -I 500ms -f csv -- bash -c 'waits 2 crowded crowded >lives'")
    rows = list(csv.DictReader(result.stdout.splitlines()))

    for _, tid, _, _, queued_ns, _ in map(str.split, (guest.folder / "lives").read_text().splitlines()):
        delays = [int(row["runqueue_delay_ns"]) for row in rows if row["tid"] == tid]
        assert sum(delays) == approx(int(queued_ns), rel=0.1)
        assert max(delays) < 0.6 * sum(delays)
    assert {row["io_delay_ns"] for row in rows} == {""}
    assert "`sysctl kernel.task_delayacct=1` gives them" in result.stderr


def test_io_delay(guest):
    result = guest.run(f"""sysctl -q kernel.task_delayacct=1
        modprobe null_blk nr_devices=1 irqmode=2 completion_nsec=20000000
        {COUNT} -f json -- dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=25
        rmmod null_blk; sysctl -q kernel.task_delayacct=0""")

    [row] = rows_named(*intervals_in(result.stdout), "dd")
    assert 0.45e9 < row["io_delay_ns"] < 5e9


def test_process_and_cgroup_choose_the_threads(guest):
    result = guest.run(f"""mkdir /sys/fs/cgroup/counted
        (echo $BASHPID >/sys/fs/cgroup/counted/cgroup.procs; exec waits 900 short) & inside=$!
        shares 900 & sleep 1
        {COUNT} -p $! -d 0.5 -f json; {COUNT} --cgroup counted -d 0.5 -f json
        kill $inside; wait $inside || true; rmdir /sys/fs/cgroup/counted""")

    by_pid, by_cgroup = ({row["thread"] for row in interval["rows"]} for interval in intervals_in(result.stdout))
    assert by_pid == {"shares"}
    assert "short" in by_cgroup and by_cgroup <= {"short", "waits"}


def test_more_threads_than_a_cpu_keeps_sums_for(guest):
    result = guest.run(f"""{COUNT} -e cs -f json -- python3 -Sc 'import _thread, time
def nap():
    for _ in range(5): time.sleep(0.2)
    done.append(0)
done = []
for _ in range(700): _thread.start_new_thread(nap, ())
while len(done) < 700: time.sleep(0.5)'""")

    [interval] = intervals_in(result.stdout)
    assert len(interval["rows"]) == 701
    assert min(row["context-switches"] for row in interval["rows"]) >= 5


@pytest.mark.guests("6.12", "arm64-icount")
def test_counts_at_every_switch_go_into_the_batch_file(guest):
    event = "instructions" if guest.icount else "task-clock"
    result = guest.run(f"{COUNT} --csw --budget 50 -e {event},cs -f json -- taskset 1 ping_pong 200")
    recording = Recording(guest.folder / "kstrobe.out", event=event)

    [row] = rows_named(*intervals_in(result.stdout), "pong")
    [logged] = [it for it in recording.summary("tid")["rows"] if it["tid"] == row["tid"]]
    assert logged["weight"] == row[event]
    assert row["context-switches"] >= 200
    assert logged["samples"] == approx(row["context-switches"], abs=3)

    trace = json.loads(recording.report("--format", "trace"))["traceEvents"]
    runs = [it for it in trace if it["ph"] == "C" and it["tid"] == row["tid"]]
    assert sum(it["args"][event] for it in runs) == row[event]
    assert len({it["ts"] for it in runs}) >= 400


def test_names_stay_text_and_the_status_is_the_commands(guest):
    script = r"""printf '=1+1,"a"\033[2J' >/proc/self/comm; echo said; exit 7"""
    (guest.folder / "script").write_text(script)
    table, sheet, lines = (guest.run(f"{COUNT} -f {form} -- bash script", check=False)
                           for form in ("text", "CSV", "json"))

    assert table.status == sheet.status == lines.status == 7
    assert "said" in table.stdout and "said" in sheet.stderr
    assert '  =1+1,"a"\\x1b[2J\n' in table.stdout
    assert [row["thread"] for row in csv.DictReader(sheet.stdout.splitlines())] == ['\'=1+1,"a"\\x1b[2J']
    assert [row["thread"] for row in json.loads(lines.stdout)["rows"]] == ['=1+1,"a"\x1b[2J']


def test_closed_output_ends_it(guest):
    assert guest.run(f"{COUNT} -a -I 200 -f csv | head -1", timeout=120).stdout.startswith("start_unix_ns,")


def test_inside_a_pid_namespace_there_are_counts_and_no_delays(guest):
    result = guest.run(f"unshare --pid --fork --mount-proc {COUNT} -f json -- shares 0.2")

    [row] = rows_named(*intervals_in(result.stdout), "shares")
    assert row["tid"] < 10 and row["task-clock"] > 0.2e9 and row["runqueue_delay_ns"] is None
    assert "there are no delays, since taskstats refuses" in result.stderr


def test_pmu_event_without_a_pmu_is_refused(guest):
    result = guest.run(f"{COUNT} -e instructions -- true", check=False)

    assert result.status == 1
    assert "no PMU that can count instructions" in result.stderr and "-e task-clock" in result.stderr
