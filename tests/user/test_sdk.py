# SPDX-License-Identifier: GPL-2.0
"""The SDK as an application's author meets it. What the module reads of it is tested in guests."""

import ctypes
import resource
import subprocess

import pytest

from checkout import BUILD, TOP, make

SAID = "empty -1 EINVAL\nlong -1 EINVAL\nlast 15\nmore -1 ENOSPC\nagain 1\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    make("install-sdk", f"PREFIX={prefix}")
    flags = subprocess.check_output(["pkg-config", f"--with-path={prefix}/lib/pkgconfig", "--cflags", "--libs",
                                     "kstrobe-sdk"], text=True)
    subprocess.run(["g++", "-Wall", "-Wextra", "-Wpedantic", "-Werror", TOP / "tests/user/sources/sdk_user.cpp",
                    *flags.split(), f"-Wl,-rpath,{prefix}/lib", "-o", prefix / "program"], check=True)
    return prefix / "program"


def test_installed_sdk_works_from_cpp_and_makes_no_system_calls(program):
    assert subprocess.check_output(program, text=True) == SAID


def test_program_that_may_write_no_large_file_lives_on(program):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert subprocess.check_output(program, text=True, preexec_fn=limit) == SAID


def test_label_is_whole_after_each_instruction_and_reads_only_its_text(tmp_path):
    make("sdk")
    subprocess.run(["cc", "-O2", "-mno-red-zone", f"-I{TOP}", f"-I{TOP}/include",
                    TOP / "tests/user/sources/stepped_labels.c", BUILD / "lib/libkstrobe-sdk.a", "-o",
                    tmp_path / "program"], check=True)
    old, none, new, wrong = map(int, subprocess.check_output(tmp_path / "program").split())

    assert wrong == 0 and min(old, none, new) > 100


def test_library_needs_only_libc_and_exports_only_its_header():
    make("sdk")
    library = BUILD / "lib/libkstrobe-sdk.so"
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    exports = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split()

    assert all("[libc.so" in line or "[ld-linux" in line for line in dynamic.splitlines() if "NEEDED" in line)
    assert exports and all(f" {name}(" in (TOP / "tools/sdk/sdk.h").read_text() for name in exports)
    assert ctypes.CDLL(str(library)).kstrobe_key(b"endpoint") == 0
