# SPDX-License-Identifier: GPL-2.0
"""How long Chromium takes to draw a timeline of a million events again, for each turn of the wheel."""

import json
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from checkout import BUILD, make
from stories import run_stories
from table import print_table, print_target

PROGRAM = BUILD / "bench" / "busy_timeline"
EVENTS = 10**6
LAPTOP, LARGE = {"width": 1366, "height": 768}, {"width": 1920, "height": 1200}
STACKS = {"tracks": "worker", "open": 1000}
SCENES = {
    "CPUs, 1366 x 768": {"keys": {}, "viewport": LAPTOP},
    "Threads, 1366 x 768": {"keys": {"tracks": "worker"}, "viewport": LAPTOP},
    "A thread's stacks, 1366 x 768": {"keys": STACKS, "viewport": LAPTOP},
    "The same, at twice the pixels each way": {"keys": STACKS, "viewport": LAPTOP, "deviceScaleFactor": 2},
    "CPUs, threads and stacks, 1920 x 1200": {"keys": {"open": 1001}, "viewport": LARGE},
}


def run() -> None:
    make(PROGRAM)
    with TemporaryDirectory() as folder:
        recording, output = Path(folder) / "kstrobe.out", Path(folder) / "results.json"
        recording.write_bytes(subprocess.check_output([PROGRAM, str(EVENTS)]))
        run_stories("timeline_redraw", recording=recording, results=output, scenes=SCENES)
        results = json.loads(output.read_text())

    drawing = {name: [turn["drawing_ms"] for turn in result["turns"]] for name, result in results.items()}
    print_table("A timeline of a million events",
                ["In view", "Opening, s", "A redraw's median, ms", "The slowest, ms", "Delivery's median, ms"],
                [[name, f"{result['load_ms'] / 1000:.1f}", round(median(drawing[name])), round(max(drawing[name])),
                  round(median(turn["delivery_ms"] for turn in result["turns"]))] for name, result in results.items()])
    slowest = max(max(times) for times in drawing.values())
    print_target("a timeline of a million events redraws in under 50 ms while zooming",
                 f"{slowest:.0f} ms at the slowest", slowest < 50)
