# SPDX-License-Identifier: GPL-2.0
"""Whole stacks of programs as they are shipped, with no frame pointers."""

import re

import pytest

from binaries import overstate_section
from compiling import compile_for
from recording import RECORD, Recording

# What stands between main and the leaf, for a sample with that leaf. LIBRARY is any run of frames that are not ours.
THEIRS = r"(?!main;|scene_|busy|handler|comparator)[^;]+"
LIBRARY = f"{THEIRS}(;{THEIRS})*"
SCENES = {
    "scene_calls": "scene_calls;brief_caller(;frameless_leaf)?",
    "scene_memcpy": f"scene_memcpy;{LIBRARY}",
    "scene_vdso": f"scene_vdso;{LIBRARY}",
    "scene_qsort": f"scene_qsort;{LIBRARY};comparator",
    "scene_signal": "scene_signal;interrupted_leaf;[^;]+;handler;busy",
    "scene_alternate_stack": "scene_alternate_stack;interrupted_leaf;[^;]+;handler;busy",
    "scene_mixed": "scene_mixed;without_rules;busy",
    "scene_large_frame": "scene_large_frame;busy",
}


def record(guest, arguments):
    guest.run(f"{RECORD} -e timer:u -F 499 --budget 50 {arguments}")
    return Recording(guest.folder / "kstrobe.out")


def check_scenes(guest, flags):
    compile_for(guest, "without_rules.o", f"-c without_rules.c {flags} -fno-omit-frame-pointer "
                                          "-fno-asynchronous-unwind-tables -fno-unwind-tables")
    compile_for(guest, "scenes", f"scenes.c {guest.folder / 'without_rules.o'} {flags}")
    stacks = record(guest, "-- sh -c 'cp scenes /tmp; exec /tmp/scenes 0.15'").stacks()
    ours = [(";".join(stack.frames), stack.weight) for stack in stacks if stack.thread == "scenes"]

    # A little of the C library's assembly, and of the 32-bit vDSO, has no rules or wrong ones.
    broken = [(stack, weight) for stack, weight in ours if stack.startswith("[")]
    assert sum(weight for _, weight in broken) < 0.06 * sum(weight for _, weight in ours), broken
    for scene, pattern in SCENES.items():
        under = [(stack, weight) for stack, weight in ours if scene in stack.split(";") and stack[0] != "["]
        assert all(re.match(f"_start;{LIBRARY};main;{scene}(;|$)", stack) for stack, _ in under), under
        right = sum(weight for stack, weight in under if re.search(f"main;{pattern}$", stack))
        # The rest goes to the scene's own loop and its clock, in a share that depends on the emulator.
        assert right > 0.1 * sum(weight for _, weight in under) > 0, under

    orphans = [(stack, weight) for stack, weight in ours if re.search(";main;(?!scene_|argument|run_thread)", stack)]
    assert sum(weight for _, weight in orphans) < 0.01 * sum(weight for _, weight in ours), orphans
    for stack, _ in ours:
        assert "frameless_leaf" not in stack or stack.endswith("scene_calls;brief_caller;frameless_leaf")
        assert "handler" not in stack.split(";") or re.search("interrupted_leaf;[^;]+;handler", stack)
    assert any(re.fullmatch(f"{LIBRARY};scene_thread;busy", stack) and stack[0] != "[" for stack, _ in ours)


@pytest.mark.guests("6.1", "6.12", "arm64", "arm64-6.12")
def test_every_hard_place_has_its_whole_stack(guest):
    check_scenes(guest, "")


@pytest.mark.guests("6.12")
@pytest.mark.parametrize("flags", ["-m32", "-static", "-fno-omit-frame-pointer -fuse-ld=lld"])
def test_other_x86_builds(guest, flags):
    check_scenes(guest, flags)


@pytest.mark.guests("arm64")
def test_arm64_build_with_signed_return_addresses(guest):
    check_scenes(guest, "-fno-omit-frame-pointer -mbranch-protection=standard")


