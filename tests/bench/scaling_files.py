# SPDX-License-Identifier: GPL-2.0
"""What the programs cost that read rings and files, which are made up."""

import os
import random
import shlex
import subprocess
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from batches import Builder, Frame
from checkout import BUILD, TOP, make
from made_up_stacks import grow_stacks
from ring_records import DRIVER, own_libc, sample_record
from scaling_growth import CPU_TIME, INSTRUCTIONS, MEMORY, Cost, Growth, grow
from symbols import children_seconds

KSTROBE = BUILD / "bin" / "kstrobe"
PERIOD_NS = 10**7
ROUNDS = 2
SCHEMAS = " ".join(f"--schema {path.stem}" for path in sorted((TOP / "schemas").glob("*.schema")))
# Some of the functions have these names, so that conditions and schemas find something to do.
WELL_KNOWN = ["main", "malloc", "free", "pthread_mutex_lock", "_PyEval_EvalFrameDefault"]


def run_under(tool: str, folder: Path, command: str) -> str:
    result = subprocess.run(shlex.split(f"{tool} {command}"), cwd=folder, text=True, stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stderr


def cost_of(folder: Path, command: str) -> Cost:
    """The least time of some runs, since other work on the machine only adds to it."""
    runs = []
    for _ in range(ROUNDS):
        before = children_seconds()
        peak_kib = int(run_under("/usr/bin/time -f%M", folder, command).split()[-1])
        runs.append((children_seconds() - before, peak_kib))
    seconds, peak_kib = min(runs)

    run_under("valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts", folder, command)
    instructions = int((folder / "counts").read_text().split("summary:")[-1])
    return {INSTRUCTIONS: instructions / 1e6, CPU_TIME: seconds * 1000, MEMORY: peak_kib / 1024}


def add_functions(builder: Builder, count: int) -> list[int]:
    names = [WELL_KNOWN[n // 20 % len(WELL_KNOWN)] if n % 20 == 0 else f"shop::part{n % 97}::step{n}"
             for n in range(max(count, 100))]
    return [builder.location(Frame(((name, f"src/part{n % 97}.cc", n),), "/usr/bin/shop"))
            for n, name in enumerate(names)]


def add_stacks(builder: Builder, count: int, seed: int = 1) -> list[int]:
    """They have a tenth as many functions."""
    return list(grow_stacks(builder, random.Random(seed), add_functions(builder, count // 10), count, 6))


def thread_labels(builder: Builder, pid: int) -> int:
    return builder.label_set({"thread": f"worker{pid}", "pid": pid, "tid": pid, "service": f"service{pid % 20}"})


def write_ring(folder: Path, samples: int, stacks: int) -> None:
    start, _ = own_libc()
    chance = random.Random(1)
    records = [sample_record(os.getpid(), b"shop", PERIOD_NS, [start + chance.randrange(1, 50_000) for _ in range(8)])
               for _ in range(stacks)]
    (folder / "ring").write_bytes(b"".join(records) * (samples // stacks))


def write_stacks(folder: Path, count: int) -> None:
    """`after` has the same stacks with other counts."""
    builder, chance = Builder().series(), random.Random(1)
    threads = [thread_labels(builder, pid) for pid in range(1, 21)]
    stacks = [builder.stack(0, builder.location(Frame((("main", "main.cc", 1),), "/usr/bin/shop"))),
              *add_stacks(builder, count)]
    for name in "kstrobe.out", "after":
        del builder.message.series[:]
        builder.series()
        for number, stack in enumerate(stacks):
            samples = chance.randint(1, 20)
            builder.sample(stack, threads[number % len(threads)], samples * PERIOD_NS, samples)
        builder.save(folder / name)
    for form in "pprof", "folded":
        subprocess.run([KSTROBE, "report", "-f", form, "-o", form], cwd=folder, check=True, capture_output=True)


def write_processes(folder: Path, count: int) -> None:
    builder = Builder().series()
    stacks = add_stacks(builder, 100)
    for pid in range(1, count + 1):
        builder.sample(stacks[pid % len(stacks)], thread_labels(builder, pid), PERIOD_NS)
    builder.save(folder / "kstrobe.out")


def write_times(folder: Path, count: int) -> None:
    """Eight threads, each of which serves a request for every ten samples."""
    builder, chance = Builder(duration_ns=count * PERIOD_NS).series(), random.Random(1)
    stacks, threads = add_stacks(builder, 100), [thread_labels(builder, pid) for pid in range(1, 9)]
    series = builder.message.series[-1]
    for number in range(count):
        builder.sample(chance.choice(stacks), threads[number % len(threads)], PERIOD_NS)
    series.time_step_ns.extend([PERIOD_NS] * count)
    series.duration_ns.extend([0] * count)

    series = builder.series("requests", profiler="requests").message.series[-1]
    for number in range(count // 10 + 1):
        latency_ns = chance.randrange(1, 10 * PERIOD_NS)
        labels = builder.label_set({"endpoint": f"/page{number % 20}", "request.id": number + 1,
                                    "request.latency": latency_ns, "thread": "worker", "pid": 1 + number % 8,
                                    "tid": 1 + number % 8})
        builder.sample(0, labels, latency_ns)
        series.time_step_ns.append(10 * PERIOD_NS)
        series.duration_ns.append(latency_ns)
    builder.save(folder / "kstrobe.out")


def write_spool(folder: Path, count: int) -> None:
    """A file for each batch, which has a process of its own with 300 stacks, and so adds to the sum."""
    builder = Builder(duration_ns=10**10, host="alpha").series()
    labels = thread_labels(builder, 1)
    for stack in add_stacks(builder, 300):
        builder.sample(stack, labels, PERIOD_NS)
    (folder / "spool").mkdir()
    for number in range(count):
        builder.message.id = os.urandom(16)
        builder.message.start_unix_ns += 10**10
        builder.message.label_sets[labels - 1].labels[1].number = number + 1
        builder.save(folder / f"spool/{number:08}.kstrobe")


def of_kstrobe(commands: Mapping[str, str]) -> dict[str, str]:
    return {name: f"{shlex.quote(str(KSTROBE))} {arguments}" for name, arguments in commands.items()}


INTAKE = f"{shlex.quote(str(DRIVER))} ring --unwind=fp --event=timer"
INPUTS: list[tuple[int, Callable[[Path, int], None], dict[str, str]]] = [
    (10_000, lambda folder, count: write_ring(folder, count, count), {"Stacks: from a ring to a batch": INTAKE}),
    (100_000, lambda folder, count: write_ring(folder, count, min(count, 1000)),
     {"Samples of 1,000 stacks: the same": INTAKE}),
    (10_000, write_stacks, of_kstrobe({
        **{f"Stacks: `{form}`": f"report -f {form}" for form in ("top", "tree", "folded", "json", "pprof", "html")},
        "Stacks: `callers`": "report --function main",
        "Stacks: reading pprof": "report pprof",
        "Stacks: reading folded": "report folded",
        "Stacks: `--where`": "report --where 'function =~ \"step[0-9]*1$\" reaches malloc or pid == 1'",
        "Stacks: `--by`": "report --by service,line",
        "Stacks: all shipped schemas": f"report {SCHEMAS}",
        "Stacks: `diff`": "diff kstrobe.out after"})),
    (5000, write_processes, of_kstrobe({
        "Processes: `--where` and `--by`": "report --where 'thread =~ \"[0-8]$\"' --by pid",
        "Processes: `html`": "report -f html"})),
    (500, write_times, of_kstrobe({"Samples with times: `trace`": "report -f trace"})),
    (20_000, write_times, of_kstrobe({
        "Samples with times: `latency`": "report -f latency",
        "Samples with times: `--by 'time(1s)'`": "report -e timer --by 'time(1s)'"})),
    (100, write_spool, of_kstrobe({
        "Batches: merging": "report spool -f pprof",
        "Batches: a spool's query by time": "query --dir spool --since 10000d --by 'time(1m),pid'"})),
]


def costs_at(write: Callable[[Path, int], None], commands: Mapping[str, str], count: int) -> dict[str, Cost]:
    with TemporaryDirectory() as folder:
        write(Path(folder), count)
        return {name: cost_of(Path(folder), command) for name, command in commands.items()}


def measure() -> Iterator[Growth]:
    make(DRIVER)
    for size, write, commands in INPUTS:
        yield from grow(size, partial(costs_at, write, commands))
