# SPDX-License-Identifier: GPL-2.0
"""One thread sleeps while it holds a lock that the other wants."""

import _thread
import time

lock = _thread.allocate_lock()


def doze(seconds):
    time.sleep(seconds)


def hold():
    while True:
        with lock:
            doze(0.2)
        time.sleep(0.05)


def want():
    with lock:
        pass


def grow():
    return b"x" * 4_000_000


_thread.start_new_thread(hold, ())
for _ in range(12):
    time.sleep(0.1)
    want()
    grow()
