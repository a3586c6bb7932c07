# SPDX-License-Identifier: GPL-2.0
"""Bytes for each sample in a recording of the demo's workload."""

from guest import Guest
from recording import RECORD, Recording
from table import print_table, print_target

WORKLOAD = "$KSTROBE_TOP/scripts/demo-workload.sh"
SECONDS = 20
RECORDERS = {"`kstrobe record -a --raw`": "--raw", "`kstrobe record -a`": ""}


def run() -> None:
    sizes = {}
    with Guest("6.1") as guest:
        guest.run(f"insmod $KSTROBE_KO; {WORKLOAD} 3")
        for name, flags in RECORDERS.items():
            guest.run(f"{RECORD} -a {flags} -- {WORKLOAD} {SECONDS}")
            file = guest.folder / "kstrobe.out"
            sizes[name] = Recording(file).summary()["samples"], file.stat().st_size

    print_table("The size of a recording", ["Recorder", "Samples", "Bytes", "Bytes a sample"],
                [[name, samples, size, f"{size / samples:.1f}"] for name, (samples, size) in sizes.items()])
    samples, size = next(iter(sizes.values()))
    print_target("at most 40 bytes a sample in a raw file", f"{size / samples:.1f}", size <= 40 * samples)
