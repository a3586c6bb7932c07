# SPDX-License-Identifier: GPL-2.0
"""Batches of a program in two builds, for comparisons."""

from batches import Builder, Frame

WORK = {"parse": 20_000, "render": 30_000, "pack": 25_000, "log": 24_700, "tiny": 300}


def version(build, slower=(), period=1000, seconds=None, path="/usr/bin/app", host="a", **labels):
    """`slower` holds factors by function. The batch takes a second, and its middle is at `seconds` since 1970."""
    def frame(name):
        return Frame(((name, "", 0),), path, build_id=build)

    builder = Builder(host=host).series()
    for name, weight in WORK.items():
        samples = round(weight * dict(slower).get(name, 1) * 1000 / period)
        builder.add([frame("main"), frame(name)], samples * period, samples, executable=path, **labels)
    if seconds:
        builder.message.start_unix_ns = int((seconds - 0.5) * 10**9)
    return builder
