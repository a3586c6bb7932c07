#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""
Prints the hottest functions of each batch that kstrobed streams. It knows nothing of kstrobe but batch.proto:

    protoc -I proto --python_out=. proto/kstrobe/v1/batch.proto
    PYTHONPATH=. examples/stream_client.py /run/kstrobe/stream.sock 3

The second argument is the number of batches to read. docs/batches.md explains the format.
"""

import argparse
import os
import socket
import sys
from collections import Counter
from typing import BinaryIO

from kstrobe.v1.batch_pb2 import Batch  # type: ignore[import]

MAX_BATCH_BYTES = 256 << 20


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError("the daemon closed the stream")
    return data


def read_batch(stream: BinaryIO) -> Batch:
    """A message follows its length, a varint: seven bits a byte, lowest first, until a byte's top bit is clear."""
    size = 0
    for shift in range(0, 35, 7):
        byte = read_exactly(stream, 1)[0]
        size |= (byte & 0x7F) << shift
        if byte < 0x80 and size <= MAX_BATCH_BYTES:
            return Batch.FromString(read_exactly(stream, size))
    raise ValueError("that is not a stream of batches")


def string(batch: Batch, string_id: int) -> str:
    """In every table, id 0 is "none" and id N is entry N - 1."""
    return str(batch.strings[string_id - 1]) if string_id else ""


def leaf_name(batch: Batch, stack: int) -> str:
    """A stack's id is that of its innermost frame. Its caller is stack - batch.stacks.caller_distance[stack - 1]."""
    location = batch.stacks.location[stack - 1] if stack else 0
    if not location:
        return "[unknown]"

    line = batch.locations.line[location - 1]
    function = batch.lines.function[line - 1] if line else 0
    if function:
        return string(batch, batch.functions.name[function - 1])

    binary = batch.locations.binary[location - 1]
    path = string(batch, batch.binaries[binary - 1].path) if binary else ""
    return f"{os.path.basename(path)}+{batch.locations.offset[location - 1]:#x}"


def print_batch(batch: Batch) -> None:
    for series in batch.series:
        weights: Counter[str] = Counter()
        for stack, weight in zip(series.stack, series.weight):
            weights[leaf_name(batch, stack)] += weight

        print(f"batch {batch.id.hex()}: {sum(series.samples)} samples of {series.event}")
        for name, weight in weights.most_common(5):
            # Profiled programs choose their names, so repr() keeps them from steering the terminal.
            print(f"{weight:15} {series.unit}  {name!r}")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the hottest functions of each batch that kstrobed streams.")
    parser.add_argument("socket", help="such as /run/kstrobe/stream.sock")
    parser.add_argument("count", type=int, help="how many batches to read")
    arguments = parser.parse_args()

    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(arguments.socket)
            stream = connection.makefile("rb")
            for _ in range(arguments.count):
                print_batch(read_batch(stream))
    except (OSError, EOFError, ValueError) as error:
        sys.exit(f"{arguments.socket}: {error}")


if __name__ == "__main__":
    main()
