# SPDX-License-Identifier: GPL-2.0
"""Instructions for each of the SDK's calls."""

import subprocess

from checkout import BUILD, TOP
from guest import Guest
from table import print_table, print_target

CALLS = {
    "number": "`kstrobe_set_number`",
    "text": "`kstrobe_set_text`, 12 bytes",
    "worst": "`kstrobe_set_text`, the worst of 0 to 62 bytes",
    "by-name": "`kstrobe_label`, with one key",
    "span": "`kstrobe_span_begin` and `_end`",
}
LIBRARIES = ("libkstrobe-sdk.a", "libkstrobe-sdk.so")


def measure(guest: Guest, library: str) -> dict[str, int]:
    subprocess.run(["cc", "-O2", f"-I{TOP}", str(TOP / "tests/bench/label_cost.c"), str(BUILD / "lib" / library),
                    f"-Wl,-rpath,{BUILD}/lib", "-o", str(guest.folder / "label_cost")], check=True)
    output = guest.run("cp label_cost /tmp; for round in 1 2; do /tmp/label_cost >/tmp/costs; done; cat /tmp/costs")
    return {name: round(float(cost)) for name, cost in map(str.split, output.stdout.splitlines())}


def run() -> None:
    with Guest("6.1", cpus=1, icount=True, append="mitigations=off") as guest:
        costs = [measure(guest, library) for library in LIBRARIES]

    print_table("The cost of a label", ["Instructions a call", *LIBRARIES],
                [[title, *(cost[name] for cost in costs)] for name, title in CALLS.items()])
    worst = max(cost[name] for cost in costs for name in ("number", "worst"))
    print_target("setting a label costs at most 30 instructions", f"at most {worst}", worst <= 30)
