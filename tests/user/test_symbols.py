# SPDX-License-Identifier: GPL-2.0
"""From address to name, however a program was compiled and linked."""

import json
import re

import pytest

from binaries import (ARM, BARE, INLINED, SOURCES, Profile, addresses, build, build_go, disassemble, frames_at,
                      line_of, name_frames, run)


@pytest.mark.parametrize("command", [
    "gcc", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold", "gcc -fuse-ld=gold", "gcc -static", "gcc -static-pie",
    "gcc -no-pie", "gcc -no-pie -fuse-ld=lld", "gcc -m32", "gcc -Wl,-z,noseparate-code -Wl,--build-id=none",
    "gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf64", "gcc -O2 -flto", "gcc -ffunction-sections -Wl,--gc-sections",
    "gcc -gz=zlib", "gcc -Wl,--compress-debug-sections=zlib-gnu", "gcc -Wl,--compress-debug-sections=zstd",
    "gcc -gsplit-dwarf", "gcc -gsplit-dwarf -gdwarf-4", "clang -gsplit-dwarf",
    "clang", "clang -gdwarf-4", "clang -gline-tables-only", "clang -flto=thin -fuse-ld=lld"])
def test_names_lines_and_inlined_frames(kstrobe, tmp_path, command):
    compiler, *flags = command.split()
    binary = build(tmp_path, *flags, compiler=compiler)
    assert (".debug_aranges" in run("readelf", "-SW", binary).replace(".zdebug", ".debug")) == (compiler == "gcc")

    profile = Profile(kstrobe, tmp_path, binary)

    profile.assert_has_all_of_layers()
    assert profile.notices == ""


def test_symbols_alone_give_functions(kstrobe, tmp_path):
    assert Profile(kstrobe, tmp_path, build(tmp_path, "-g0")).hottest("--lines") == BARE


@pytest.mark.parametrize("strip", ["--strip-all", "--discard-all"])
def test_stripped_function_gives_its_exported_neighbour_nothing(kstrobe, tmp_path, strip):
    binary = build(tmp_path, "-g0", "-rdynamic", "-fno-toplevel-reorder")
    places = addresses(binary)
    assert sorted(places, key=places.get).index("exported") + 1 == sorted(places, key=places.get).index("hot")
    run("strip", strip, binary)

    main, _, hot = Profile(kstrobe, tmp_path, binary).hottest()

    assert main == "main"
    assert places["hot"] <= int(hot.removeprefix("app+0x"), 16) < places["mid"]


def test_rows_of_discarded_code_do_not_cover_the_rest(kstrobe, tmp_path):
    """The linker leaves them at address 0, from where a long function reaches into code that it kept."""
    steps = "sum += 1;\n" * 1500
    (tmp_path / "dead.c").write_text(f'#include "{SOURCES}/layers.c"\nvoid dead(void) {{\n{steps}}}\n')
    binary = build(tmp_path, "-ffunction-sections", "-Wl,--gc-sections", source=tmp_path / "dead.c")
    code = [address for address, _, _ in disassemble(binary, "hot")]

    names, _ = name_frames(kstrobe, frames_at(binary, code), tmp_path, "--lines")

    assert all("/layers.c:" in frame for frames in names for frame in frames)


def test_loop_on_the_clock_has_vdso_frames(kstrobe, tmp_path):
    profile = Profile(kstrobe, tmp_path, build(tmp_path, source="calls.c"), "clock")

    rows = json.loads(kstrobe("report", profile.path, "--by", "binary,function", "-f", "json").stdout)["rows"]
    names = {row["function"] for row in rows if row["binary"] == "[vdso]"}
    assert names and all(re.fullmatch(r"\[vdso\]\+0x\w+|clock_gettime", name) for name in names)


@pytest.mark.parametrize("command", [
    "gcc", "gcc -no-pie -fno-pie", "gcc -Wl,-z,now", "gcc -fcf-protection -Wl,-z,ibtplt", "gcc -fuse-ld=lld",
    "gcc -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt", "gcc -fuse-ld=mold", "gcc -fuse-ld=gold",
    "gcc -m32", "gcc -m32 -no-pie -fno-pie", "gcc -m32 -Wl,-z,ibtplt", "gcc -m32 -fuse-ld=lld",
    "gcc -m32 -Wl,-z,now", "gcc -m32 -fuse-ld=mold",
    ARM, f"{ARM} -no-pie -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt"])
def test_each_stub_has_its_targets_name(kstrobe, tmp_path, command):
    compiler, *flags = command.split()
    binary = build(tmp_path, "-fno-builtin", *flags, source="calls.c", compiler=compiler)
    targets = [int(operands.split()[0], 16) for _, mnemonic, operands in disassemble(binary, "stubs")
               if mnemonic in ("call", "bl") and "get_pc_thunk" not in operands]

    names, _ = name_frames(kstrobe, frames_at(binary, [at + step for at in targets for step in (0, 5)]), tmp_path)

    assert names[::2] == names[1::2] == [("getpid@plt",), ("getppid@plt",), ("indirect@plt",), ("strchr@plt",)]


