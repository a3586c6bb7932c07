# SPDX-License-Identifier: GPL-2.0
"""Made-up records of the module's, and the batch that the pipeline makes of them in ring_driver.c."""

import struct
import subprocess

from checkout import BUILD, make

DRIVER = BUILD / "tests" / "ring_driver"


def sample_record(pid, thread, weight, frames, section=b""):
    body = struct.pack(f"QII16sQIIHHIII{len(frames)}Q", weight, pid, pid, thread, 0, 1, 0, 0, len(frames), 0, 0, 0,
                       *frames) + section
    return struct.pack("IHHQ", 16 + len(body), 1, 0, 1) + body


def feed(path, records, *flags):
    make(DRIVER)
    path.write_bytes(b"".join(records))
    path.write_bytes(subprocess.check_output([DRIVER, path, "--unwind=fp", *flags]))
    return path
