# SPDX-License-Identifier: GPL-2.0
"""Builds the programs of tests/vm/sources/, for tests that choose the compiler's flags."""

import subprocess
from pathlib import Path

from checkout import BUILD, TOP, script
from guest import Guest

SOURCES = TOP / "tests" / "vm" / "sources"

# As Debian builds its own, but with no inlining and no tail calls, so that a test can state the stacks.
SHIPPED = ("-O2 -fomit-frame-pointer -fno-inline -fno-optimize-sibling-calls -fno-ipa-cp -fno-ipa-sra -fno-ipa-icf "
           "-fno-builtin")


def compile_for(guest: Guest, output: str, arguments: str) -> None:
    """Leaves output in the guest's working folder. The arguments name sources from tests/vm/sources/."""
    compiler = ["aarch64-linux-gnu-gcc", f"--sysroot={script('arm64-root.sh')}"] if guest.arch == "arm64" else ["gcc"]
    subprocess.run([*compiler, "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread", "-I../programs", *SHIPPED.split(),
                    "-o", str(guest.folder / output), *arguments.split()], cwd=SOURCES, check=True)


def sdk_folder(guest: Guest) -> Path:
    """Where the SDK's libraries are."""
    return (BUILD / "arm64" if guest.arch == "arm64" else BUILD) / "lib"


def sdk_flags(guest: Guest) -> str:
    """As pkg-config gives them, with the library's folder as the run path."""
    command = ["pkg-config", f"--with-path={sdk_folder(guest)}/pkgconfig", "--cflags", "--libs", "kstrobe-sdk"]
    return f"{subprocess.check_output(command, text=True)} -Wl,-rpath,{sdk_folder(guest)}"
