# SPDX-License-Identifier: GPL-2.0
"""The language of `kstrobe script`, in BEGIN, END and interval, which need no module."""

import ctypes
import json
import random
import signal
import subprocess

import pytest

BAR = "@" * 52


@pytest.fixture
def printed(kstrobe):
    """What an action prints, with its maps."""
    return lambda action, *options: kstrobe("script", "-q", "-e", f"BEGIN {{ {action}; exit() }}", *options).stdout


ACTIONS = [
    ("print(1 + 2 * 3 - 8 / 2 % 3 << 1 | 1)", "13"),
    ("print(1e3 + 1_000 + 0x10 + 010)", "2024"),
    ("$x = -8; printf(\"%d %d %d %d\", $x / 2, $x < 1, $x >> 60, $x < pid)", "-4 1 15 0"),
    ("$z = 0; printf(\"%d %d\", 7 / $z, 7 % $z)", "0 7"),
    ("printf(\"%d %d %ld\", (int8)300, (int8)200, (uint32)-1)", "44 -56 4294967295"),
    ("$n = 5; if ($n > 9) { print(1) } else if ($n > 4) { print(2) } else { print(3) }", "2"),
    ("print(comm == \"kstrobe\" && !strncmp(comm, \"kst\", 3) ? \"yes\" : \"no\")", "yes"),
    ("$i = 0; while (1) { if ($i++ == 1) { continue } if ($i > 3) { break } printf(\"%d\", $i) }", "13"),
    ("unroll(3) { @n += 2 }", "@n: 6"),
    ("@s[1] = \"kept\"; $s = @s[1]; delete(@s[1]); printf(\"%s|%s|\", $s, @s[1])", "kept||"),
    ("@m[2, \"b\"] = count(); @m[2, \"b\"] = count(); @m[-1, \"a longer key\"] = count()",
     "@m[-1, a longer key]: 1\n@m[2, b]: 2"),
    ("@a = min(3); @a = min(-2); @b = max(-5); @b = max(-7); @c = sum(4); @c = sum(-9)", "@a: -2\n@b: -5\n@c: -5"),
    ("@a = avg(4); @a = avg(7); @s = stats(4); @s = stats(9)", "@a: 5\n\n@s: count 2, average 6, total 13"),
    ("@m[1] = 30; @m[2] = 10; @m[3] = 20; print(@m, 2, 10); clear(@m)", "@m[3]: 2\n@m[1]: 3"),
    ("@m[1] = count(); zero(@m)", "@m[1]: 0"),
    ("@h = hist(-1); @h = hist(1); @h = hist(1)",
     f"@h: \n(..., 0)               1 |{BAR[:26]:52}|\n[0]                    0 |{'':52}|\n[1]{2:21} |{BAR}|"),
    ("@h = hist(2047)", f"@h: \n[1K, 2K)               1 |{BAR}|"),
    ("@h = lhist(9, 0, 10, 5); @h = lhist(10, 0, 10, 5)", f"@h: \n[5, 10){1:17} |{BAR}|\n[10, ...){1:15} |{BAR}|"),
    ("printf(\"\\x41\\101\\t\\\\%%\")", "AA\t\\%"),
    ("$e = 27; printf(\"%c\", $e)", "\\x1b"),
]


@pytest.mark.parametrize("action, text", ACTIONS)
def test_action_prints_as_bpftrace_does(printed, action, text):
    assert printed(action).strip("\n") == text


def test_printf_agrees_with_the_c_library(printed):
    chance, buffer, calls, expected = random.Random(8), ctypes.create_string_buffer(100), [], []
    for _ in range(500):
        letter, length = chance.choice("diuxXo"), chance.choice(["", "l", "ll", "h", "hh"])
        flags = "".join(chance.sample("-0+ " if letter in "di" else "-0#" if letter in "xX" else "-0", 2))
        form = f"%{flags[:chance.randrange(3)]}{chance.choice(['', 3, 24])}{chance.choice(['', '.0', '.7'])}"
        form += length + letter
        number = chance.choice([0, 2**63, 2**31, chance.getrandbits(chance.randrange(1, 65))])
        ctypes.CDLL(None).snprintf(buffer, len(buffer), form.encode(), ctypes.c_uint64(number))
        calls.append(f'printf("[{form}]\\n", {number})')
        expected.append(f"[{buffer.value.decode()}]")

    assert printed(";".join(calls)).strip().splitlines() == expected


