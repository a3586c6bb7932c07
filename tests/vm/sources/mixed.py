# SPDX-License-Identifier: GPL-2.0
"""mixed.py SECONDS: spends that long in each of the places where Python's frames are hard to get right."""

import os
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator

SECONDS = float(sys.argv[1])


def leaf() -> int:
    total = 0
    for number in range(300):
        total += number * number  # the hot line
    return total


def key(number: int) -> int:
    return leaf() + number


class Scène:
    def sort(self) -> None:
        sorted(range(20), key=key)


def fib(number: int) -> int:
    return number if number < 2 else fib(number - 1) + fib(number - 2)


def recurse() -> None:
    fib(13)


def produce() -> Iterator[int]:
    for _ in range(20):
        yield leaf()


def consume() -> None:
    sum(produce())


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    else:
        repeat(consume)


def enter_kernel() -> None:
    os.urandom(1 << 16)


def compress() -> None:
    """It runs without the GIL, while another thread has it."""
    zlib.compress(bytes(range(256)) * 2000, 9)


def short_lived_code() -> None:
    """Each function's code is freed before the next is made, and so they share their addresses."""
    for name, callee in ("made_one", "Scène().sort"), ("made_two", "consume"):
        names = dict(globals())
        exec(f"def {name}(): {callee}()\n{name}()", names)
        names.clear()


def repeat(function: Callable[[], None]) -> None:
    until = time.thread_time() + SECONDS
    while time.thread_time() < until:
        function()


def main() -> None:
    repeat(Scène().sort)
    repeat(recurse)
    repeat(enter_kernel)
    repeat(short_lived_code)
    sys.setrecursionlimit(10000)
    descend(3000)

    thread = threading.Thread(target=repeat, args=[compress])
    thread.start()
    repeat(recurse)
    thread.join()


main()
