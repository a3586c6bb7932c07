# SPDX-License-Identifier: GPL-2.0
"""What all tests share. docs/testing.md describes it."""

import subprocess

import pytest

from checkout import BUILD, make

pytest_plugins = ["cmocka_cases", "guest_fixture", "tally", "pytester"]


@pytest.fixture(scope="session")
def kstrobe():
    """
    kstrobe("report", path) runs the host's program and returns a CompletedProcess. The output is text unless
    text=False, and a status other than zero fails the test unless check=False. Other keywords go to subprocess.run.
    The program's own path is kstrobe.path.
    """
    def run(*arguments, check=True, text=True, timeout=120, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        result = subprocess.run([run.path, *map(str, arguments)], text=text, timeout=timeout, **options)
        if check and result.returncode:
            pytest.fail(f"kstrobe {' '.join(result.args[1:])} ended with status {result.returncode}\n{result.stderr}")
        return result

    run.path = BUILD / "bin" / "kstrobe"
    make(run.path)
    return run
