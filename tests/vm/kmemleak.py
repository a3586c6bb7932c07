# SPDX-License-Identifier: GPL-2.0
"""The debug kernel's search for memory that nothing points to."""

# kmemleak passes over objects younger than five seconds, and those that changed since its previous scan.
SCAN = """
echo scan >/sys/kernel/debug/kmemleak
sleep 5
echo scan >/sys/kernel/debug/kmemleak
cat /sys/kernel/debug/kmemleak
"""


def leaks(guest):
    return guest.run(SCAN, timeout=400).stdout
