# SPDX-License-Identifier: GPL-2.0
"""`kstrobe script` through the module. tests/user/test_script.py has the language."""

import json
import re

import pytest

from compiling import compile_for


def run(guest, script, command, options=""):
    """The maps by name, the printed text, and the notices."""
    (guest.folder / "script.bt").write_text(script)
    result = guest.run(f"kstrobe script -q -f json {options} -c '{command}' script.bt")
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    maps = {name: value for message in messages if isinstance(message["data"], dict)
            for name, value in message["data"].items()}
    return maps, "".join(message["data"] for message in messages if isinstance(message["data"], str)), result.stderr


@pytest.mark.guests("6.12", "debug", "arm64")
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
        kprobe:do_sys_openat2 /str(arg1) == "/no/such/file"/ { @without_uptr = count(); }
        BEGIN { @begun = str(kaddr("linux_banner"), 5); }
        tracepoint:raw_syscalls:sys_exit /@begun == ""/ { @too_soon = 1; }
        END { clear(@path); printf("%s", ksym(kaddr("vfs_read") + 1)); }
    """, "traced tools")

    assert {re.sub(r"\s|\+\d+", "", key): count for key, count in maps["@failed"].items()} == {
        "/no/such/file,__x64_sys_openat": 3}
    assert (maps["@signals"], maps["@execs"]) == ({"18": 5}, {"0": 4})
    assert (maps["@without_uptr"], maps["@begun"], maps.get("@too_soon")) == (3, "Linux", None)
    assert maps["@faults"] >= 8 and maps["@ticks"] >= 1
    assert text == "idle_thread " * 3 + "vfs_read"


def test_program_of_32_bits_gives_its_values(guest):
    compile_for(guest, "narrow", "-m32 -idirafter /usr/include/x86_64-linux-gnu ../programs/traced.c")
    maps, text, _ = run(guest, """
        uprobe:./narrow:step { @sum = sum(arg0); @order[*(int32 *)arg1, str(*(arg1 + 8), 3)] = count(); }
        uprobe:./narrow:step /arg0 == 7/ { printf("%s", ustack(3)); }
        uretprobe:./narrow:step /retval > 36/ { printf("%d ", retval); }
        usdt:./narrow:stepped /(int64)arg0 < -18/ { printf("%d %s ", arg0, str(arg1, 3)); }
        uprobe:/usr/lib32/libc.so.6:execv { printf("%s ", str(arg0)); join(arg1); }
    """, 'bash -c "./narrow calls 20; ./narrow tools"')

    assert maps == {"@sum": 190, "@order": {"7,tea": 20}}
    assert re.sub(r"\+\d+", "", text).split()[:6] == ["step", "take_steps", "main", "38", "-19", "tea"]
    assert text.endswith("/bin/true /bin/true traced-child" * 4)


@pytest.mark.guests("6.12", "debug", "arm64")
def test_kernel_stack_of_a_system_call_starts_at_its_tracepoint(guest):
    maps, _, _ = run(guest, """
        tracepoint:syscalls:sys_enter_kill /pid == cpid/ { @enter[kstack] = count(); }
        tracepoint:syscalls:sys_exit_kill /pid == cpid/ { @exit[kstack, ustack(2)] = min(nsecs); }
    """, "traced tools")

    (entry, ), (leaving, ) = ([re.sub(r"\+\d+|,", "", key).split() for key in maps[name] if key]
                              for name in ("@enter", "@exit"))
    last = "el0t_64_sync" if guest.arch == "arm64" else "entry_SYSCALL_64_after_hwframe"
    assert (entry[0], entry[-1], sum(maps["@enter"].values())) == ("perf_syscall_enter", last, 5)
    assert (leaving[0], leaving[-3]) == ("perf_syscall_exit", last) and "kill" in leaving[-2]


@pytest.mark.guests("arm64")
def test_kernel_probes_and_the_pmu_on_arm64(guest):
    maps, _, _ = run(guest, """
        kprobe:do_sys_openat2 /pid == cpid/ { @path[tid] = uptr(arg1); }
        kretprobe:do_sys_openat2 /@path[tid] && (int32)retval < 0/ { @failed[str(@path[tid]), kstack(1)] = count(); }
        hardware:cycles:10000000 /comm == "traced"/ { @cycles[ustack(1)] = count(); }
    """, 'bash -c "traced spin; exec traced tools"')

    assert [count for key, count in maps["@failed"].items() if re.match(r"/no/such/file,\s+__arm64_sys_openat", key)
            ] == [3]
    # The emulated clock has 1 GHz, so the half second of steps is 50 periods.
    assert sum(count for stack, count in maps["@cycles"].items() if "step" in stack) == pytest.approx(50, abs=15)


def test_user_stack_has_pythons_frames_once_its_interpreter_is_known(guest):
    (guest.folder / "ask.py").write_text("""import os, time
def ask(): os.getppid()
def twice(): ask(); ask()
ask()
while not os.path.getsize("/tmp/stacks"): time.sleep(0.1)
twice()""")
    text = guest.run("""kstrobe script -q -c '/usr/bin/python3 -S ask.py' >/tmp/stacks -e '
        tracepoint:syscalls:sys_enter_getppid, uprobe:libc:getppid /pid == cpid/ { printf("%s;", ustack); }'
        cat /tmp/stacks; rm /tmp/stacks""").stdout

    stacks = [re.findall(r"\b(?:ask|twice|module|Py_BytesMain)\b", stack) for stack in text.split(";")[2:-1]]
    assert stacks == [["ask", "twice", "module", "Py_BytesMain"]] * 4


def test_registers_and_cgroups_by_name(guest):
    guest.run("mkdir /tmp/groups; mount -t cgroup2 none /tmp/groups; mkdir /tmp/groups/inner")
    try:
        maps, _, _ = run(guest, """
            uprobe:traced:step /cgroup == cgroupid("/tmp/groups/inner")/ { @[usym(reg("ip"))] = sum(reg("di")); }
            kprobe:ksys_setsid /pid == cpid/ { @kernel[ksym(reg("ip"))] = count(); }
        """, 'bash -c "traced calls 9; echo 0 >/tmp/groups/inner/cgroup.procs; traced calls 5; exec setsid true"')
    finally:
        guest.run("rmdir /tmp/groups/inner; umount /tmp/groups; rmdir /tmp/groups")

    assert maps == {"@": {"step": 10}, "@kernel": {"ksys_setsid": 1}}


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


def test_predicate_holds_past_the_tests_that_the_module_takes(guest):
    unequal = " && ".join(f"arg0 != {number}" for number in range(12))
    maps, _, _ = run(guest, f"uprobe:traced:step /{unequal}/ {{ @ = count() }}", "traced calls 20")

    assert maps == {"@": 8}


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
