# SPDX-License-Identifier: GPL-2.0
"""kstrobe annotate."""

import os
import shutil

import pytest
from pytest import approx

from batches import Builder, Frame
from binaries import ARM, SOURCES, Profile, addresses, build, disassemble, frames_at, line_of, split_off
from listings import rows_of


def save(path, stacks, **series):
    builder = Builder().series(**series)
    builder.message.start_unix_ns = 2**62
    for frames, weight in stacks:
        builder.add(frames, weight)
    return builder.save(path)


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("gcc", ("-no-pie", "-fuse-ld=lld")), ("gcc", ("-m32",)),
                                             (ARM, ())])
@pytest.mark.parametrize("order", [(), ("--by-address",)])
def test_each_instruction_and_line_has_its_share(kstrobe, tmp_path, compiler, flags, order):
    binary = build(tmp_path, *flags, compiler=compiler)
    code = disassemble(binary, "hot")
    weights = {address: number for number, (address, _, _) in enumerate(code, 1)}
    path = save(tmp_path / "raw", [([frame], weight) for frame, weight in zip(frames_at(binary, weights),
                                                                              weights.values())])

    result = kstrobe("annotate", "hot", path, *order)

    rows = rows_of(result.stdout)
    listed = {row.address: row for row in rows if row.address}
    assert {at: row.share for at, row in listed.items()} == approx(
        {at: 100 * weight / sum(weights.values()) for at, weight in weights.items()}, abs=0.006)
    assert all(listed[at].instruction.startswith(mnemonic[:3]) for at, mnemonic, _ in code)
    assert sum(row.self for row in rows) == approx(100, abs=0.05)
    assert max(rows, key=lambda row: row.self).source == "    outer(); /* @hot */"
    assert not order or list(listed) == sorted(listed)
    assert result.stderr == ""


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("gcc", ("-m32",)), (ARM, ())])
def test_callees_count_at_their_call_and_recursion_once(kstrobe, tmp_path, compiler, flags):
    binary = build(tmp_path, *flags, compiler=compiler)
    code = disassemble(binary, "mid")
    after = next(following[0] for this, following in zip(code, code[1:]) if this[2].endswith("<hot>"))
    entry, call, leaf = frames_at(binary, [code[0][0], after - 1, disassemble(binary, "hot")[0][0]])
    path = save(tmp_path / "raw", [([call, leaf], 60), ([call, call, leaf], 15), ([call, entry], 25), ([leaf], 100)])

    text = kstrobe("annotate", "mid", path).stdout

    assert "100 ns, 50.00% of all timer" in text
    calling = next(row for row in rows_of(text) if row.line == line_of("mid"))
    assert (calling.self, calling.total, calling.share) == (0, 75, 75)
    assert calling.instruction.endswith(" -> hot")


