# SPDX-License-Identifier: GPL-2.0
"""The CPU profile on the timer: shares, weights and stacks."""

import json

import pytest
from pytest import approx

from exports import read_pprof
from recording import RECORD, STOCK, Recording
from traces import check_form


def record(guest, arguments):
    result = guest.run(f"{RECORD} {arguments}")
    return Recording(guest.folder / "kstrobe.out"), result


@pytest.mark.guests(*STOCK)
def test_shares_and_total_are_true(guest):
    recording, result = record(guest, "-e timer -F 499 -- shares 4")

    total = recording.summary()["weight"]
    under = {name: recording.weight_under(name) for name in ("sixty", "thirty", "ten")}
    shares = {name: 100 * weight / sum(under.values()) for name, weight in under.items()}
    assert shares == approx({"sixty": 60, "thirty": 30, "ten": 10}, abs=3)
    assert total == approx(int(result.stdout), rel=0.03)
    assert all(stack.frames[-2:] == ("main", "sixty") for stack in recording.ending_in("sixty"))


@pytest.mark.guests("debug")
def test_whole_recording_with_no_bpf_syscall(guest):
    guest.run("[ ! -e /proc/sys/kernel/unprivileged_bpf_disabled ]")
    recording, result = record(guest, "--budget 50 -- shares 3")

    assert recording.weight_under("sixty") > recording.weight_under("thirty") > recording.weight_under("ten") > 0
    assert recording.summary()["weight"] == approx(int(result.stdout), rel=0.15)
    assert recording.weight_under("do_syscall_64_[k]") > 0


@pytest.mark.guests("6.1", "6.12")
def test_timer_is_chosen_without_a_pmu(guest):
    recording, result = record(guest, "--raw -- shares 0.3")

    assert "sampling timer at 99 Hz through the module" in result.stderr
    summary = recording.summary()
    assert (summary["event"], summary["unit"], summary["source"]) == ("timer", "nanoseconds", "module")


@pytest.mark.guests(*STOCK)
@pytest.mark.parametrize("where", ["main", "thread_main"])
def test_stack_900_deep_is_whole(guest, where):
    recording, _ = record(guest, f"-e timer:u -- deep 900 0.4 {'thread' if where != 'main' else ''}")

    for stack in recording.ending_in("leaf"):
        assert stack.frames[-902:] == (where, *["descend"] * 900, "leaf")
        assert not stack.frames[0].startswith("[")


@pytest.mark.guests("6.12", "arm64-icount")
def test_truncated_only_where_frames_were_lost(guest):
    shallow, _ = record(guest, "-e timer:u -F 499 -- deep 1 0.1")
    others = len(shallow.ending_in("leaf")[0].frames) - 1

    for frames, truncated in (1023, False), (1024, False), (1025, True), (5000, True):
        recording, result = record(guest, f"-e timer:u -F 499 --budget 50 -- deep {frames - others} 0.2")
        for stack in recording.ending_in("leaf"):
            assert (stack.frames[0] == "[truncated]") == truncated
            assert len(stack.frames) - truncated == min(frames, 1024)
        # Only by counted instructions is the kernel's share of the CPU time sure to be small.
        if guest.icount:
            assert recording.summary()["weight"] == approx(int(result.stdout), rel=0.1)


@pytest.mark.guests("6.12")
def test_depth_limit_can_be_raised(guest):
    recording, _ = record(guest, "-e timer:u --max-depth 6000 -- deep 5000 0.3")

    assert all(stack.frames.count("descend") == 5000 for stack in recording.ending_in("leaf"))


@pytest.mark.guests("arm64-icount")
def test_work_at_the_sampling_period_is_not_aliased(guest):
    for _ in range(2):
        recording, _ = record(guest, "-e timer:u -F 2000 -- periodic 2000 0.8")
        f, g = recording.weight_under("f"), recording.weight_under("g")
        assert 100 * f / (f + g) == approx(10, abs=3.5)


