# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: each case of the cmocka programs, tests/user/test_*.c, is a test of its own."""

import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from checkout import BUILD, TOP, BuildError, make

TIMEOUT_S = 300
SUBUNIT_LINE = re.compile(r"^(test|success|failure|error|skip): (\S+)(?: \[\s*((?s:.*?))\s*\]$)?", re.MULTILINE)


@dataclass
class Case:
    name: str
    outcome: str
    detail: str


def cases_of(status, stdout, stderr):
    """
    The cases of a program that ran with CMOCKA_MESSAGE_OUTPUT=SUBUNIT. Whatever went wrong outside a case, such as a
    leak found at exit, is a further, failed one.
    """
    cases = []
    for word, name, detail in SUBUNIT_LINE.findall(stdout):
        if word == "test" or not cases or cases[-1].name != name:
            cases.append(Case(name, "failed", f"the program ended in this case, with status {status}\n{stderr}"))
        if word != "test":
            cases[-1].outcome = {"success": "passed", "skip": "skipped"}.get(word, "failed")
            cases[-1].detail = f"{detail}\n{stderr}"

    if not cases or (status and all(case.outcome != "failed" for case in cases)):
        cases.append(Case("exit", "failed", f"status {status} after {len(cases)} cases\n{stdout}\n{stderr}"))
    return cases


def run_program(program):
    environment = os.environ | {
        "CMOCKA_MESSAGE_OUTPUT": "SUBUNIT",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        # GLib's own allocator would hide errors from ASan, and its complaints about misuse should fail a test.
        "G_SLICE": "always-malloc",
        "G_DEBUG": "fatal-criticals",
    }
    # Unbuffered, so that a sanitizer's abort does not lose the name of the case. ASan minds stdbuf's preloading.
    environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    result = subprocess.run(["timeout", "--verbose", "-k1", str(TIMEOUT_S), "stdbuf", "-o0", program], cwd=TOP,
                            env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    return cases_of(result.returncode, result.stdout, result.stderr)


class CaseItem(pytest.Item):
    def __init__(self, *, case, **options):
        super().__init__(**options)
        self.case = case

    def runtest(self):
        if self.case.outcome == "skipped":
            pytest.skip(f"{self.name} called skip(): {self.case.detail.strip()}")
        if self.case.outcome == "failed":
            pytest.fail(self.case.detail, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


class Program(pytest.File):
    """cmocka cannot list its cases, so the program runs when it is collected."""

    def collect(self):
        program = BUILD / "sanitized" / "tests" / self.path.stem
        try:
            make(program)
            cases = run_program(program)
        except BuildError as error:
            cases = [Case("build", "failed", str(error))]
        for case in cases:
            yield CaseItem.from_parent(self, name=case.name, case=case)


def pytest_collect_file(file_path, parent):
    if file_path.parent == TOP / "tests" / "user" and file_path.match("test_*.c"):
        return Program.from_parent(parent, path=file_path)
