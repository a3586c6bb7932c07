# SPDX-License-Identifier: GPL-2.0
"""From patterns to places in files, against what binutils says of them."""

import json
import os
import random
import re
import shutil
import subprocess

import pytest

from binaries import SOURCES, build, by_build_id, run, split_off
from checkout import BUILD, make

DRIVER = BUILD / "tests" / "sites_driver"
ZERO, REGISTER, ADDRESS = 0, 1, 5


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    make(DRIVER)
    return build(tmp_path_factory.mktemp("sites"), source="probed.cpp", compiler="g++")


def attempt(*arguments, **environment):
    return subprocess.run([DRIVER, *map(str, arguments)], capture_output=True, text=True, timeout=120,
                          env=os.environ | {name: str(value) for name, value in environment.items()})


def find(*arguments, **environment):
    result = attempt(*arguments, **environment)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def names(file, pattern, **environment):
    return [site["name"] for site in find("functions", 0, file, pattern, **environment)]


def address_of(binary, symbol):
    return int(re.search(rf"^(\w+) . {symbol}$", run("nm", "-C", binary), re.MULTILINE)[1], 16)


def offset_of(binary, symbol):
    address = address_of(binary, symbol)
    for offset, start, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", binary)):
        if 0 <= address - int(start, 16) < int(size, 16):
            return address - int(start, 16) + int(offset, 16)
    raise AssertionError(f"{symbol} has no bytes in the file")


@pytest.mark.parametrize("pattern, expected", [
    ("shop::Cart::total", ["shop::Cart::total(double) const", "shop::Cart::total(int) const"]),
    ("shop::Cart::total(int)*", ["shop::Cart::total(int) const"]),
    ("_ZNK4shop4Cart5totalEd", ["shop::Cart::total(double) const"]),
    ("shop::Cart::operator[]", ["shop::Cart::operator[](int)"]),
    ("shop::Cart::title", ["shop::Cart::title[abi:cxx11]()"]),
    ("*Cart*t?t??", ["shop::Cart::title[abi:cxx11]()", "shop::Cart::total(double) const",
                     "shop::Cart::total(int) const"]),
    ("*Cart", []),
    ("*(shop::Cart?)", ["shop::weigh(shop::Cart*)"]),
    ("*plain*", ["plain"]),
    ("__plain_alias", ["__plain_alias"]),
    ("plain\nmain", ["main", "plain"]),
    ("stock", []),
])
def test_pattern_names_functions_as_their_source_does(app, pattern, expected):
    assert names(app, pattern) == expected


@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_place_is_an_offset_in_the_file(app, tmp_path, flags):
    binary = build(tmp_path, *flags, source="probed.cpp", compiler="g++")

    [site] = find("functions", 0, binary, "plain")

    assert site["offset"] == offset_of(binary, "plain")
    assert site["arguments"] == [*([REGISTER, number, 0, 0, 8] for number in (5, 4, 1, 2, 8, 9)),
                                 [REGISTER, 7, 1, 8, 8], [REGISTER, 7, 1, 16, 8]]


def test_indirect_function_stands_for_what_its_resolver_may_choose(app):
    offsets = {site["offset"] for site in find("functions", 0, app, "pick")}

    assert offsets == {offset_of(app, "pick_slow"), offset_of(app, "pick_fast")}
    assert len(names("libc", "strlen")) > 1


def test_too_long_a_pattern_is_not_cut(app):
    assert names(app, "main".ljust(4095, "*")) == ["main"]
    assert "has over 4095 bytes" in attempt("functions", 0, app, "main".ljust(4095, "*") + "x").stderr


def test_stripped_file_gets_its_debug_files_names(app, tmp_path):
    binary = shutil.copy(app, tmp_path)
    split_off(binary, by_build_id(tmp_path / "debug", app))

    assert names(binary, "plain") == []
    [site] = find("functions", 0, binary, "plain", KSTROBE_DEBUG_PATH=tmp_path / "debug")
    assert site["offset"] == offset_of(app, "plain")


