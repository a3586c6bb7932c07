# SPDX-License-Identifier: GPL-2.0
"""labelled.py LIBRARY: uses the SDK through ctypes."""

import ctypes
import sys
import time

sdk = ctypes.CDLL(sys.argv[1])
sdk.kstrobe_label_number.argtypes = ctypes.c_char_p, ctypes.c_int64
sdk.kstrobe_span_begin.argtypes = ctypes.c_char_p, ctypes.c_uint64


def handle():
    sum(range(100000))


end = time.process_time() + 2
while time.process_time() < end:
    sdk.kstrobe_span_begin(b"/python", 1)
    sdk.kstrobe_label(b"stage", b"snake")
    sdk.kstrobe_label_number(b"user", 1 << 40)
    handle()
    sdk.kstrobe_span_end()
