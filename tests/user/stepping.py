# SPDX-License-Identifier: GPL-2.0
"""True branch records and samples of an x86-64 program, from single-stepping it between its two breakpoints."""

import ctypes
import os
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from binaries import run
from ring_records import feed, sample_record

LIBC = ctypes.CDLL(None)
LIBC.ptrace.restype = ctypes.c_long
TRACEME, PEEKUSER, SINGLESTEP, CONT, RIP = 0, 3, 9, 7, 16 * 8
UNKNOWN, JUMP, CALL, RETURN = range(4)


@dataclass(frozen=True)
class Instruction:
    binary: Path
    address: int  # as it was linked
    name: str
    size: int


def ptrace(request, pid, address=0):
    return LIBC.ptrace(request, pid, ctypes.c_long(address), None)


def instructions_of(binary, pid):
    """By the address in the process."""
    first = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if line.endswith(str(binary)))
    bias = int(first.split("-")[0], 16) if "DYN" in run("readelf", "-h", binary) else 0
    listing = re.findall(r"(?m)^ +(\w+):\t([\w ]+?) *\t(\S+)", run("objdump", "-d", "--insn-width=15", binary))
    return {bias + int(address, 16): Instruction(binary, int(address, 16), name, len(code.split()))
            for address, code, name in listing}


class Trace:
    """`steps` has each instruction's address and callers, and `branches` (from, to, kind, callers after it)."""

    def __init__(self, program, *libraries):
        self.process = subprocess.Popen([program], preexec_fn=lambda: ptrace(TRACEME, 0))
        self.steps, self.branches = [], []
        os.waitpid(self.process.pid, 0)
        at = self.resume(CONT)
        self.code = {}
        for binary in program, *libraries:
            self.code |= instructions_of(binary, self.process.pid)

        callers = ()
        while (instruction := self.code[at]).name != "int3":
            self.steps.append((at, callers))
            after, kind = self.resume(SINGLESTEP), {"call": CALL, "ret": RETURN}.get(instruction.name, JUMP)
            callers = {CALL: (at + instruction.size, *callers), RETURN: callers[1:], JUMP: callers}[kind]
            if after != at + instruction.size or kind != JUMP:
                self.branches.append((at, after, kind, callers))
            at = after

    def resume(self, how):
        ptrace(how, self.process.pid)
        os.waitpid(self.process.pid, 0)
        return ptrace(PEEKUSER, self.process.pid, RIP)

    def record(self, *arguments):
        return sample_record(self.process.pid, b"branchy", *arguments)

    def save_branch_records(self, path, depth=32, has_kinds=True, skid=0):
        """Each sample's oldest record is the newest of the one before, so each branch but the first counts once."""
        def records():
            for first in range(0, len(self.branches) - 1, depth - 1):
                chunk = self.branches[first:first + depth][::-1]
                entries = b"".join(struct.pack("QQII", source, target, kind if has_kinds else UNKNOWN, 0)
                                   for source, target, kind, _ in chunk)
                _, target, _, callers = self.branches[min(first + len(chunk) - 1 + skid, len(self.branches) - 1)]
                yield self.record(len(chunk) - 1, (target, *callers), struct.pack("II", 8 + len(entries), 11) + entries)

        return feed(path, records(), "--profiler=lbr")

    def save_samples(self, path, every=1, weight=1000, event="timer"):
        records = (self.record(weight, (at, *callers)) for at, callers in self.steps[::every])
        return feed(path, records, f"--event={event}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