@pytest.fixture(scope="module")
def recorded(kstrobe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    Profile(kstrobe, folder, build(folder))
    return folder


def test_inlined_function_in_the_default_file(kstrobe, recorded):
    rows = rows_of(kstrobe("annotate", "inner", cwd=recorded).stdout)

    assert {row.line for row in rows if row.address and row.line} == {line_of("loop"), line_of("body")}
    assert sum(row.total for row in rows) == approx(100, abs=0.05)
    assert 0 < sum(bool(row.address) for row in rows) < len(disassemble(recorded / "app", "hot"))


def test_another_build_is_never_disassembled(kstrobe, tmp_path):
    flag = "-Wl,--build-id=0x11223344"
    profile = Profile(kstrobe, tmp_path, build(tmp_path / "bin", flag))
    shutil.copytree(tmp_path / "bin", tmp_path / "kept")
    build(tmp_path / "bin", flag, "-O0")

    result = kstrobe("annotate", "hot", profile.path)
    assert "that was sampled is not here" in result.stderr and "|" not in result.stdout
    assert max(rows_of(result.stdout), key=lambda row: row.total).line == line_of("hot")

    result = kstrobe("annotate", "hot", profile.path, "--symbols", tmp_path / "bin", "--symbols", tmp_path / "kept")
    assert {row.address for row in rows_of(result.stdout)} - {0} == {
        address for address, _, _ in disassemble(tmp_path / "kept/app", "hot")}


def test_stripped_binary_with_its_debug_file_and_one_with_no_lines(kstrobe, tmp_path):
    split_off(build(tmp_path), tmp_path / "app.debug", link=True)
    bare = build(tmp_path, "-g0", name="bare")
    profile = Profile(kstrobe, tmp_path, "sh", "-c", f"{tmp_path}/app 150; {bare} 50")

    first, second = kstrobe("annotate", "hot", profile.path).stdout.split("\nFunction: ")

    assert f"Binary:   {tmp_path}/app\n" in first and "outer(); /* @hot */" in first
    assert {row.line for row in rows_of(second)} == {0}
    assert sum(row.share for row in rows_of(second)) == approx(100, abs=0.1)


def test_cpp_names_in_full_short_ambiguous_and_unknown(kstrobe, tmp_path):
    path = Profile(kstrobe, tmp_path, build(tmp_path, source="templates.cpp")).path
    full = "shop::Mill<double>::grind(double const&, int) &"

    for name in full, "_ZNR4shop4MillIdE5grindERKdi":
        assert kstrobe("annotate", name, path).stdout.startswith(f"Function: {full}\n")
    for name in "shop::Mill::grind", "grind":
        result = kstrobe("annotate", name, path, check=False)
        assert (result.returncode, result.stdout) == (2, "")
        assert f"fits several functions; name one of these:\n  {full}\n  shop::Mill<long>::" in result.stderr
    for name, hint in ("GRIN", full), ("absent", "`kstrobe report` lists"):
        result = kstrobe("annotate", name, path, check=False)
        assert result.returncode == 1 and hint in result.stderr


def script_profile(tmp_path, source, name="Job.work"):
    def at(line):
        return Frame(((name, str(source), line),), "[python]")

    return save(tmp_path / "script", [([at(2), "native"], 75), ([at(1)], 20), ([at(4_000_000_000)], 5)])


@pytest.mark.parametrize("content", [b"first\n\tsecond\n", b"\xef\xbb\xbffirst\r\n\tsecond\r\n", b"first\r\tsecond"])
def test_function_without_machine_code_has_lines_alone(kstrobe, tmp_path, content):
    (tmp_path / "JOB.PY").write_bytes(content)
    (tmp_path / "JOB.PY").chmod(0o644)

    result = kstrobe("annotate", "work", script_profile(tmp_path, tmp_path / "JOB.PY"))

    assert [(row.self, row.total, row.line, row.source) for row in rows_of(result.stdout) if row.total][:2] == [
        (20, 20, 1, "first"), (0, 75, 2, "    second")]
    assert "|" not in result.stdout and result.stderr == ""


def test_names_and_source_cannot_steer_a_terminal(kstrobe, tmp_path):
    source = tmp_path / "\x1b[2J.py"
    source.write_bytes(b"\x1b]0;title\x07\n\xff \xe2\x80\xae\n")

    result = kstrobe("annotate", "\x1b[31m", script_profile(tmp_path, source, "\x1b[31m"), "--source-dir", tmp_path)

    assert "\\x1b]0;title\\x07" in result.stdout and "\ufffd \\u202e" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize("kind, reason", [("private", "it is private"), ("not source", "not that of a source file"),
                                          ("link", "not that of a source file"), ("pipe", "not a file"),
                                          ("binary", "not text"), ("missing", "--source-dir names")])
def test_profile_cannot_choose_any_file(kstrobe, tmp_path, kind, reason):
    path = tmp_path / ("key" if kind in ("not source", "link") else "job.py")
    if kind == "pipe":
        os.mkfifo(path)
    elif kind != "missing":
        path.write_text("secret\nsecret\n" + "\0" * (kind == "binary"))
        path.chmod(0o600 if kind == "private" else 0o644)
    if kind == "link":
        (path := tmp_path / "job.py").symlink_to("key")

    result = kstrobe("annotate", "work", script_profile(tmp_path, path))

    assert "secret" not in result.stdout and reason in result.stderr
    assert [row.total for row in rows_of(result.stdout)][:2] == [20, 75]


def test_source_dir_has_moved_sources_and_cannot_be_left(kstrobe, tmp_path):
    (tmp_path / "tree/pkg").mkdir(parents=True)
    for name in "tree/pkg/job.py", "tree/job.py", "outside.py":
        (tmp_path / name).write_text(f"in {name}\n")
        (tmp_path / name).chmod(0o600)

    def shown(path):
        return kstrobe("annotate", "work", script_profile(tmp_path, path), "--source-dir", tmp_path / "tree").stdout

    assert "in tree/pkg/job.py" in shown("/build/pkg/job.py")
    assert "in outside" not in shown("../outside.py")


def test_source_that_changed_after_the_recording_is_pointed_out(kstrobe, tmp_path, recorded):
    os.utime(shutil.copy(SOURCES / "layers.c", tmp_path), (2**32, 2**32))

    assert "newer than the profile" in kstrobe("annotate", "hot", "--source-dir", tmp_path, cwd=recorded).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ((), 2, "needs the name of a function"), (("hot", "-e", "cycles"), 2, "no event 'cycles'"),
    (("hot", "nothing"), 1, "No such file"), (("hot", "--source-dir", "app"), 1, "takes a folder"),
    (("hot", "--symbols", "nothing"), 1, "cannot look for symbols"), (("f", "-"), 1, "neither source lines nor")])
