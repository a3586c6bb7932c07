# SPDX-License-Identifier: GPL-2.0
"""Made-up records of the module's, and the batch that the pipeline makes of them in ring_driver.c."""

import re
import struct
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from checkout import BUILD, make

DRIVER = BUILD / "tests" / "ring_driver"


def own_libc() -> tuple[int, int]:
    """Where this process has the C library's code, and the offset of that in the file."""
    start, offset = re.findall(r"(?m)^(\w+)-\w+ r-xp (\w+) .*/libc\.so\.6$", Path("/proc/self/maps").read_text())[0]
    return int(start, 16), int(offset, 16)


def sample_record(pid: int, thread: bytes, weight: int, frames: Sequence[int], section: bytes = b"") -> bytes:
    body = struct.pack(f"QII16sQIIHHIII{len(frames)}Q", weight, pid, pid, thread, 0, 1, 0, 0, len(frames), 0, 0, 0,
                       *frames) + section
    return struct.pack("IHHQ", 16 + len(body), 1, 0, 1) + body


def feed(path: Path, records: Iterable[bytes], *flags: str) -> Path:
    make(DRIVER)
    path.write_bytes(b"".join(records))
    path.write_bytes(subprocess.check_output([DRIVER, path, "--unwind=fp", *flags]))
    return path
