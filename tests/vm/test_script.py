# SPDX-License-Identifier: GPL-2.0
"""`kstrobe script` through the module. tests/user/test_script.py has the language."""

import json
import re

import pytest

from script_tools import TOOLS, run_tools


def run(guest, script, command, options=""):
    """The maps by name, the printed text, and the notices."""
    (guest.folder / "script.bt").write_text(script)
    result = guest.run(f"kstrobe script -q -f json {options} -c '{command}' script.bt")
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    maps = {name: value for message in messages if isinstance(message["data"], dict)
            for name, value in message["data"].items()}
    return maps, "".join(message["data"] for message in messages if isinstance(message["data"], str)), result.stderr


@pytest.mark.guests("6.12", "debug")
def test_function_and_usdt_give_their_values(guest):
    maps, text, _ = run(guest, """
        uprobe:traced:step {
            @calls = count(); @sum = sum(arg0); @odd += arg0 & 1;
            @order[*(int32 *)arg1, *(int16 *)(arg1 + 4), str(*(arg1 + 8), 3), func, comm] = count();
        }
        uprobe:traced:step /arg0 >= 10 && arg0 <= 19/ { @tested = count(); @by_stack[ustack(3)] = count(); }
        uprobe:traced:step /arg0 % 100 == 0/ { @untested = count(); }
        uretprobe:traced:step /retval > 596/ { printf("returned %d\\n", retval); }
        usdt:traced:traced:stepped /(int64)arg0 < -298/ { printf("%d %s\\n", arg0, str(arg1)); }
    """, "traced calls 300")

    # Where stacks are sampled, the last hits have an empty one.
    stacks = maps.pop("@by_stack")
    assert [re.sub(r"\+\d+", "", stack).split() for stack in stacks if stack] == [["step", "take_steps", "main"]]
    assert sum(stacks.values()) == 10
    assert maps == {"@calls": 300, "@sum": 299 * 150, "@odd": 150, "@order": {"7,-3,tea,step,traced": 300},
                    "@tested": 10, "@untested": 3}
    assert text == "returned 598\n-299 tea\\x1b[2J\n"


def test_kernel_probes_and_samples_give_their_values(guest):
    maps, text, _ = run(guest, """
        kprobe:do_sys_openat2 /pid == cpid/ { @path[tid] = uptr(arg1); }
        kretprobe:do_sys_openat2 /@path[tid] && (int32)retval < 0/ { @failed[str(@path[tid]), kstack(1)] = count(); }
        tracepoint:raw_syscalls:sys_enter /pid == cpid && args->id == 62/ { @signals[args->args[1]]++; }
        tracepoint:sched:sched_process_exec /str(args->filename) == "/bin/true"/ { @execs[uid] = count(); }
        uprobe:libc:pthread_create /pid == cpid/ { printf("%s ", usym(arg2)); }
        software:faults:1 /pid == cpid/ { @faults = count(); }
        profile:hz:199 { @ticks = count(); }
        END { clear(@path); printf("%s", ksym(kaddr("vfs_read") + 1)); }
    """, "traced tools")

    assert {re.sub(r"\s|\+\d+", "", key): count for key, count in maps["@failed"].items()} == {
        "/no/such/file,__x64_sys_openat": 3}
    assert (maps["@signals"], maps["@execs"]) == ({"18": 5}, {"0": 4})
    assert maps["@faults"] >= 8 and maps["@ticks"] >= 1
    assert text == "idle_thread " * 3 + "vfs_read"


def test_sums_are_whole_at_each_interval(guest):
    maps, _, _ = run(guest, """
        tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @now = count(); }
        interval:ms:20 { @parts += @now > 0; @all += @now; clear(@now); }
        END { @all += @now; clear(@now); }
    """, "traced syscalls 200000")

    assert maps["@all"] == 200000 and maps["@parts"] >= 2


def test_every_hit_is_run_or_said_to_be_lost(guest):
    result = guest.run("""
        kstrobe script -e 't:syscalls:sys_enter_getppid /comm == "traced"/ { @last = nsecs; @n++; }' >out & script=$!
        until test -s out; do sleep 0.1; done
        kill -STOP $script; taskset 1 traced syscalls 100000; kill -CONT $script
        kill -INT $script; wait $script; cat out""")

    lost = sum(map(int, re.findall(r"^Lost (\d+) events$", result.stdout, re.MULTILINE)))
    assert lost and lost + int(re.search(r"^@n: (\d+)$", result.stdout, re.MULTILINE)[1]) == 100000


