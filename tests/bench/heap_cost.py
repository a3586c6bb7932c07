# SPDX-License-Identifier: GPL-2.0
"""What the heap profiler adds to python3 parsing JSON, in instructions, and how true its totals are."""

from checkout import BUILD
from guest import Guest
from recording import RECORD, Recording
from table import print_table, print_target

TIMEOUT_S = 3600
# It prints the nanoseconds of 400 parses. With `keep`, it keeps 60 results, and prints their bytes if they are traced.
PROGRAM = """
import json, os, random, sys, time, tracemalloc
dice = random.Random(1)
text = json.dumps([{"id": i, "name": f"user {dice.randrange(10**6)}", "score": dice.random(), "active": i % 2 == 0,
                    "tags": [f"tag{dice.randrange(100)}" for _ in range(4)],
                    "address": {"city": f"city {i % 97}", "zip": dice.randrange(10**5)}} for i in range(2000)])
def keep():
    return [json.loads(text) for _ in range(60)]
def parse(times):
    for _ in range(times):
        json.loads(text)
parse(10)
time.sleep(20)
parse(20)
time.sleep(20)
if sys.argv[1] == "keep":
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


def run() -> None:
    with Guest("6.12", cpus=1, icount=True, append="mitigations=off norandmaps") as guest:
        (guest.folder / "parse.py").write_text(PROGRAM)
        output = guest.run(f"""insmod $KSTROBE_KO; cp parse.py /tmp; export PYTHONMALLOC=malloc PYTHONHASHSEED=0
            {{ PYTHONTRACEMALLOC=1 {PYTHON} keep; {HEAP} {PYTHON} keep; cp /tmp/heap.out kept.out
              {PYTHON} time; LD_PRELOAD={BUILD}/lib/libkstrobe-heap.so {PYTHON} time; {HEAP} {PYTHON} time
            }} >/tmp/figures; cat /tmp/figures""", timeout=TIMEOUT_S)
        found = Recording(guest.folder / "kept.out", event="inuse-bytes").weight_under("keep")
    truth, _, plain, idle, profiled = map(int, output.stdout.split())

    cost, error = 100 * (profiled / plain - 1), 100 * (found / truth - 1)
    print_table("The cost of the heap profiler", ["python3 parsing JSON", "Instructions", "More"],
                [["Alone", plain, ""], ["With the library", idle, f"{100 * (idle / plain - 1):.2f}%"],
                 ["And with kstrobe recording", profiled, f"{cost:.2f}%"]])
    print_target("under 2% more instructions", f"{cost:.2f}%", cost < 2)
    print_target("bytes in use within 5% of tracemalloc's", f"{found:,} against {truth:,}, {error:+.1f}%",
                 abs(error) < 5)
