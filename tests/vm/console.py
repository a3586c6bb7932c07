# SPDX-License-Identifier: GPL-2.0
"""Follows a guest's console log, for the agent's verdicts and the kernel's reports."""

import re
from pathlib import Path

VERDICT = re.compile(r"guest-agent: job (\d+) status (\d+)")

# The opening lines of the kernel's reports. KASAN, KFENCE and lock-ups say "BUG:", and lockdep "WARNING:" or "BUG:".
REPORT = re.compile(
    r"\bWARNING:|\bBUG\b|\bOops\b|\bUBSAN:|Kernel panic|Internal error:|general protection fault|Unable to handle "
    r"|\[ cut here \]|rcu.* (self-)?detected (expedited )?stall|INFO: task .* blocked for more than"
    r"|INFO: trying to register non-static key|hard LOCKUP|leaking uprobe|Call [Tt]race:"
)

# What the kernel says, with a trace, of some allocations that were made to fail or find no memory.
FAILED_ALLOCATION = re.compile(r": vmalloc error: |percpu: allocation failed| invoked oom-killer: ")

# An oops for a breakpoint, where the byte before the marked one is no breakpoint (cc).
STALE_BREAKPOINT = re.compile(r"\A.*\bint3: 0000 \[#1\](?:(?!Code:)[\s\S])*Code:[ 0-9a-f]* (?!cc)[0-9a-f]{2} <")


class Console:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[str] = []
        self.verdicts: dict[int, int] = {}
        self.expects_failed_allocations = False
        self.expects_leaked_uprobe = False
        self._expects_trace = False
        self._offset = 0
        self._first_report: int | None = None

    def read(self) -> None:
        """Takes in the whole lines that have arrived."""
        with self.path.open("rb") as log:
            log.seek(self._offset)
            whole, newline, _ = log.read().rpartition(b"\n")
        self._offset += len(whole + newline)

        for line in whole.decode(errors="replace").splitlines():
            if verdict := VERDICT.search(line):
                self.verdicts[int(verdict[1])] = int(verdict[2])
                continue
            if self.expects_failed_allocations and FAILED_ALLOCATION.search(line):
                self._expects_trace = True
            elif self._expects_trace and "Call Trace:" in line:
                self._expects_trace = False
            elif self._first_report is None and REPORT.search(line) and not (
                    self.expects_leaked_uprobe and "leaking uprobe" in line):
                self._first_report = len(self.lines)
            self.lines.append(line)

    def take_report(self) -> str:
        """The log from the first report that has not been taken yet, or nothing."""
        first, self._first_report = self._first_report, None
        return "" if first is None else "\n".join(self.lines[first:first + 150])

    def tail(self) -> str:
        return "\n".join(self.lines[-40:])