@pytest.mark.parametrize("spelling", ["{}", '"key {}"'])
def test_map_agrees_with_a_dictionary(printed, spelling):
    chance, model, statements, expected = random.Random(8), {}, [], []
    for number in range(1, 2000):
        key, deed = spelling.format(chance.randrange(4)), chance.choice(["add", "add", "delete", "read"])
        if deed == "add":
            model[key] = model.get(key, 0) + number
        elif deed == "delete":
            model.pop(key, None)
        else:
            expected.append(str(model.get(key, 0)))
        statements.append({"add": f"@[{key}] += {number}", "delete": f"delete(@[{key}])"}.get(deed, f"print(@[{key}])"))
    expected += ["", ""] + [f"@[{key.strip(chr(34))}]: {model[key]}" for key in sorted(model, key=model.get)]

    assert printed(";".join(statements), "--map-keys", 4).splitlines() == expected


def test_actions_run_in_order_and_share_maps(kstrobe):
    result = kstrobe("script", "-e", """
        END { printf("end %d\\n", @ticks); clear(@ticks); }
        interval:ms:5 /@ticks == 3/ { exit(); printf("never"); }
        interval:ms:5 { @ticks++; }
        BEGIN { printf("%s %d %s %d %d\\n", probe, $1 + 1, str($2), $3, $#); }""", "--", "-5", "word")

    assert result.stdout == "Attaching 4 probes...\nBEGIN -4 word 0 2\nend 3\n\n\n\n"


def test_json_has_an_object_on_each_line(printed):
    text = printed('printf("a\\"\\n"); print(7); @c["k", 1] = count(); @h = hist(5); @l = lhist(-1, 0, 4, 2);'
                   '@s = stats(2); @u = (uint64)-1', "-f", "json")

    assert [tuple(json.loads(line).values()) for line in text.splitlines()] == [
        ("printf", 'a"\n'), ("value", 7), ("map", {"@c": {"k,1": 1}}),
        ("hist", {"@h": [{"min": 4, "max": 7, "count": 1}]}), ("hist", {"@l": [{"max": -1, "count": 1}]}),
        ("stats", {"@s": {"count": 1, "average": 2, "total": 2}}), ("map", {"@u": 2**64 - 1})]


def test_foreign_string_cannot_steer_the_terminal(kstrobe, tmp_path):
    (tmp_path / "a\033[2J").symlink_to(kstrobe.path)
    script = 'BEGIN { $s = "\\033"; printf("%s", $s); @v = ""; @k[comm] = 1; print(@v); @v = comm; exit() }'

    text = subprocess.check_output([tmp_path / "a\033[2J", "script", "-q", "-e", script], text=True)
    assert text == "\033@v: \n\n\n@k[a\\x1b[2J]: 1\n@v: a\\x1b[2J\n"


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_file_as_people_save_it(kstrobe, tmp_path, end):
    lines = ["\ufeff#!/usr/bin/env bpftrace", "/* a", " */", "begin", "/1/ // b", "{", "\tprint(6 / 2);", "", "exit()}"]
    (tmp_path / "a.bt").write_bytes(end.join(lines).encode())

    assert kstrobe("script", "-q", tmp_path / "a.bt").stdout == "3\n\n\n"


def test_functions_that_glibc_has_moved_are_found_in_libc(kstrobe):
    moved, unmoved = (kstrobe("script", "-l", f"uprobe:{name}:pthread_create").stdout for name in ("pthread", "libm"))

    assert moved.endswith("/libc.so.6:pthread_create\n") and not unmoved
    assert moved in kstrobe("script", "-l", "uprobe:libc").stdout


