# SPDX-License-Identifier: GPL-2.0
"""Instructions for each of the SDK's calls."""

import subprocess

from checkout import BUILD, TOP
from guest import Guest
from table import print_table, print_target

# Each row has the worst of these measurements.
CALLS = {
    "`kstrobe_set_number`": ["number"],
    **{f"`kstrobe_set_text`, {first} to {last} bytes": [str(length) for length in range(first, last + 1)]
       for first, last in ((0, 3), (4, 32), (33, 62))},
    "`kstrobe_set_text`, cut to 62 bytes": ["cut"],
    "`kstrobe_label`, with one key": ["by-name"],
    "`kstrobe_span_begin` and `_end`": ["span"],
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

    rows = {title: [max(cost[name] for name in names) for cost in costs] for title, names in CALLS.items()}
    print_table("The cost of a label", ["Instructions a call", *LIBRARIES],
                [[title, *row] for title, row in rows.items()])
    for title, row in rows.items():
        if "_set_" in title:
            print_target(f"{title} costs at most 30 instructions", str(max(row)), max(row) <= 30)