def test_arm64_binary_is_named_on_any_machine(kstrobe, tmp_path):
    binary = build(tmp_path, compiler=ARM)
    code = [address for address, _, _ in disassemble(binary, "hot")]

    names, _ = name_frames(kstrobe, frames_at(binary, code), tmp_path)

    assert set(names) == {INLINED[2:3], INLINED[2:4], INLINED[2:]}


@pytest.fixture
def shapes(tmp_path):
    (tmp_path / "versions").write_text("OLD { local: *_of_it; }; NEW {} OLD;")
    return build(tmp_path, "-O2", "-shared", "-fPIC", "-Wl,--version-script=versions", source="shapes.c")


def test_aliases_versions_labels_and_cold_parts(kstrobe, tmp_path, shapes):
    places = addresses(shapes)
    expected = {places["a"]: "public_name", places["versioned@OLD"]: "versioned", places["versioned@@NEW"]: "versioned",
                places["split.cold"]: "split", places["sizeless"]: "sizeless", places["sizeless"] + 2: "sizeless",
                places["inner_label"]: "local_neighbour",
                places["inner_label"] + 2: f"app+{places['inner_label'] + 2:#x}"}

    names, _ = name_frames(kstrobe, frames_at(shapes, expected), tmp_path)
    stop = next(address for address, mnemonic, _ in disassemble(shapes, "split.cold") if mnemonic == "call")
    cold, _ = name_frames(kstrobe, frames_at(shapes, [stop]), tmp_path, "--lines")

    assert names == [(name,) for name in expected.values()]
    assert cold == [(f"split ({SOURCES}/shapes.c:{line_of('cold', 'shapes.c')})",)]


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
def test_obsolete_alias_is_passed_over(kstrobe, tmp_path, shapes, strip):
    place = addresses(shapes)["gone@OLD"]
    run("strip", strip, shapes)

    assert name_frames(kstrobe, frames_at(shapes, [place]), tmp_path)[0] == [("current_name",)]


@pytest.mark.parametrize("strip", ["--strip-all", "--discard-all"])
def test_label_does_not_reach_over_a_stripped_neighbour(kstrobe, tmp_path, shapes, strip):
    place = addresses(shapes)["local_neighbour"]
    run("strip", "--strip-debug", strip, shapes)

    assert name_frames(kstrobe, frames_at(shapes, [place]), tmp_path)[0] == [(f"app+{place:#x}",)]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_keeps_its_types_and_is_shortened_for_people(kstrobe, tmp_path, compiler):
    profile = Profile(kstrobe, tmp_path, build(tmp_path, source="templates.cpp", compiler=compiler))

    stacks = {frames[-2:] for frames in profile.stacks()}
    for kind in "long", "double":
        assert any(frames[0] == f"shop::Mill<{kind}>::grind({kind} const&, int) &" and
                   frames[-1].startswith("(anonymous namespace)::turn<") for frames in stacks), stacks
    table = kstrobe("report", profile.path).stdout
    assert table.count("shop::Mill::grind\n") == table.count(" (anonymous namespace)::turn\n") == 1
    assert "Mill<double>::grind(" in kstrobe("report", profile.path, "--full-names").stdout


@pytest.mark.parametrize("mangling, grind", [((), "generics::shop::Mill<T>::grind"),
                                             (("-Csymbol-mangling-version=v0",), "<generics::shop::Mill<u8>>::grind")])
def test_rust(kstrobe, tmp_path, mangling, grind):
    run("rustc", "-g", "-O", "-Cforce-frame-pointers", *mangling, SOURCES / "generics.rs", cwd=tmp_path)

    profile = Profile(kstrobe, tmp_path, tmp_path / "generics")

    frames = profile.hottest()
    assert frames[frames.index("generics::shop::turn") - 1] in (grind, "<generics::shop::Mill<u8>>::grind")
    assert "generics::main" in frames
    assert not any(re.search(r"::h[0-9a-f]{16}|^_[ZR]|\$", frame) for frame in frames)


@pytest.mark.parametrize("stripped", [False, True])
def test_go(kstrobe, tmp_path, tmp_path_factory, stripped):
    binary = build_go(tmp_path, tmp_path_factory.getbasetemp(), "-s -w" * stripped)

    frames = Profile(kstrobe, tmp_path, binary).hottest("--lines")

    assert "main.cold" in [frame.split(" (")[0] for frame in frames]
    if stripped:
        assert frames[-1] == "main.(*mill).grind"
    else:
        assert frames[-2] == f"main.(*mill).grind ({SOURCES}/methods.go:{line_of('grind', 'methods.go')})"
        assert frames[-1].startswith("main.turn (")
