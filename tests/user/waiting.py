# SPDX-License-Identifier: GPL-2.0
"""Waits for what another process will bring about."""

import time

PATIENCE_S = 120


def wait_for(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {PATIENCE_S} s"
        time.sleep(0.05)
    return result
