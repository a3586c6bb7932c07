# SPDX-License-Identifier: GPL-2.0
"""The symbol index beside llvm-symbolizer: what each says of 100,000 addresses, and what that costs."""

import os
import random
import re
import resource
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, make
from table import print_table, print_target

ADDRESSES = 100_000
ROUNDS = 5
PEER = "llvm-symbolizer-19"
LOOKUP = BUILD / "bench" / "index_lookup"
# The targets are for the first. Each command runs code of its binary, so that a recording of it builds the index.
BINARIES = {
    Path("/usr/bin/python3.11"): "/usr/bin/python3.11 -c 'sum(i * i for i in range(10**6))'",
    Path("/usr/lib/x86_64-linux-gnu/libc.so.6"): "sort -R /usr/include/*.h",
    Path("/usr/lib/x86_64-linux-gnu/libasan.so.8"): "LD_PRELOAD=libasan.so.8 ls -lR /usr/include || true",
}

SAME = "None: function, file, line and inline chain agree"
ALIAS = "Each picks another of the symbols that share the code"
NAMELESS = "Only the debug file's symbol table names it, which llvm-symbolizer does not read"
QUALIFIED = "We add the namespace to a C++ function that has no symbol"
UNEXPLAINED = "Unexplained"

Frames = list[tuple[str, str, int]]  # function, file and line, the innermost first


@dataclass(frozen=True)
class Cost:
    seconds: float
    kibibytes: int


@dataclass(frozen=True)
class Result:
    kinds: Counter[str]
    ours: Cost
    theirs: Cost
    index_bytes: int
    build_seconds: float


def whole(symbol: str) -> str:
    """Without its version, or what marks it as a part or a copy of a function."""
    return re.sub(r"(@|\.(cold|part|isra|constprop|lto_priv|localalias)\b).*", "", symbol)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str | Path], questions: Path) -> tuple[list[Frames], Cost]:
    """The answers, and the median CPU time and peak resident memory of the whole process."""
    printed = subprocess.run(command, input=questions.read_text(), capture_output=True, check=True, text=True).stdout
    answers = [[(whole(name), file, int(line)) for name, file, line in re.findall(r"(.*)\n(.*):(\d+):\d+", answer)]
               for answer in printed.split("\n\n")[:-1]]

    costs = []
    for _ in range(ROUNDS):
        with questions.open() as given:
            before = children_seconds()
            result = subprocess.run(["/usr/bin/time", "-f%M", *command], stdin=given, stdout=subprocess.DEVNULL,
                                    stderr=subprocess.PIPE, check=True, text=True)
            costs.append(Cost(children_seconds() - before, int(result.stderr.split()[-1])))
    return answers, Cost(statistics.median(cost.seconds for cost in costs),
                         statistics.median_low(cost.kibibytes for cost in costs))


def debug_file_of(binary: Path) -> Path:
    build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", binary))[0]
    separate = Path("/usr/lib/debug/.build-id", build_id[:2], f"{build_id[2:]}.debug")
    return separate if separate.exists() else binary


def build_index(binary: Path, folder: Path) -> tuple[Path, float]:
    """The index that `report --symbols` makes, and how long that takes by the clock."""
    kstrobe, recording = BUILD / "bin" / "kstrobe", folder / "kstrobe.out"
    subprocess.run([kstrobe, "record", "--source", "perf", "--raw", "-F", "999", "-o", recording, "--",
                    "sh", "-c", BINARIES[binary]], check=True, capture_output=True)
    environment = {"KSTROBE_SYMBOL_CACHE": str(folder / "cache")}
    timing = subprocess.run(["/usr/bin/time", "-f%e", kstrobe, "report", recording, "--symbols", binary],
                            env=environment, check=True, capture_output=True, text=True)
    return next((folder / "cache").glob("*.index")), float(timing.stderr.split()[-1])


