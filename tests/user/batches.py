# SPDX-License-Identifier: GPL-2.0
"""
Batches made and read with protoc's library and the zstd command, and with none of our code.

As a program, it prints the stacks of a batch file: event, innermost names first, weight and samples.
"""

import functools
import gzip
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from google.protobuf.internal.decoder import _DecodeVarint
from google.protobuf.internal.encoder import _VarintBytes

PROTO = Path(__file__).resolve().parents[2] / "proto"
NATIVE, KERNEL, MARKER = range(3)


def generate(folder: str | Path, proto: str = "kstrobe/v1/batch.proto") -> Path:
    subprocess.run(["protoc", f"-I{PROTO}", f"--python_out={folder}", proto], check=True)
    return Path(folder) / proto.replace(".proto", "_pb2.py")


@functools.cache
def message_class(proto: str, name: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return runpy.run_path(str(generate(folder, proto)))[name]


@dataclass
class Frame:
    """`lines` holds (function, file, number), the outermost first."""
    lines: tuple[tuple[str, str, int], ...] = ()
    binary: str = ""
    offset: int = 0
    kind: int = NATIVE
    file_id: str = ""
    build_id: str = ""


def named(name: str, binary: str = "/usr/bin/app", kind: int = NATIVE) -> Frame:
    return Frame(((name, "", 0),), binary, kind=kind)


class Builder:
    """`add` shares no entry of any table, so every batch also shows that readers cope with duplicates."""

    def __init__(self, duration_ns: int = 10**9, notices: Sequence[str] = (), **labels: str | int) -> None:
        self.message = message_class("kstrobe/v1/batch.proto", "Batch")(
            id=os.urandom(16), start_unix_ns=1_700_000_000 * 10**9, duration_ns=duration_ns, notices=notices)
        self.message.labels = self.label_set(labels)

    def _string(self, text: str) -> int:
        if text:
            self.message.strings.append(text)
        return len(self.message.strings) if text else 0

    def label_set(self, labels: Mapping[str, str | int]) -> int:
        made = self.message.label_sets.add()
        for key, value in labels.items():
            fields = {"number": value} if isinstance(value, int) else {"text": self._string(value)}
            made.labels.add(key=self._string(key), **fields)
        return len(self.message.label_sets)

    @staticmethod
    def _row(table: Any, **columns: int) -> int:
        for name, value in columns.items():
            getattr(table, name).append(value)
        return len(getattr(table, name))

    def location(self, frame: Frame) -> int:
        batch = self.message
        line = binary = 0
        for name, file, number in frame.lines:
            function = self._row(batch.functions, name=self._string(name), linkage_name=0, file=self._string(file))
            line = self._row(batch.lines, function=function, number=number, caller=line)
        if frame.binary:
            batch.binaries.add(path=self._string(frame.binary), file_id=self._string(frame.file_id),
                               build_id=self._string(frame.build_id))
            binary = len(batch.binaries)
        return self._row(batch.locations, binary=binary, offset=frame.offset, line=line, kind=frame.kind)

    def series(self, event: str = "timer", unit: str = "nanoseconds", source: str = "module", profiler: str = "cpu",
               **fields: Any) -> Self:
        self.message.series.add(profiler=profiler, event=event, unit=unit, source=source, **fields)
        return self

    def stack(self, caller: int, location: int) -> int:
        distance = len(self.message.stacks.location) + 1 - caller if caller else 0
        return self._row(self.message.stacks, caller_distance=distance, location=location)

    def sample(self, stack: int, label_set: int, weight: int, samples: int = 1) -> Self:
        self._row(self.message.series[-1], stack=stack, label_set=label_set, weight=weight, samples=samples)
        return self

    def add(self, frames: Sequence[Frame | str], weight: int, samples: int = 1, **labels: str | int) -> Self:
        """To the newest series. Frames go from the root, and a string is a function of /usr/bin/app."""
        stack = 0
        for frame in frames:
            stack = self.stack(stack, self.location(named(frame) if isinstance(frame, str) else frame))
        return self.sample(stack, self.label_set(labels), weight, samples)

    def at(self, offset_ns: int, duration_ns: int = 0) -> Self:
        """Gives the newest sample a time, counted from the batch's start."""
        series = self.message.series[-1]
        self._row(series, time_step_ns=offset_ns - sum(series.time_step_ns), duration_ns=duration_ns)
        return self

    def plain(self) -> bytes:
        data = self.message.SerializeToString()
        return bytes(_VarintBytes(len(data)) + data)

    def framed(self) -> bytes:
        return zstd(self.plain())

    def save(self, path: Path) -> Path:
        path.write_bytes(self.framed())
        return path


def zstd(data: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", "-c", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def read_file(path: str | Path) -> Iterator[Any]:
    stream = zstd(Path(path).read_bytes(), "-d")
    at = 0
    while at < len(stream):
        size, at = _DecodeVarint(stream, at)
        yield message_class("kstrobe/v1/batch.proto", "Batch").FromString(stream[at:at + size])
        at += size


def names_in(batch: Any, stack: int) -> Iterator[str]:
    while stack:
        line = batch.locations.line[batch.stacks.location[stack - 1] - 1]
        while line:
            yield batch.strings[batch.functions.name[batch.lines.function[line - 1] - 1] - 1]
            line = batch.lines.caller[line - 1]
        distance = batch.stacks.caller_distance[stack - 1]
        stack = stack - distance if distance else 0


def start_lines_in(pprof: bytes) -> set[tuple[str, int]]:
    """Of the functions that have one, with their names."""
    profile = message_class("pprof/profile.proto", "Profile").FromString(gzip.decompress(pprof))
    return {(profile.string_table[each.name], each.start_line) for each in profile.function if each.start_line}


def typical() -> Builder:
    """One second, in which `hot` has 60%."""
    inlined = Frame((("mid", "app.c", 20), ("hot", "hot.h", 7)), "/usr/bin/app", 0x1100)
    return (Builder(host="alpha").series(frequency_hz=99)
            .add(["main", inlined], 600_000_000, 60, thread="app", pid=10, cpu=0)
            .add(["main", named("write", "/lib/libc.so.6"), named("ksys_write", "[kernel]", KERNEL)], 250_000_000, 25,
                 thread="app", pid=10, cpu=1)
            .add([named("[incomplete]", "", MARKER), Frame(binary="/usr/bin/xz", offset=0x1f)], 100_000_000, 10,
                 thread="xz", pid=11, cpu=0)
            .add([], 50_000_000, 5, thread="idle", pid=0, cpu=1))


TYPICAL_FOLDED = """\
app;main;mid;hot 600000000
app;main;write;ksys_write_[k] 250000000
idle 50000000
xz;[incomplete];xz+0x1f 100000000
"""

if __name__ == "__main__":
    for batch in read_file(sys.argv[1]):
        for series in batch.series:
            for stack, weight, samples in zip(series.stack, series.weight, series.samples):
                print(series.event, *names_in(batch, stack), weight, samples)
