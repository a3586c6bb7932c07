# SPDX-License-Identifier: GPL-2.0
"""How long a large profile takes to be on screen as a flame graph, in Chromium, beside pprof's web page."""

import random
import re
import socket
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from batches import Builder, Frame
from checkout import BUILD
from made_up_stacks import grow_stacks
from stories import run_script
from table import print_table, print_target

KSTROBE = BUILD / "bin" / "kstrobe"
STACKS = 100_000
FUNCTIONS = 10_000
PATIENCE_S = 120
# By name: the most frames that a stack has below the place where it parts from an earlier one.
SHAPES = {"Stacks that share most frames": 6, "Stacks that share few": 20}


def make_profile(path: Path, most_own_frames: int) -> int:
    """Gives the number of calls in its tree."""
    chance = random.Random(1)
    builder = Builder(service="shop").series()
    places = [builder.location(Frame(((f"shop::part{n % 97}::step{n}", f"src/part{n % 97}.cc", n),), "/usr/bin/shop"))
              for n in range(FUNCTIONS)]
    labels = builder.label_set({"thread": "shop", "pid": 100, "tid": 100})

    for stack in grow_stacks(builder, chance, places, STACKS, most_own_frames):
        samples = int(chance.paretovariate(1.2))
        builder.sample(stack, labels, samples * 10**7, samples)
    builder.save(path)
    return len(builder.message.stacks.location)


def measure(command: list[str | Path], page: str, selector: str, runs: int) -> tuple[float, float | None]:
    """Seconds until the server answers, and then until the graph is painted, unless that takes too long."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    began = time.monotonic()
    with subprocess.Popen([str(word).replace("ADDRESS", f"{host}:{port}") for word in command],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while socket.socket().connect_ex((host, port)):
                assert server.poll() is None, f"{command[0]} has ended"
                time.sleep(0.005)
            started = time.monotonic() - began
            result = run_script("first_paint", url=f"http://{host}:{port}/{page}", selector=selector, runs=runs,
                                patienceMs=PATIENCE_S * 1000)
        finally:
            server.terminate()
    if re.search(r"Timeout \d+ms exceeded|crashed", result.stdout):
        return started, None
    assert result.returncode == 0, result.stdout
    return started, median(map(float, result.stdout.split())) / 1000


def describe(started: float, painted: float | None) -> str:
    return f"{f'{painted:.2f} s' if painted else f'not in {PATIENCE_S} s'} (and {started:.2f} s to start)"


def run() -> None:
    pprof = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    rows, slowest = [], 0.0

    for name, most_own_frames in SHAPES.items():
        with TemporaryDirectory() as folder:
            batches, exported = Path(folder) / "kstrobe.out", Path(folder) / "profile.pb.gz"
            calls = make_profile(batches, most_own_frames)
            subprocess.run([KSTROBE, "report", batches, "--format", "pprof", "-o", exported], check=True)
            ours = measure([KSTROBE, "web", "--listen", "ADDRESS", batches], "?view=flame", ".flame-graph canvas", 9)
            theirs = measure([pprof, "-no_browser", "-symbolize=none", "-http=ADDRESS", exported], "ui/flamegraph",
                             "#chart svg g", 1)
        rows.append([name, calls, describe(*ours), describe(*theirs)])
        slowest = max(slowest, ours[1] or PATIENCE_S)

    print_table(f"A flame graph of {STACKS:,} distinct stacks",
                ["Profile", "Calls", "kstrobe web", "pprof -http"], rows)
    print_target(f"{STACKS:,} distinct stacks are on screen within a second", f"{slowest:.2f} s", slowest < 1)
