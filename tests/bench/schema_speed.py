# SPDX-License-Identifier: GPL-2.0
"""Samples a second through the shipped schemas, on recordings of real programs."""

import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from checkout import BUILD, TOP, make
from recording import Recording
from table import print_table, print_target

PROGRAM = BUILD / "bench" / "schema_speed"
SCHEMAS = sorted(path.stem for path in (TOP / "schemas").glob("*.schema"))
WORKLOADS = {"The demo's workload": f"{TOP}/scripts/demo-workload.sh 10", "examples/copies.cpp": "./copies 10"}


def rate(file: Path, samples: int, schemas: list[str]) -> int:
    return round(samples * 1e9 / median(int(subprocess.check_output([PROGRAM, file, *schemas])) for _ in range(5)))


def measure(folder: Path, command: str) -> tuple[int, int, int, int]:
    file = folder / "kstrobe.out"
    subprocess.run([BUILD / "bin/kstrobe", "record", "--source", "perf", "-F", "1999", "--", "sh", "-c", command],
                   cwd=folder, check=True, capture_output=True)
    recording = Recording(file)
    samples = recording.summary()["samples"]
    return (samples, len(recording.stacks()), min(rate(file, samples, [schema]) for schema in SCHEMAS),
            rate(file, samples, SCHEMAS))


def run() -> None:
    make(PROGRAM)
    with TemporaryDirectory() as folder:
        subprocess.run(["g++", "-O2", "-g", TOP / "examples/copies.cpp", "-o", "copies"], cwd=folder, check=True)
        rows = {name: measure(Path(folder), command) for name, command in WORKLOADS.items()}

    print_table("Schemas, in samples a second",
                ["Recording", "Samples", "Distinct stacks", "The slowest schema", f"All {len(SCHEMAS)} together"],
                [[name, *row] for name, row in rows.items()])
    slowest = min(row[2] for row in rows.values())
    print_target("a schema handles a million samples a second", f"{slowest:,}", slowest >= 10**6)
