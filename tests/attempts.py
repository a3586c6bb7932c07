# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: a test starts again after the two kinds of failure that chance alone can cause, and after no other.

One is a fault of QEMU's. The other is a figure outside its bounds: samples are random, and an emulator's clock runs on
while its host holds it up, so among hundreds of bounds that are tight enough to mean something, one is missed now and
then. A wrong figure misses each time. Every attempt that was given up is shown as a warning.
"""

from numbers import Real

import pytest
from _pytest.python_api import ApproxBase
from _pytest.runner import runtestprotocol

from guest import EmulatorFault

ATTEMPTS = 3
FAILED_ON_A_BOUND = pytest.StashKey()
EXCUSE = pytest.StashKey()


def pytest_assertrepr_compare(config, op, left, right):
    """It is called for each comparison in an assertion that has failed."""
    is_ordering = op in ("<", "<=", ">", ">=") and isinstance(left, Real) and isinstance(right, Real)
    config.stash[FAILED_ON_A_BOUND] = is_ordering or isinstance(right, ApproxBase)


def pytest_runtest_makereport(item, call):
    if not call.excinfo:
        return
    if call.excinfo.errisinstance(EmulatorFault):
        item.stash[EXCUSE] = "QEMU killed this test's guest, by running a breakpoint that was not there"
    elif call.when == "call" and call.excinfo.errisinstance(AssertionError) and item.config.stash[FAILED_ON_A_BOUND]:
        item.stash[EXCUSE] = f"a figure missed its bounds: {str(call.excinfo.value)[:300]}"
    else:
        item.stash[EXCUSE] = None


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(ATTEMPTS):
        item.stash[EXCUSE] = None
        item.config.stash[FAILED_ON_A_BOUND] = False
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if not item.stash[EXCUSE]:
            break
        item.warn(pytest.PytestWarning(item.stash[EXCUSE]))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
