# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: the run's last line is `N passed, N failed, N skipped`, and counts each test once."""

from collections import Counter

import pytest

outcomes = {}


def pytest_collectreport(report):
    if not report.passed:
        outcomes[report.nodeid] = report.outcome


def pytest_runtest_logreport(report):
    """A failure in setting up or cleaning up fails the test, whatever its body did."""
    if report.failed or (report.when != "teardown" and (report.skipped or report.when == "call")):
        outcomes[report.nodeid] = report.outcome


def pytest_sessionfinish(session):
    nothing_ran = "passed" not in outcomes.values() and not session.config.option.collectonly
    if nothing_ran and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED


def pytest_unconfigure():
    counts = Counter(outcomes.values())
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
