# SPDX-License-Identifier: GPL-2.0
"""Nothing that scripts and applications were given goes away. Additions pass; docs/formats.md says how to list them."""

import re
import subprocess
from pathlib import Path

import pytest

from checkout import BUILD, TOP, make

STORED = Path(__file__).parent / "stored"
FLAGS = {command: flags.split() for command, flags in
         re.findall(r"^(\w[^:\n]*):(.*(?:\n .*)*)", (STORED / "flags.txt").read_text(), re.MULTILINE)}


def offered(text):
    """For each spelling of each flag in a help: None if it takes no value, or else what its value may be."""
    return {spelling: set(value[1:].split("|")) if value else None
            for short, long, value in re.findall(r"^  (?:(-.), )?(--[\w-]+)(=\S+)?", text, re.MULTILINE)
            for spelling in (long, f"{short},{long}")}


@pytest.mark.parametrize("command", FLAGS)
def test_command_has_the_flags_that_it_had(command):
    program, *words = command.split()
    make(BUILD / "bin" / program)
    now = offered(subprocess.check_output([BUILD / "bin" / program, *words, "--help"], text=True))

    for flag in ["-h,--help", *FLAGS[command]]:
        spelling, takes_value, choices = flag.partition("=")
        assert spelling in now and bool(takes_value) == (now[spelling] is not None), flag
        assert not choices or set(choices.split("|")) <= now[spelling], flag


def test_spellings_that_no_help_lists(kstrobe):
    assert kstrobe("--version").stdout.startswith("kstrobe ")
    assert "Usage" in kstrobe("record", "-g", "--call-graph", "dwarf", "-F99", "--help").stdout


def test_shipped_schemas_keep_their_names_and_tags(kstrobe):
    names = ("allocation", "cpp-containers", "cpp-copies", "cpp-smart-pointers", "hide-go-wrappers",
             "hide-interpreters", "locks", "syscalls")
    tags = ("allocation", "container_type", "container_growth", "copy", "smart_pointer", "locking", "syscall")
    result = kstrobe("report", "-", "-f", "folded", *(f"--schema={name}" for name in names),
                     *(f"--where={tag} != x and {tag}.at != x" for tag in tags), input="t;f 1\n")

    assert result.stdout == "t;f 1\n"


def test_application_still_compiles_links_and_loads(tmp_path):
    make("sdk")
    subprocess.run(["cc", "-Werror", f"-I{BUILD}/include", TOP / "tests/user/sources/released_sdk.c",
                    f"-L{BUILD}/lib", "-lkstrobe-sdk", "-o", tmp_path / "program"], check=True)

    assert "[libkstrobe-sdk.so.1]" in subprocess.check_output(["readelf", "-d", tmp_path / "program"], text=True)
    subprocess.run(tmp_path / "program", env={"LD_LIBRARY_PATH": BUILD / "lib"}, check=True)