def test_mistakes_are_explained(kstrobe, recorded, arguments, status, message):
    result = kstrobe("annotate", *arguments, cwd=recorded, check=False, input="thread;f 1\n")

    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_where_sees_the_names_that_a_raw_recording_gets(kstrobe, tmp_path):
    binary = build(tmp_path)
    first, second = frames_at(binary, [address for address, _, _ in disassemble(binary, "hot")[:2]])
    caller, = frames_at(binary, [disassemble(binary, "mid")[0][0]])
    path = save(tmp_path / "raw", [([caller, first], 1), ([second], 3)])

    shown = kstrobe("annotate", "hot", path, "--where", "mid calls hot").stdout
    assert "Where:    mid calls hot\nTotal:    1 ns, 25.00% of all timer" in shown
    assert [row.share for row in rows_of(shown) if row.share] == [100]
    assert "no sample of timer matches" in kstrobe("annotate", "hot", path, "--where", "hot calls mid",
                                                   check=False).stderr
    assert kstrobe("report", path, "--symbols", tmp_path, "--where", "mid calls hot", "-f", "folded").stdout == \
        "[no thread];mid;hot 1\n"


def test_vector_instructions_that_capstone_lacks_keep_the_rest_in_step(kstrobe, tmp_path):
    forms = ["vpcmpeqb {}, %ymm16, %k0", "vptestnmb {}, %ymm17, %k1", "vpternlogd $0xde, {}, %ymm17, %ymm18",
             "vpshufd $1, {}, %ymm20", "vpminub {}, %ymm21, %ymm22{{%k1}}{{z}}", "vaddph {}, %ymm1, %ymm2"]
    operands = ["%ymm19", "(%rdi)", "32(%rdi)", "7(%rsp)", "4096(%r12, %rcx, 4)", "8(, %rax, 2)", "hot(%rip)", "(%r13)"]
    body = [form.format(operand) for form in forms for operand in operands]
    body += ["kmovd %k0, %eax", "kmovq %k1, 8(%rsp)", "kshiftrq $3, %k1, %k2", "vzeroupper", "ret"]
    (tmp_path / "v.s").write_text("\n".join([".globl main", "main: ret", ".type hot, @function", "hot:", *body,
                                             ".size hot, . - hot", '.section .note.GNU-stack, ""', ""]))
    binary = build(tmp_path, source=tmp_path / "v.s")
    code = [address for address, _, _ in disassemble(binary, "hot")][:len(body)]

    rows = rows_of(kstrobe("annotate", "hot", save(tmp_path / "raw", [(frames_at(binary, code[:1]), 1)])).stdout)

    assert [row.address for row in rows if row.address] == code
    assert sum(row.instruction.startswith(".byte   0x62, ") for row in rows) >= len(operands)


def test_huge_function_is_decoded_once_and_up_to_the_limit(kstrobe, tmp_path):
    long_nop = "8, 0x841f0f"
    (tmp_path / "huge.s").write_text("\n".join([
        ".globl main", "main: ret", ".type hot, @function", f"hot: .fill 1 << 19, {long_nop}",
        f"last: .fill 3, {long_nop}", ".size hot, . - hot", '.section .note.GNU-stack, ""', ""]))
    binary = build(tmp_path, source=tmp_path / "huge.s")
    places = addresses(binary)
    frames = frames_at(binary, [places["hot"], *range(places["last"], places["last"] + 24, 8)])

    result = kstrobe("annotate", "hot", save(tmp_path / "raw", [([frame], 1) for frame in frames]))

    assert result.stdout.count(" nop") == 50000
    assert "only the first 4 MiB of a function" in result.stderr


def test_too_long_a_list_of_servers_is_not_cut(kstrobe, tmp_path, monkeypatch):
    frame = Frame((("work", "/nowhere/work.c", 1),), "/nowhere/app", build_id="0123")
    monkeypatch.setenv("DEBUGINFOD_URLS", "file:///nowhere " * 256)

    assert "servers has over 4095 bytes" in kstrobe("annotate", "work", save(tmp_path / "raw", [([frame], 1)])).stderr