def test_own_output_does_not_feed_the_script(guest):
    _, text, _ = run(guest, """
        BEGIN { printf("begun\\n"); }
        tracepoint:syscalls:sys_enter_write, uprobe:libc:malloc /comm == "kstrobe" && pid != cpid/ { printf("fed\\n"); }
    """, "sleep 0.5")

    assert text == "begun\n"


def test_address_that_no_probe_could_fetch_is_refused(guest):
    result = guest.run("""
        for action in 'str(arg0 + arg1)' '$p = arg0; $p = arg1; str($p)' '@p[pid] = arg0; str(@p[pid])' 'retval'; do
            kstrobe script -e "uprobe:traced:step { $action }" 2>&1 && exit 1
        done
        kstrobe script -e 't:sched:sched_switch { args->nothing }' 2>&1 && exit 1
        kstrobe script -e 'kprobe:no_such_function { @ = 1 }' && exit 1
        kstrobe script -lv 'tracepoint:sched:sched_swit*'; kstrobe script -l 'uprobe:traced:take_*'""")

    assert re.findall(r"^kstrobe: -e:1:(\d+): (\w+ \w+)", result.stdout, re.MULTILINE) == [
        ("31", "memory is"), ("48", "memory is"), ("42", "memory is"), ("22", "only kretprobe")]
    assert "-e:1:24: tracepoint:sched:sched_switch has no field nothing" in result.stdout
    assert "no_such_function" in result.stderr
    assert "tracepoint:sched:sched_switch\n    char prev_comm[16]\n" in result.stdout
    assert re.search(r"^uprobe:/\S+/traced:take_steps$", result.stdout, re.MULTILINE)


def test_killing_the_script_or_its_target_leaves_no_probe(guest):
    result = guest.run(r"""
        traced forever >alive & target=$!
        traced forever >/dev/null & other=$!
        until test -s alive; do sleep 0.1; done
        code() {
            IFS='- ' read -r start end _ < <(grep 'r-xp.*/traced$' /proc/$1/maps)
            dd if=/proc/$1/mem bs=4k skip=$((0x$start >> 12)) count=$((0x$end - 0x$start >> 12)) status=none | cksum
        }
        start() {
            rm -f out; kstrobe script -p $target -e 'u:traced:step, ur:traced:step { @[pid] = count(); }
                k:vfs_write { @writes = count(); } i:ms:100 /@[$1]/ { printf("hit\n"); }' $target >out & script=$!
            until grep -qs hit out; do sleep 0.1; done
        }
        kprobes() { grep -c vfs_write /sys/kernel/debug/kprobes/list || true; }

        before=$(code $target); start
        test "$(code $target)" != "$before"; test $(kprobes) = 1
        kill -KILL $script; wait $script || true
        test "$(code $target)" = "$before"; test $(kprobes) = 0
        lines=$(wc -l <alive); until (($(wc -l <alive) > lines + 2)); do sleep 0.1; done

        start; kill -KILL $target; wait $script
        test $(kprobes) = 0; kill $other; echo $target; cat out""", timeout=240)

    assert re.findall(r"^@\[(\d+)\]", result.stdout, re.MULTILINE) == [result.stdout.split()[0]]


# These name functions that are inlined or closed to probes, or that have moved to libc.
UNABLE = {"biolatency", "biostacks", "threadsnoop"}


@pytest.mark.guests("6.1")
def test_bpf_program_on_the_same_tracepoint_gets_a_notice(guest):
    (guest.folder / "count.bt").write_text("tracepoint:syscalls:sys_enter_getppid { @ = count(); }")
    result = guest.run("""
        kstrobe script -d 100ms count.bt 2>alone
        bpftrace count.bt -c "$(command -v kstrobe) script -d 100ms -o hidden.out count.bt"
        kstrobe report hidden.out --format json >hidden.json""", timeout=600)

    assert "BPF" not in (guest.folder / "alone").read_text()
    assert "sys_enter_getppid has another tool's BPF program on it" in result.stderr
    assert "BPF program" in "".join(json.loads((guest.folder / "hidden.json").read_text())["notices"])


@pytest.mark.guests("6.1")
def test_bpftraces_tools_count_a_known_workload(guest):
    outputs = run_tools(guest, TOOLS)

    wrong = {}
    for name, (count, known) in TOOLS.items():
        text, notices = outputs[name]
        if name in UNABLE:
            is_right = not text and bool(re.search("nothing matches|no such function|can probe none", notices))
        else:
            is_right = count(text) == known if known else count(text) > 0
        if not is_right:
            wrong[name] = count(text), notices
    assert wrong == {}