REFUSALS = [
    ('BEGIN { system("id") }', "1:9: system would act on the system"),
    ("kprobe:f {\n\tsignal(9) }", "2:2: signal would act on the system"),
    ("kprobe:f { ((struct file *)arg0)->f_flags }", "1:14: kstrobe knows no C structures"),
    ("#include <linux/fs.h>\nBEGIN {}", "1:1: there is no preprocessor"),
    ("kfunc:f {}", "1:1: 'kfunc' is no kind of probe"),
    ("interval:x:1 {}", "1:1: this probe is written interval:"),
    ("BEGIN { @ = 1 @ = 2 }", "1:15: expected an operator, ; or }"),
    ("BEGIN { print(1)", "1:17: the script ends too soon"),
    ("BEGIN { print(“a”) }", "1:15: U+201C belongs only in a string"),
    ("BEGIN { @ = 1.5 }", "1:13: 1.5 is no whole number"),
    ("BEGIN { print($x) }", "1:15: $x has no value yet"),
    ("BEGIN { print(@x) }", "1:15: @x is never given a value"),
    ('BEGIN { @ = 1; @ = "a" }', "1:20: this is a string, where the script has a number elsewhere"),
    ("BEGIN { @ = count(); @ = 1 }", "1:26: @ is filled in another way"),
    ("BEGIN { @[1] = 1; @ = 1 }", "1:19: @ has 0 keys here and 1 elsewhere"),
    ("BEGIN { $x = count() }", "1:14: count() fills a map"),
    ("BEGIN { @ = lhist(1, 0, 1e9, 1) }", "1:13: lhist() may have 1000 buckets"),
    ('BEGIN { printf("%d %d", 1) }', "1:9: the format takes 2 values, and there are 1"),
    ('BEGIN { printf("%s", 1) }', "1:22: expected a string"),
    ('BEGIN { printf("%n", 1) }', "1:16: a % must lead to"),
    ("BEGIN { print(arg0) }", "1:15: BEGIN has no arg0"),
    ("END { print(str(1)) }", "1:13: END has no memory to read"),
    ("BEGIN { $t = (1, 2) }", "1:14: kstrobe has tuples only as the keys"),
    ("kprobe:vfs_read+9 {}", "1:1: kstrobe probes a function by its name"),
    ("BEGIN {}\r// a\r\nuprobe:bash:0x2ec00 {}", "3:1: kstrobe probes a function by its name"),
    ('BEGIN { print(cgroupid("/")) }', "1:15: / is no cgroup of version 2"),
    ('BEGIN { print(cgroupid("/no/such")) }', "1:15: cannot find the cgroup /no/such"),
    ('uprobe:libc:free { print(reg("zz")) }', "1:26: there is no register 'zz'"),
    ("uprobe:libc:free /pid == cpid/ {}", "1:26: cpid is the pid of the command of -c"),
    ("uprobe:libc:free { print(str(***arg0)) }", "through at most two pointers"),
    ("uprobe:libc:free {" + "".join(f"@ = *(arg0 + {at});" for at in range(17)) + "}", "a probe can fetch 16 values"),
    ("END {}" * 4097, "a script may have 4096 probes"),
    ("BEGIN {" + "".join(f"@m{number} = 1;" for number in range(257)), "a script may have 256 maps"),
    ("BEGIN {" + "".join(f"$v{number} = 1;" for number in range(257)), "an action may have 256 variables"),
    ("BEGIN { @[1" + ", 1" * 16 + "] = 1 }", "1:9: a map may have 16 keys"),
    ("BEGIN { unroll(101) {} }", "1:9: unroll() takes a constant from 1 to 100"),
    ("kprobe:" + "f" * 8192 + " {}", "1:1: this probe's name is longer than 8192 bytes"),
    ("interval:us:999 {}", "1:1: an interval is at least 1 ms"),
    ("BEGIN { break }", "1:9: this stands outside any loop"),
    ("BEGIN { @ = pid" + " + pid" * 300 + " }", "nested more than 200 deep"),
    ("BEGIN { @ = " + "(" * 20000, "nested more than 200 deep"),
]


