# SPDX-License-Identifier: GPL-2.0
"""How much faster SQLite gets from `kstrobe fdo`. It is trained on one workload, and timed natively on another."""

import random
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import sql_workloads
from batches import Builder, Frame
from checkout import BUILD, script
from table import print_table, print_target

KSTROBE = BUILD / "bin" / "kstrobe"
HOST = Path(__file__).resolve().parent / "sources" / "run_sql.c"
FREQUENCY_HZ = "10000"
TRAINING = ("shop.sql", "25")
ROUNDS = 41
TARGET = 1.2
LINES, PROBES = "-fdebug-info-for-profiling", "-fpseudo-probe-for-profiling"
OURS, PERFS = "`kstrobe record`, then `fdo`", "`perf record`, then `fdo`"


class Workshop:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.source = Path(script("sqlite-source.sh"))
        for workload in sql_workloads.shop, sql_workloads.forum:
            (folder / f"{workload.__name__}.sql").write_text("".join(f"{line}\n" for line in workload()))

    def run(self, *command: str | Path) -> str:
        return subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def build(self, name: str, *flags: str) -> Path:
        self.run("clang-19", "-O2", "-g", "-DSQLITE_THREADSAFE=0", f"-I{self.source}", self.source / "sqlite3.c", HOST,
                 "-lm", "-o", name, *flags)
        return self.folder / name

    def record(self, binary: Path) -> Path:
        self.run(KSTROBE, "record", "--source", "perf", "-e", "timer", "-F", FREQUENCY_HZ, "--budget", "50", "-o",
                 f"{binary}.out", "--", binary, *TRAINING)
        return Path(f"{binary}.out")

    def record_with_perf(self, binary: Path) -> Path:
        """As a batch. perf takes no stacks here, as in the usual recipes."""
        self.run("perf", "record", "-q", "-e", "cpu-clock:u", "-F", FREQUENCY_HZ, "-o", "perf.data", "--", binary,
                 *TRAINING)
        text = self.run("perf", "script", "-i", "perf.data", "-F", "ip", "--show-mmap-events")
        [mapping] = re.findall(rf"\[(\w+)\((\w+)\) @ (\w+) .* r-xp {re.escape(str(binary))}$", text, re.MULTILINE)
        start, size, offset = (int(number, 16) for number in mapping)
        [build_id] = re.findall(r"Build ID: (\w+)", self.run("readelf", "-n", binary))

        builder = Builder().series()
        for address, samples in Counter(int(ip, 16) for ip in re.findall(r"^ *(\w+)$", text, re.MULTILINE)).items():
            if start <= address < start + size:
                builder.add([Frame(binary=str(binary), offset=address - start + offset, build_id=build_id)], samples,
                            samples)
        return builder.save(self.folder / "perf.out")

    def rebuild(self, binary: Path, recording: Path, flag: str, output: str = "llvm") -> Path:
        self.run(KSTROBE, "fdo", "--binary", binary, "--format", output, recording, "-o", f"{recording}.prof")
        return self.build(f"{recording.stem}-rebuilt", flag, f"-fprofile-sample-use={recording}.prof",
                          "-fsample-profile-use-profi")

    def build_instrumented(self) -> Path:
        self.run(self.build("counting", f"-fprofile-generate={self.folder}/counts"), TRAINING[0])
        self.run("llvm-profdata-19", "merge", "counts", "-o", "counts.profdata")
        return self.build("instrumented", "-fprofile-use=counts.profdata")

    def time_once(self, binary: Path) -> tuple[float, str]:
        """Of a fresh copy, since where a file's pages happen to lie changes its speed."""
        copy = shutil.copy(binary, self.folder / "fresh")
        began = time.perf_counter()
        said = self.run(copy, "forum.sql")
        took = time.perf_counter() - began
        Path(copy).unlink()
        return took, said


def time_in_turns(workshop: Workshop, binaries: dict[str, Path], rounds: int = ROUNDS) -> dict[str, list[float]]:
    chance = random.Random(1)
    times: dict[str, list[float]] = {name: [] for name in binaries}
    answers = set()

    for _ in range(rounds):
        for name in chance.sample(list(binaries), len(binaries)):
            took, said = workshop.time_once(binaries[name])
            times[name].append(took)
            answers.add(said)
    assert len(answers) == 1, "the builds give different results"
    return times


def speed_up(slower: Sequence[float], faster: Sequence[float]) -> tuple[float, str]:
    """The median of the rounds' ratios, and it with its 95% interval, by the bootstrap."""
    ratios = [one / other for one, other in zip(slower, faster)]
    chance = random.Random(2)
    medians = sorted(median(chance.choices(ratios, k=len(ratios))) for _ in range(2000))
    return median(ratios), f"{median(ratios):.2f} ({medians[50]:.2f} to {medians[-51]:.2f})"


def run() -> None:
    with TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        workshop = Workshop(Path(folder))
        plain, probed = pool.map(workshop.build, ("plain", "probed"), (LINES, PROBES))
        ours, perfs, with_probes = workshop.record(plain), workshop.record_with_perf(plain), workshop.record(probed)
        building = {OURS: pool.submit(workshop.rebuild, plain, ours, LINES),
                    "The same with `--format llvm-context`": pool.submit(workshop.rebuild, probed, with_probes, PROBES,
                                                                         "llvm-context"),
                    PERFS: pool.submit(workshop.rebuild, plain, perfs, LINES),
                    "Instrumented PGO": pool.submit(workshop.build_instrumented)}
        binaries = {"An unchanged copy": plain} | {name: job.result() for name, job in building.items()}
        times = time_in_turns(workshop, {"": plain} | binaries)

    print_table(f"SQLite, over {ROUNDS} rounds of {median(times['']):.2f} s", ["Build", "Speed-up (95% interval)"],
                [[name, speed_up(times[""], times[name])[1]] for name in binaries])
    gain, figure = speed_up(times[""], times[OURS])
    print_target(f"at least {TARGET:.2f} times faster",
                 f"{figure}; against perf's samples, {speed_up(times[PERFS], times[OURS])[1]}", gain >= TARGET)
