# SPDX-License-Identifier: GPL-2.0
"""The viewer's blocks of columns, read as docs/api.md describes them."""

import json
import struct

CODES = {"u8": "B", "u16": "H", "u32": "I", "f64": "d"}


def read_block(data):
    """Its head, and its columns by name."""
    magic, length = struct.unpack_from("<4sI", data)
    assert magic == b"KSC1"
    head, columns = json.loads(data[8:8 + length]), {}
    at = 8 + length + -length % 8
    for column in head["columns"]:
        layout = f"<{column['count']}{CODES[column['type']]}"
        columns[column["name"]] = struct.unpack_from(layout, data, at)
        at += struct.calcsize(layout) + -struct.calcsize(layout) % 8
    assert at == len(data)
    return head, columns