@pytest.mark.guests(*STOCK)
def test_kernel_frames_follow_user_frames(guest):
    recording, _ = record(guest, "-e timer -F 999 -- taskset 1 ping_pong 4000")

    in_write = [stack.frames for stack in recording.stacks() if "vfs_write_[k]" in stack.frames]
    assert in_write
    for frames in in_write:
        kinds = [frame.endswith("_[k]") for frame in frames]
        assert kinds == sorted(kinds) and not kinds[0]
    # arm64's kernel has frame pointers alone, which miss the caller of a function that is in its prologue.
    callers = [frames[frames.index("vfs_write_[k]") - 1] for frames in in_write]
    assert callers.count("ksys_write_[k]") > len(callers) / 2
    assert not [stack for stack in recording.stacks() if "on_expiry_[k]" in stack.frames]


@pytest.mark.guests("6.12")
def test_program_without_frame_pointers_is_marked_incomplete(guest):
    recording, _ = record(guest, "--unwind fp -e timer:u -F 499 -d 3 -- sh -c 'exec xz -9 </dev/urandom >/dev/null'")

    summary = recording.summary("binary")
    assert summary["incomplete"]["weight"] > 0.6 * summary["weight"]
    assert "liblzma" in summary["rows"][0]["binary"]


@pytest.mark.guests("6.12")
def test_raw_recording_has_identities_and_no_names(guest):
    recording, _ = record(guest, "--raw -F 499 -- sh -c 'shares 0.3; taskset 1 ping_pong 2000'")

    frames = {frame for stack in recording.stacks() for frame in stack.frames}
    assert any(frame.startswith("shares+0x") for frame in frames)
    assert any(frame.startswith("[kernel]+0x") for frame in frames)
    assert all("+0x" in frame or frame.startswith("[") for frame in frames)

    build_id = guest.run("readelf -n $(type -p shares) | sed -n 's/.*Build ID: //p'").stdout.strip()
    assert len(build_id) == 40
    guest.run(f"zstd -dc kstrobe.out | grep -qa {build_id}; [ $(zstd -dc kstrobe.out | grep -ca sixty) = 0 ]")


@pytest.mark.guests("6.12")
def test_hidden_kernel_addresses_give_no_wrong_name(guest):
    guest.run("sysctl -q kernel.kptr_restrict=2")
    try:
        recording, _ = record(guest, "-F 499 -- taskset 1 ping_pong 2000")
        assert guest.run("sysctl -n kernel.kptr_restrict").stdout == "2\n"
    finally:
        guest.run("sysctl -q kernel.kptr_restrict=0")

    frames = {frame for stack in recording.stacks() for frame in stack.frames}
    assert {frame for frame in frames if frame.endswith("_[k]")} == {"[unknown]_[k]"}
    assert "kptr_restrict" in recording.summary()["notices"][0]


@pytest.mark.guests("6.12")
def test_any_thread_name_is_kept_as_text(guest):
    recording, _ = record(guest, r"""-e timer:u -F 499 --timeline -- named 0.15 '[net 0]' 'a;b 12' $'two\nlines' '' \
                                     $'\xff' 'aaaaaaaaaaaaaaé' $'\e[31m<b>'""")

    weights = recording.weights("thread")
    names = {"[net 0]", "a;b 12", "two\nlines", "", "\ufffd", "aaaaaaaaaaaaaa\ufffd", "\x1b[31m<b>"}
    for name in names:
        assert weights[name] > 0.05e9
    assert sum(stack.weight for stack in recording.stacks()) == sum(weights.values())
    assert "\x1b" not in recording.report("--by", "thread") + recording.report("--format", "tree")

    page = recording.report("--format", "html", "--by", "thread")
    assert "net 0" in page and "[31m<b>" not in page
    events = json.loads(recording.report("--format", "trace"))["traceEvents"]
    check_form(events)
    assert {event["args"]["name"] for event in events if event["ph"] == "M"} >= names - {""}

    recording.report("--format", "pprof", "-o", str(guest.folder / "pprof"))
    profile = read_pprof((guest.folder / "pprof").read_bytes())
    assert set(profile.string_table) >= names
    assert Recording(guest.folder / "pprof").summary()["weight"] == sum(weights.values())


@pytest.mark.guests("6.12")
def test_budget_lowers_the_rate_and_weights_make_up_for_it(guest):
    recording, result = record(guest, "--raw -F 20000 --budget 1% -- deep 500 3")

    summary = recording.summary()
    assert summary["samples"] < 0.25 * 20000 * 3
    assert summary["throttled"] > 0.5 * summary["samples"]
    assert summary["weight"] == approx(int(result.stdout), rel=0.05)
    assert "--budget" in result.stderr
