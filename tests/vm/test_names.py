# SPDX-License-Identifier: GPL-2.0
"""Names through the module. tests/user/test_symbols.py and test_debug_files.py have the breadth."""

import re

import pytest

from binaries import (ARM, BARE, INLINED, SOURCES, addresses, build, build_go, by_build_id,
                      keep_symbols_in_gnu_debugdata, line_of, run, split_off)
from recording import RECORD, Recording

SAMPLE = f"{RECORD} -e timer:u -F 999 --budget 50%"


def build_for(guest, *flags, folder="", **options):
    return build(guest.folder / folder, *flags, compiler=ARM if guest.arch == "arm64" else "gcc", **options)


def hottest(guest, thread, *options):
    stacks = [stack for stack in Recording(guest.folder / "kstrobe.out").stacks(*options) if stack.thread == thread]
    return max(stacks, key=lambda stack: stack.weight).frames


@pytest.mark.guests("6.12", "arm64")
def test_lines_inlined_frames_stubs_and_annotation(guest):
    split_off(build_for(guest, "-gsplit-dwarf"), guest.folder / "app.debug", "--compress-debug-sections", link=True)
    build_for(guest, "-fno-builtin", source="calls.c", name="calls")

    result = guest.run(f"{SAMPLE} -- sh -c './app 400; ./calls; ./calls clock'; kstrobe annotate inner")

    assert hottest(guest, "app")[-5:] == INLINED
    assert hottest(guest, "app", "--lines")[-3].endswith(f"layers.c:{line_of('hot')})")
    recording = Recording(guest.folder / "kstrobe.out")
    callers = {stack.frames[-2] for stack in recording.ending_in("strchr@plt") if stack.thread == "calls"}
    assert callers <= {"main", "stubs"}
    assert recording.weights("binary")["[vdso]"] > 0
    assert re.search(rf"{line_of('body')} .*sum = sum \* 3 \+ i;.*\| ", result.stdout)
    assert re.search(r"\| .* (ldr|movq) ", result.stdout)


def test_32_bit_program_and_other_linkers(guest):
    kinds = {"gnu": "-fuse-ld=bfd", "lld": "-fuse-ld=lld", "mold": "-fuse-ld=mold", "static": "-static",
             "fixed": "-no-pie", "narrow": "-m32"}
    for name, flag in kinds.items():
        build_for(guest, flag, name=name)

    guest.run(f"{SAMPLE} -- sh -c 'for name in {' '.join(kinds)}; do ./$name 200; done'")

    assert {name: hottest(guest, name)[-5:] for name in kinds} == dict.fromkeys(kinds, INLINED)
    assert {hottest(guest, name)[0] for name in kinds} == {"_start"}
    assert hottest(guest, "gnu") == hottest(guest, "lld") == hottest(guest, "mold") == hottest(guest, "fixed")


def test_debug_data_of_each_kind_or_none(guest):
    build(guest.folder, compiler="clang", name="clang")
    shrunk = build_for(guest, name="dwz")
    run("dwz", "-m", guest.folder / "shared", "-M", guest.guest_folder / "shared", shrunk, build_for(guest, "-DHOT=b"))
    keep_symbols_in_gnu_debugdata(build_for(guest, name="mini"))
    split_off(build_for(guest, "-DHOT=hot_b", "-O0"),
              split_off(build_for(guest, name="misled"), guest.folder / "misled.debug", link=True))
    stripped = build_for(guest, "-g0", "-rdynamic", "-fno-toplevel-reorder", name="stripped")
    places = addresses(stripped)
    run("strip", stripped)

    guest.run(f"{SAMPLE} -- sh -c 'for name in clang dwz mini misled stripped; do ./$name 200; done'")

    for name in "clang", "dwz":
        assert hottest(guest, name)[-5:] == INLINED
        assert hottest(guest, name, "--lines")[-3].endswith(f"layers.c:{line_of('hot')})")
    assert hottest(guest, "mini")[-3:] == BARE
    assert all(frame.startswith("misled+0x") for frame in hottest(guest, "misled")[-3:])
    assert "misled.debug is from another build" in str(Recording(guest.folder / "kstrobe.out").summary()["notices"])
    leaf = int(hottest(guest, "stripped")[-1].removeprefix("stripped+0x"), 16)
    assert places["exported"] < places["hot"] <= leaf < places["mid"]


def test_cpp_rust_and_go_have_readable_names(guest, tmp_path_factory):
    build(guest.folder, source="templates.cpp", compiler="g++", name="templates")
    run("rustc", "-O", "-Clink-arg=-Wl,--strip-debug", SOURCES / "generics.rs", cwd=guest.folder)
    build_go(guest.folder, tmp_path_factory.getbasetemp(), "-w")

    guest.run(f"""cp templates generics methods /tmp; {SAMPLE} -F 199 -- sh -c '
        for name in templates generics methods; do (ulimit -t 1; exec /tmp/$name); rm /tmp/$name; done'""")

    functions = Recording(guest.folder / "kstrobe.out").weights("function").keys()
    assert functions >= {"shop::Mill<long>::grind(long const&, int) &", "generics::shop::Mill<T>::grind",
                         "main.(*mill).grind"}


def test_debug_files_inside_a_containers_root(guest):
    """One is found by its build id in another mount namespace, and one through a link that is absolute in a chroot."""
    contained = build_for(guest, name="contained")
    split_off(contained, by_build_id(guest.folder / "debug", contained))
    jailed = build_for(guest, "-static", folder="jail/bin", name="jailed")
    split_off(jailed, guest.folder / "jail/store/jailed.debug", link=True)
    (guest.folder / "jail/bin/jailed.debug").symlink_to("/store/jailed.debug")

    guest.run(f"""unshare -m sh -ec 'mount -t tmpfs none /run; cp -r debug /run; exec ./contained 100000' & first=$!
        until read -r name </proc/$first/comm && [[ $name == contained ]]; do sleep 0.3; done
        chroot jail /bin/jailed 100000 &
        {SAMPLE} -p $first,$! -d 1s; kill $first $!""")

    assert hottest(guest, "contained")[-5:] == hottest(guest, "jailed")[-5:] == INLINED


def test_silent_debuginfod_does_not_delay_sampling(guest):
    build_for(guest, "-g0")

    guest.run(f"""coproc python3 -S -c 'import socket; s = socket.create_server(("127.0.0.1", 0))
print(s.getsockname()[1], flush=True); input()'
        read -r port <&${{COPROC[0]}}
        DEBUGINFOD_URLS=http://127.0.0.1:$port {SAMPLE} --window 500ms -- ./app 1500""")

    recording = Recording(guest.folder / "kstrobe.out")
    summary = recording.summary()
    assert hottest(guest, "app")[-3:] == BARE and recording.weight_under("hot") > 1e9
    assert summary["lost"] == {}
    assert any("debuginfod failed or timed out" in notice for notice in summary["notices"])
