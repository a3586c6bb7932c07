# SPDX-License-Identifier: GPL-2.0
"""What all tests share. docs/testing.md describes it."""

import subprocess

import pytest

from checkout import BUILD, make

pytest_plugins = ["attempts", "cmocka_cases", "collector_fixture", "daemon_fixture", "guest_fixture", "tally",
                  "pytester"]


@pytest.fixture(scope="session", autouse=True)
def symbols_apart_from_the_machine(tmp_path_factory):
    """No test touches the real symbol cache, or sees the machine's debug files or debuginfod servers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KSTROBE_SYMBOL_CACHE", str(tmp_path_factory.mktemp("symbol-cache")))
        patch.setenv("KSTROBE_DEBUG_PATH", "")
        patch.delenv("DEBUGINFOD_URLS", raising=False)
        yield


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