def test_usdt_has_its_place_its_semaphore_and_its_arguments(app):
    [site] = find("usdts", 0, app, "*", "so?d")

    assert (site["offset"], site["semaphore"]) == (offset_of(app, "sold_here"), offset_of(app, "shop_sold_semaphore"))
    assert site["arguments"] == [
        [REGISTER, 5, 0, 0, -4], [REGISTER, 6, 1, -16, 8], [ZERO, 0, 0, 7, 2],
        [ADDRESS, 0, 1, address_of(app, "stock") + 8 - address_of(app, "sold_here"), -8], [REGISTER, 9, 0, 0, 1], None]
    assert find("usdts", 0, app, "another", "*") == []


@pytest.mark.parametrize("name", ["libc", "c", "libc.so.6"])
def test_library_is_found_by_its_short_name(app, name):
    [site] = find("functions", 0, name, "getppid")

    assert os.path.samefile(site["file"], re.search(r"libc\.so\.6 => (\S+)", run("ldd", app))[1])


def test_program_is_found_in_the_path_or_by_wildcards(app):
    assert names("app", "plain", PATH=app.parent) == ["plain"]
    assert names(app.parent / "a?p", "plain") == ["plain"]
    assert "'libnowhere' names no program or library" in attempt("functions", 0, "libnowhere", "f").stderr


def test_command_has_the_libraries_that_it_is_linked_with(app, tmp_path):
    library = build(tmp_path / "lib", "-shared", "-fPIC", name="libown.so")
    binary = build(tmp_path, "-Wl,--no-as-needed,-rpath,$ORIGIN/lib", "-Llib", "-lown", source="probed.cpp",
                   compiler="g++")
    script = tmp_path / "script"
    script.write_text(f"#!/usr/bin/env {binary}\r\n")
    script.chmod(0o755)

    for command in binary, script:
        assert [site["file"] for site in find("command", command, "mid")] == [str(library)]
    assert [site["name"] for site in find("command", binary, "getppid")] == ["getppid"]


def test_libraries_past_the_limit_are_left_out_with_a_notice(app, tmp_path):
    library = build(tmp_path, "-shared", "-fPIC", name="libown.so")
    copies = [shutil.copy(library, tmp_path / f"lib{number}.so") for number in range(520)]
    binary = build(tmp_path, "-Wl,--no-as-needed", *copies, source="probed.cpp", compiler="g++")

    result = attempt("command", binary, "mid")

    assert len(json.loads(result.stdout)) == 511
    assert result.stderr.count("only the first 512 files") == 1


def test_running_process_has_the_file_that_it_mapped(app, tmp_path):
    library = build(tmp_path, "-shared", "-fPIC", name="libown.so")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          env={"LD_PRELOAD": library}) as process:
        process.stdin.write(b"x")
        process.stdout.read(1)

        for file in "*", "libown":
            assert [site["file"] for site in find("functions", process.pid, file, "mid")] == [str(library)]


@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_go_has_entries_and_no_returns(app, tmp_path, tmp_path_factory, flags):
    environment = os.environ | {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go-cache"), "GOPROXY": "off"}
    run("go", "build", f"-ldflags={flags}", SOURCES / "methods.go", cwd=tmp_path, env=environment)

    assert names(tmp_path / "methods", "main.*.grind") == ["main.(*mill).grind"]
    assert "is a Go program" in attempt("returns", 0, tmp_path / "methods", "main.warm").stderr
    assert find("returns", 0, app, "plain")


def test_damaged_file_gives_places_or_a_message(app, tmp_path):
    dice = random.Random(8)
    whole = app.read_bytes()
    for _ in range(15):
        damaged = bytearray(whole)
        for _ in range(60):
            damaged[dice.choice([dice.randrange(64, 4096), -dice.randrange(1, 8192)])] = dice.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)

        for arguments in ("functions", 0, tmp_path / "damaged", "*"), ("usdts", 0, tmp_path / "damaged", "*", "*"):
            result = attempt(*arguments)
            assert result.returncode == 0 or (result.returncode == 1 and "damaged" in result.stderr)
