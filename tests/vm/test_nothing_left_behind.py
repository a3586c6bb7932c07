# SPDX-License-Identifier: GPL-2.0
"""After all other tests of a guest."""

import pytest

from guest import NAMES
from kmemleak import leaks

pytestmark = pytest.mark.last


@pytest.mark.guests(*NAMES)
def test_module_unloads(guest):
    guest.run("rmmod kstrobe")

    assert "kstrobe" not in guest.run("ls /sys/module /dev").stdout.split()


@pytest.mark.soak_only("debug-soak")
@pytest.mark.guests("debug", "debug-soak", module=False)
def test_no_kernel_memory_leaked(guest):
    assert leaks(guest) == ""
