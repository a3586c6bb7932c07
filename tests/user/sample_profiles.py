# SPDX-License-Identifier: GPL-2.0
"""sources/branchy.c, built for feedback, and LLVM's text profiles of it."""

import re
from collections import defaultdict

from binaries import SOURCES, line_of, run

CLANG = ("clang-19", "-O2", "-g", "-Werror", SOURCES / "branchy.c")
LINES = ("-fdebug-info-for-profiling",)
PROBES = ("-fpseudo-probe-for-profiling",)


def build_branchy(folder, *flags, linking=()):
    """The program and its library."""
    folder.mkdir(exist_ok=True)
    linking = (*linking, "-Wl,--emit-relocs,-z,now")
    run(*CLANG, *flags, "-DLIBRARY", "-shared", "-fPIC", linking[-1], "-o", folder / "libtally.so")
    run(*CLANG, *flags, *linking, f"-L{folder}", "-ltally", "-Wl,-rpath,$ORIGIN", "-o", folder / "branchy")
    return folder / "branchy", folder / "libtally.so"


class SampleProfile:
    """By function: how often it was entered, and its counts and callees by line offset."""

    def __init__(self, text):
        self.entries, self.counts, self.callees = {}, defaultdict(dict), defaultdict(dict)
        for line in text.splitlines():
            if head := re.fullmatch(r"(\S.*):\d+:(\d+)", line):
                name = head[1]
                self.entries[name] = int(head[2])
            elif body := re.fullmatch(r" (\d+)(?:\.\d+)?: (\d+)(.*)", line):
                place = int(body[1])
                self.counts[name][place] = max(self.counts[name].get(place, 0), int(body[2]))
                self.callees[name][place] = self.callees[name].get(place, {}) | {
                    callee: int(count) for callee, count in re.findall(r" (\w+):(\d+)", body[3])}

    @staticmethod
    def offset(function, mark):
        """A function's own mark is on the line after its name."""
        return line_of(mark, "branchy.c") - line_of(function, "branchy.c") + 1

    def times(self, function, mark):
        return self.counts[function][self.offset(function, mark)]

    def calls(self, function, mark):
        return self.callees[function][self.offset(function, mark)]