@pytest.mark.parametrize("script, message", REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusal_comes_before_anything_runs(kstrobe, script, message):
    result = kstrobe("script", "-e", script, check=False)

    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("kstrobe: -e:") and message in result.stderr


def test_script_may_have_1_mib(kstrobe, tmp_path):
    def run(size):
        (tmp_path / "a.bt").write_text("BEGIN { print(1); exit() }".ljust(size))
        return kstrobe("script", "-q", tmp_path / "a.bt", check=False)

    assert run(2**20).stdout.split() == ["1"]
    refused = run(2**20 + 1)
    assert (refused.returncode, refused.stdout) == (2, "") and "larger than the limit of 1 MiB" in refused.stderr


def test_full_map_keeps_what_it_has_and_says_what_it_lost(kstrobe):
    result = kstrobe("script", "-q", "--map-keys", 2, "-e",
                     "BEGIN { $i = 0; while ($i < 10) { @[$i++ % 5] = count() } exit() }")

    assert result.stdout == "\n\n@[0]: 2\n@[1]: 2\n" and "@ was full, and lost 6 changes" in result.stderr


@pytest.mark.parametrize("padding, turns", [("", 1000000), ("pid;" * 32 * 99, 10000)], ids=["short", "long"])
def test_endless_loop_is_ended(kstrobe, padding, turns):
    result = kstrobe("script", "-q", "-e", f"BEGIN {{\n while (1) {{ {padding} @ = count() }} }}", check=False)

    assert (result.returncode, result.stdout) == (1, f"\n\n@: {turns}\n")
    assert "-e:2:2: this loop was ended" in result.stderr


@pytest.mark.parametrize("statement", [
    "$t = @s;" * 70,
    "while (1) {" + "$t = @s;" * 1000 + "}",
    "$t = @s;" * 67 + "@n[@s] = count()",
    "$t = @s;" * 67 + 'print(@s == "")',
    '$t = @s; printf("' + "%s" * 1000 + '"' + ", $t" * 1000 + ")",
], ids=["copies", "one turn", "key", "print", "one line"])
def test_action_that_makes_too_much_text_is_ended(kstrobe, tmp_path, statement):
    """67 copies fit. The statement that passes the limit does nothing."""
    (tmp_path / "a.bt").write_text(f'BEGIN {{ @s = "{"x" * 500_000}";\n{statement}; print(2); exit() }}'
                                   'END { print(@s != ""); clear(@s) }')
    result = kstrobe("script", "-q", tmp_path / "a.bt", check=False)

    assert (result.returncode, result.stdout.split()) == (1, ["1"])
    assert "a.bt:2:" in result.stderr and "strings passed the limit of 32 MiB" in result.stderr


def test_commands_output_stays_out_of_json(kstrobe):
    result = kstrobe("script", "-qe", "BEGIN { print(1) }", "-f", "json", "-c", "echo said")

    assert [json.loads(line)["data"] for line in result.stdout.splitlines() if line] == [1] and "said" in result.stderr


@pytest.mark.parametrize("pid", ["0", "", "-1", "1,2"])
def test_what_is_no_pid_does_not_mean_every_process(kstrobe, pid):
    result = kstrobe("script", "-e", "BEGIN { exit() }", f"--pid={pid}", check=False)

    assert result.returncode == 2 and "-p takes one process id" in result.stderr


def test_script_ends_with_its_command_its_time_or_a_signal(kstrobe):
    script = 'BEGIN { print("begun") } END { print("ended") }'
    assert kstrobe("script", "-qe", script, "-c", "echo 'a b'").stdout == "begun\na b\nended\n\n\n"
    assert kstrobe("script", "-qe", script, "-d", "50ms").stdout == "begun\nended\n\n\n"

    with subprocess.Popen([kstrobe.path, "script", "-qe", script], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "begun\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("ended\n\n\n", 0)
