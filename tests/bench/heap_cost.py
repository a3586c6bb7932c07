# SPDX-License-Identifier: GPL-2.0
"""What the heap profiler adds to python3 parsing JSON, in instructions, and how true its totals are."""

import subprocess

from checkout import BUILD
from guest import Guest
from recording import RECORD, Recording
from table import print_table, print_target

TIMEOUT_S = 3600
KEPT = (60, 400)
# It prints the nanoseconds of 400 parses. Given a number, it keeps that many results, and prints their traced bytes.
PROGRAM = """
import json, os, random, sys, time, tracemalloc
PAUSE_S = 0 if tracemalloc.is_tracing() else 20
dice = random.Random(1)
text = json.dumps([{"id": i, "name": f"user {dice.randrange(10**6)}", "score": dice.random(), "active": i % 2 == 0,
                    "tags": [f"tag{dice.randrange(100)}" for _ in range(4)],
                    "address": {"city": f"city {i % 97}", "zip": dice.randrange(10**5)}} for i in range(2000)])
def keep():
    return [json.loads(text) for _ in range(int(sys.argv[1]))]
def parse(times):
    for _ in range(times):
        json.loads(text)
parse(10)
time.sleep(PAUSE_S)
parse(20)
time.sleep(PAUSE_S)
if sys.argv[1:]:
    before = tracemalloc.get_traced_memory()[0]
    kept = keep()
    print(tracemalloc.get_traced_memory()[0] - before, flush=True)
    os._exit(0)
start = time.monotonic_ns()
parse(400)
print(time.monotonic_ns() - start)
"""
PYTHON = "/usr/bin/python3 /tmp/parse.py"
HEAP = f"{RECORD} --profiler heap -o /tmp/heap.out --"


def measure_totals(guest: Guest, kept: int) -> tuple[int, int]:
    """The bytes in use, by tracemalloc and by kstrobe."""
    truth = subprocess.check_output(["/usr/bin/python3", "-X", "tracemalloc", "-c", PROGRAM, str(kept)],
                                    env={"PYTHONMALLOC": "malloc"})
    guest.run(f"PYTHONMALLOC=malloc {HEAP} {PYTHON} {kept} >/dev/null; cp /tmp/heap.out .", timeout=TIMEOUT_S)
    return int(truth), Recording(guest.folder / "heap.out", event="inuse-bytes").weight_under("keep")


def run() -> None:
    with Guest("6.12", cpus=1, icount=True, append="mitigations=off norandmaps") as guest:
        (guest.folder / "parse.py").write_text(PROGRAM)
        guest.run("insmod $KSTROBE_KO; cp parse.py /tmp")
        totals = [measure_totals(guest, kept) for kept in KEPT]
        output = guest.run(f"""export PYTHONMALLOC=malloc PYTHONHASHSEED=0
            {{ {PYTHON}; LD_PRELOAD={BUILD}/lib/libkstrobe-heap.so {PYTHON}; {HEAP} {PYTHON}; }} >/tmp/figures
            cat /tmp/figures""", timeout=TIMEOUT_S)
    plain, idle, profiled = map(int, output.stdout.split())

    cost = 100 * (profiled / plain - 1)
    print_table("The cost of the heap profiler", ["python3 parsing JSON", "Instructions", "More"],
                [["Alone", plain, ""], ["With the library", idle, f"{100 * (idle / plain - 1):.2f}%"],
                 ["And with kstrobe recording", profiled, f"{cost:.2f}%"]])
    print_target("under 2% more instructions", f"{cost:.2f}%", cost < 2)
    for truth, found in totals:
        error = 100 * (found / truth - 1)
        print_target(f"{truth:,} bytes in use are found to within 5%", f"{error:+.1f}%", abs(error) < 5)
