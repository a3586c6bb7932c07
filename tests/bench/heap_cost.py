# SPDX-License-Identifier: GPL-2.0
"""What the heap profiler adds to python3 parsing JSON, in instructions, and how true its totals are."""

import subprocess

from checkout import BUILD
from guest import Guest
from recording import RECORD, Recording
from table import print_table, print_target

TIMEOUT_S = 3600
# How many results are kept, and in how many runs.
KEPT = {60: 6, 200: 1}
# It prints the nanoseconds of 240 parses, and the traced bytes. Given a number, it parses so often and keeps all.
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
before, start = tracemalloc.get_traced_memory()[0], time.monotonic_ns()
kept = keep() if sys.argv[1:] else parse(240)
print(time.monotonic_ns() - start, tracemalloc.get_traced_memory()[0] - before, flush=True)
os._exit(0)
"""
PYTHON = "/usr/bin/python3 /tmp/parse.py"
# From memory, since a wait for the host can count as a minute.
HEAP = f"/tmp/bin/{RECORD} --profiler heap -o /tmp/heap.out --"


def count_instructions(guest: Guest, command: str) -> int:
    output = guest.run(f"PYTHONMALLOC=malloc PYTHONHASHSEED=0 {command} >/tmp/figures; cat /tmp/figures",
                       timeout=TIMEOUT_S)
    return int(output.stdout.split()[0])


def measure_totals(guest: Guest, kept: int, runs: int) -> int:
    """Compares the bytes in use with tracemalloc's, and returns the mean of the runs' instructions."""
    truth = int(subprocess.check_output(["/usr/bin/python3", "-X", "tracemalloc", "-c", PROGRAM, str(kept)],
                                        env={"PYTHONMALLOC": "malloc"}).split()[1])
    errors, instructions = [], 0
    for _ in range(runs):
        instructions += count_instructions(guest, f"{HEAP} {PYTHON} {kept}")
        guest.run("cp /tmp/heap.out .")
        found = Recording(guest.folder / "heap.out", event="inuse-bytes").weight_under("keep")
        errors.append(100 * (found / truth - 1))
    print_target(f"{truth:,} bytes in use are found to within 5%", ", ".join(f"{error:+.1f}%" for error in errors),
                 all(abs(error) < 5 for error in errors))
    return instructions // runs


def run() -> None:
    with Guest("6.12", cpus=1, icount=True, append="mitigations=off norandmaps") as guest:
        (guest.folder / "parse.py").write_text(PROGRAM)
        guest.run(f"""insmod $KSTROBE_KO; cp parse.py /tmp; mkdir /tmp/bin /tmp/lib
            cp {BUILD}/bin/kstrobe /tmp/bin; cp {BUILD}/lib/libkstrobe-heap.so /tmp/lib""")
        preload = "LD_PRELOAD=/tmp/lib/libkstrobe-heap.so"
        profiled = {kept: measure_totals(guest, kept, runs) for kept, runs in KEPT.items()}
        least = min(KEPT)
        counts = {"Dropping each result": [count_instructions(guest, f"{prefix} {PYTHON}")
                                           for prefix in ("", preload, HEAP)],
                  f"Keeping {least} results": [*(count_instructions(guest, f"{prefix} {PYTHON} {least}")
                                                 for prefix in ("", preload)), profiled[least]]}

    rows: list[list[object]] = []
    for name, (plain, *others) in counts.items():
        idle, cost = (100 * (count / plain - 1) for count in others)
        rows.append([name, plain, f"{idle:.2f}%", f"{cost:.2f}%"])
        print_target(f"{name}: under 2% more instructions", f"{cost:.2f}%", cost < 2)
    print_table("The cost of the heap profiler",
                ["python3 parsing JSON", "Instructions", "More with the library", "And with kstrobe recording"], rows)
