# SPDX-License-Identifier: GPL-2.0
"""Where a return probe goes in a function, against what objdump says of the code."""

import random
import re

import pytest

from binaries import build, run
from checkout import TOP, make
from test_sites import DRIVER, find

THROWN = TOP / "tests" / "vm" / "sources" / "thrown.cpp"
ARRIVAL, JUMP, RETURN, CALLEE, DEPARTURE = range(5)


@pytest.fixture(scope="module", autouse=True)
def driver():
    make(DRIVER)


def returns(file, pattern, **environment):
    return {site["name"]: site for site in find("returns", 0, file, pattern, **environment)}


def kinds(site):
    return {kind for _, kind in site["exits"] if kind >= RETURN}


def instructions(file):
    """By offset in the file."""
    offset, address = (int(number, 16) for number in re.search(r"LOAD +(\w+) (\w+).* R E",
                                                               run("readelf", "-lW", file)).groups())
    listing = run("objdump", "-d", "--no-show-raw-insn", file)
    return {int(place, 16) - address + offset: text
            for place, text in re.findall(r"^ *(\w+):\t(?:bnd |repz )?(.*)", listing, re.MULTILINE)}


def check_places(sites, code):
    for site in sites:
        for offset, kind in site["exits"] or []:
            assert re.match({ARRIVAL: "", JUMP: "j", RETURN: "ret"}.get(kind, "jmp|endbr"), code[offset]), site["name"]


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-O2"), ("g++", "-O2 -no-pie -fno-pie"), ("g++", "-O2 -fno-plt -fcf-protection"),
    ("g++", "-O2 -shared -fPIC"), ("clang++", "-O2"), ("clang++", "-Os -fuse-ld=lld")])
def test_every_way_out_is_found(tmp_path, compiler, flags):
    app = build(tmp_path, *flags.split(), "-fomit-frame-pointer", source=THROWN, compiler=compiler)

    sites = returns(app, "*")

    check_places([site for site in sites.values() if "refusal" not in site], instructions(app))
    for name in "parse", "guarded", "relay", "nest", "pick", "nothing", "sorted", "descend":
        assert kinds(sites[name]) == {RETURN} and "caveat" not in sites[name], name
    for name in "relay", "pick":
        assert all(place in sites[name]["exits"] for place in (*sites["parse"]["exits"],
                                                               [sites["parse"]["offset"], ARRIVAL]))
    assert kinds(sites["nap"]) == kinds(sites["measure"]) == {CALLEE}
    assert kinds(sites["dispatch"]) == {RETURN, DEPARTURE} and "through a pointer" in sites["dispatch"]["caveat"]


def test_stripping_hides_no_exit(tmp_path):
    app = build(tmp_path, "-O2", "-rdynamic", source=THROWN, compiler="g++")
    run("strip", app, "-o", tmp_path / "stripped")

    whole, stripped = returns(app, "*"), returns(tmp_path / "stripped", "*")

    for name in "parse", "guarded", "relay", "pick", "descend":
        assert whole[name]["exits"] and all(place in stripped[name]["exits"] for place in whole[name]["exits"])


@pytest.mark.parametrize("library", ["libc", "libm"])
def test_exits_of_a_real_library_are_its_instructions(library):
    sites = [site for site in find("returns", 0, library, "*") if "refusal" not in site]
    code = instructions(sites[0]["file"])

    check_places(sites, code)
    by_offset = {site["offset"]: site for site in sites if site["exits"] is not None}
    sized = re.findall(r"^(\w+) (\w+) [TW] ", run("nm", "-DS", sites[0]["file"]), re.MULTILINE)
    checked = [(range(int(start, 16), int(start, 16) + int(size, 16)), by_offset[int(start, 16)])
               for start, size in sized if int(start, 16) in by_offset]
    assert len(checked) > 300
    for body, site in checked:
        assert all([offset, RETURN] in site["exits"] for offset in body if code.get(offset, "").startswith("ret"))


def test_doubt_is_named_and_the_trampoline_is_for_plain_leaves(tmp_path):
    app = build(tmp_path, source="garbled.c")

    sites = returns(app, "odd_*")

    assert "cannot be decoded" in sites["odd_bytes"]["refusal"]
    assert "lands within an instruction" in sites["odd_data"]["refusal"]
    assert "cannot probe its exit" in sites["odd_prefix"]["refusal"]
    assert "neither a size nor an unwind table" in sites["odd_sizeless"]["refusal"]
    assert "back to its first instruction" in sites["odd_loop"]["caveat"]
    assert kinds(sites["odd_switcher"]) == {RETURN}
    assert sites["odd_leaf"]["exits"] is None and "refusal" not in sites["odd_leaf"]
    assert not any(site["exits"] or "refusal" in site
                   for site in returns(app, "odd_*", KSTROBE_RETURNS="trampoline").values())


def test_jump_to_what_waits_is_not_followed_where_threads_are_cancelled(tmp_path):
    app = build(tmp_path, "-O2", "-Wl,-u,pthread_cancel", source=THROWN, compiler="g++")

    sites = returns(app, "nap\nmeasure")

    assert kinds(sites["nap"]) == {DEPARTURE} and "a jump to usleep" in sites["nap"]["caveat"]
    assert kinds(sites["measure"]) == {CALLEE}


def test_damaged_code_gives_exits_or_a_cause(tmp_path):
    app = build(tmp_path, "-O2", "-g0", source=THROWN, compiler="g++")
    dice, whole = random.Random(8), app.read_bytes()
    start = min(instructions(app))
    for _ in range(15):
        damaged = bytearray(whole)
        for _ in range(40):
            damaged[dice.randrange(start, start + 0x2000)] = dice.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)

        for site in find("returns", 0, tmp_path / "damaged", "*"):
            assert "refusal" in site or all(kind != RETURN or {0xc2, 0xc3} & set(damaged[offset:offset + 4])
                                            for offset, kind in site["exits"])