class Symbols:
    """A binary's functions, as nm lists them."""

    def __init__(self, binary: Path) -> None:
        rows = re.findall(r"^(\w+) (\w+) [tTwWi] (.+)$", output_of("nm", "-S", debug_file_of(binary)), re.M)
        self.spans: dict[str, list[range]] = {}
        for start, size, name in rows:
            self.spans.setdefault(whole(name), []).append(range(int(start, 16), int(start, 16) + int(size, 16)))

    def covers(self, name: str, address: int) -> bool:
        return any(address in span for span in self.spans.get(name, []))

    def draw_addresses(self) -> list[int]:
        """Each byte of a function is as likely as any other. The padding between functions never runs."""
        code = {address for spans in self.spans.values() for span in spans for address in span}
        return random.Random(1).sample(sorted(code), ADDRESSES)


def differences(symbols: Symbols, address: int, ours: Frames, theirs: Frames) -> Iterator[str]:
    if len(ours) != len(theirs):
        yield UNEXPLAINED
    for depth, ((name, file, line), (their_name, their_file, their_line)) in enumerate(zip(ours, theirs), 1):
        if line != their_line or os.path.normpath(file) != os.path.normpath(their_file):
            yield UNEXPLAINED
        if their_name == "??" and symbols.covers(name, address):
            yield NAMELESS
        elif name.endswith(f"::{their_name}"):
            yield QUALIFIED
        elif name != their_name:
            is_alias = depth == len(ours) and symbols.covers(name, address) and symbols.covers(their_name, address)
            yield ALIAS if is_alias else UNEXPLAINED


def compare(binary: Path, folder: Path) -> Result:
    symbols = Symbols(binary)
    addresses = symbols.draw_addresses()
    text = re.findall(r" \.text +PROGBITS +(\w+) (\w+)", output_of("readelf", "-SW", binary))[0]
    for name, shift in ("addresses", 0), ("offsets", int(text[0], 16) - int(text[1], 16)):
        (folder / name).write_text("".join(f"{address - shift:#x}\n" for address in addresses))

    index, build_seconds = build_index(binary, folder)
    ours, our_cost = measure([LOOKUP, index], folder / "offsets")
    theirs, their_cost = measure([PEER, "--no-demangle", f"--obj={binary}"], folder / "addresses")
    kinds = Counter(kind for row in zip(addresses, ours, theirs, strict=True)
                    for kind in set(differences(symbols, *row)) or [SAME])
    return Result(kinds, our_cost, their_cost, index.stat().st_size, build_seconds)


def run() -> None:
    make(LOOKUP)
    results = {}
    for binary in BINARIES:
        with tempfile.TemporaryDirectory() as folder:
            results[binary.name] = compare(binary, Path(folder))

    print_table(f"Of {ADDRESSES:,} addresses, those that differ from {PEER} in each way", ["", *results],
                [[kind, *(result.kinds[kind] for result in results.values())]
                 for kind in (SAME, NAMELESS, ALIAS, QUALIFIED, UNEXPLAINED)])
    print_table("The cost of naming them",
                ["Binary", "Index, MB", "Building it, s", "kstrobe, CPU ms", "llvm-symbolizer, CPU ms", "kstrobe, MiB",
                 "llvm-symbolizer, MiB"],
                [[name, f"{result.index_bytes / 1e6:.1f}", f"{result.build_seconds:.1f}",
                  *(round(cost.seconds * 1000) for cost in (result.ours, result.theirs)),
                  *(f"{cost.kibibytes / 1024:.1f}" for cost in (result.ours, result.theirs))]
                 for name, result in results.items()])

    first = next(iter(results.values()))
    speed, memory = first.theirs.seconds / first.ours.seconds, first.theirs.kibibytes / first.ours.kibibytes
    print_target("at least 99.9% agree, and each difference is explained",
                 f"{100 * first.kinds[SAME] / ADDRESSES:.3f}%, and {first.kinds[UNEXPLAINED]} unexplained",
                 first.kinds[SAME] >= 0.999 * ADDRESSES and not first.kinds[UNEXPLAINED])
    print_target("lookups at least 10 times faster", f"{speed:.0f} times", speed >= 10)
    print_target("at most a fifth of the memory", f"1/{memory:.0f}", memory >= 5)