@pytest.mark.guests("6.12", "arm64-6.12")
def test_lazy_binding_has_its_callers(guest):
    compile_for(guest, "lazy", "lazy.c -Wl,-z,lazy" + (" -fuse-ld=lld" if guest.arch != "arm64" else ""))
    recording = record(guest, "-- env LD_BIND_NOT=1 ./lazy 1")
    stacks = [stack.frames for stack in recording.stacks() if "bind_anew" in stack.frames]

    assert any(frame.startswith(("ld-linux", "_dl_")) for frames in stacks for frame in frames)
    # On arm64 the resolver's first rule leaves out what the PLT has pushed. There the walk must stop, and say so.
    callers = {(frames[0], frames[frames.index("bind_anew") - 1]) for frames in stacks}
    cut = [frames for frames in stacks if frames[0] == "[incomplete]"]
    assert callers - {("[incomplete]", "[incomplete]")} == {("_start", "main")}
    assert all(guest.arch == "arm64" and frames[-1].startswith(("ld-linux", "_dl_")) for frames in cut), cut
    assert len(cut) < len(stacks) / 2


@pytest.mark.guests("6.12", "arm64")
@pytest.mark.parametrize("unwind", ["auto", "fp"])
def test_nonsense_in_the_frame_register_leaves_the_true_leaf(guest, unwind):
    compile_for(guest, "bad_frames", "bad_frames.c")
    recording = record(guest, f"--unwind {unwind} -- ./bad_frames 0.4")

    for leaf in "null_frame", "unmapped_frame", "own_caller":
        heaviest = max(recording.ending_in(leaf), key=lambda stack: stack.weight)
        assert heaviest.frames == ("[incomplete]", leaf)


@pytest.mark.guests("6.12")
def test_frame_pointers_take_over_where_the_copy_ends(guest):
    compile_for(guest, "deep", "../programs/deep.c -fno-omit-frame-pointer")
    recording = record(guest, "--max-depth 8192 -- ./deep 7000 0.3")

    for stack in recording.ending_in("leaf"):
        assert stack.frames[-7002:] == ("main", *["descend"] * 7000, "leaf")
        assert not stack.frames[0].startswith("[")


@pytest.mark.guests("6.12")
def test_stack_beyond_the_copy_is_marked(guest):
    compile_for(guest, "deep", "../programs/deep.c")
    recording = record(guest, "--max-depth 8192 -- ./deep 7000 0.5")

    assert {stack.frames[:2] for stack in recording.ending_in("leaf")} == {("[incomplete]", "descend")}


@pytest.mark.guests("6.12")
def test_unwind_rules_past_the_limit_get_a_notice(guest):
    compile_for(guest, "deep", "../programs/deep.c")
    overstate_section(guest.folder / "deep", ".eh_frame", (64 << 20) + 1)
    recording = record(guest, "-- ./deep 3 0.3")

    notices = "\n".join(recording.summary()["notices"])
    assert re.findall(r"unwind rules of .*/(.+) are larger than the limit of 64 MiB", notices) == ["deep"]
    assert {stack.frames[0] for stack in recording.ending_in("leaf")} == {"[incomplete]"}


@pytest.mark.guests("6.1")
def test_debians_own_programs_are_whole(guest):
    recording = record(guest, """-- sh -c 'head -c 400k /usr/bin/python3 | xz >/dev/null
        sqlite3 :memory: "with recursive n(i) as (values(1) union select i + 1 from n limit 1e5)
                          select sum(i) from n"'""")

    for program in "xz", "sqlite3":
        stacks = [stack for stack in recording.stacks() if stack.thread == program]
        whole = sum(stack.weight for stack in stacks if not stack.frames[0].startswith("["))
        assert whole > 0.97 * sum(stack.weight for stack in stacks) > 0
