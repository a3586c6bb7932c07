# SPDX-License-Identifier: GPL-2.0
"""The share of stacks that reach an entry point, in programs as they are shipped, beside perf's two modes.

No profiler's own opinion counts. A stack is whole if its outermost frame, as a file and an offset, lies in the code at
that file's ELF entry point, or in the loader's or the C library's entry functions by their debug files.
"""

import re
import shlex
import subprocess
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from checkout import TOP
from guest import Guest
from recording import RECORD, Recording
from table import print_table, print_target

SECONDS = 4
FREQUENCY_HZ = 399
TIMEOUT_S = 900
START_BYTES = 47  # of glibc's longest _start, which has no symbol in a stripped program
ENTRY_FUNCTIONS = {"_start", "_dl_start_user", "clone", "__clone", "clone3", "__clone3"}
# Under these, a task has left its user stack behind, or has yet to get one.
STACKLESS = {"do_exit", "load_elf_binary"}

PYTHON = """import json, re
rows = [{"id": n, "name": f"user{n * 7919 % 10007}"} for n in range(2000)]
while True:
    text = json.dumps(sorted(rows, key=lambda row: row["name"]))
    re.findall("user[0-9]+", text), json.loads(text)"""
NODE = """const rows = Array.from({length: 2000}, (_, n) => ({id: n, name: `user${n * 7919 % 10007}`}));
for (;;) {
    const text = JSON.stringify([...rows].sort((a, b) => a.name < b.name ? -1 : 1));
    text.match(/user[0-9]+/g), JSON.parse(text), require('zlib').deflateSync(text);
}"""
SQL = """CREATE TABLE t AS SELECT value AS id, printf('item %d', value * 31 % 503) AS item
    FROM generate_series(1, 20000);
CREATE INDEX by_item ON t (item);
SELECT count(*) FROM t a JOIN t b USING (item) JOIN t c USING (item) JOIN t d USING (item) WHERE a.id + b.id > c.id"""
NGINX = """pid /tmp/pid; error_log /tmp/nginx.log; events {}
http { access_log /dev/null; gzip on; server { listen 127.0.0.1:8080; root /usr/share/nginx/html; } }"""
POSTGRES = "setpriv --reuid postgres --regid postgres --clear-groups env -C /tmp /usr/lib/postgresql/15/bin"
PGBENCH = "PGDATABASE=postgres /usr/lib/postgresql/15/bin/pgbench -h 127.0.0.1 -U postgres"
GROUP = "group=$(cut -d ' ' -f 5 /proc/$(</tmp/pid)/stat)"


@dataclass(frozen=True)
class Program:
    """It runs before any profiler does: after a wrapper's exec, perf 6.1 often unwinds with the wrapper's mappings."""

    name: str
    start: str  # leaves it running, with its pid in /tmp/pid
    load: str = f"sleep {SECONDS}"


def in_background(command: str) -> str:
    return f"setsid {command} >/dev/null & echo $! >/tmp/pid"


PROGRAMS = [
    Program("python3", in_background(f"/usr/bin/python3 -I -S -c {shlex.quote(PYTHON)}")),
    Program("xz", in_background("xz -6 -c $(yes /usr/bin/perf | head -n 1000)")),
    Program("sqlite3", in_background(f"sqlite3 :memory: {shlex.quote(SQL)}")),
    Program("gcc", in_background("env -C /tmp gcc -O2 -w -c $(yes source.i | head -n 1000)")),
    Program("nginx under wrk", f"echo {shlex.quote(NGINX)} >/tmp/nginx.conf; nginx -c /tmp/nginx.conf",
            f"wrk -t 1 -c 8 -d {SECONDS} http://127.0.0.1:8080/"),
    Program("PostgreSQL under pgbench",
            f"""{POSTGRES}/initdb --no-sync --no-locale -A trust /tmp/cluster
            {POSTGRES}/pg_ctl -D /tmp/cluster -l /tmp/cluster/log -t 600 -o '-h 127.0.0.1 -k /tmp' start
            {PGBENCH} -i -q; head -n 1 /tmp/cluster/postmaster.pid >/tmp/pid""", f"{PGBENCH} -n -c 2 -T {SECONDS}"),
    Program("node", in_background(f"node -e {shlex.quote(NODE)}")),
]


@dataclass(frozen=True)
class Stack:
    outermost: tuple[str, int] | None  # its user frame, as a file and an offset
    kernel: tuple[int, ...]
    samples: int


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


class Symbols:
    """From lines as nm and /proc/kallsyms have them."""

    def __init__(self, text: str) -> None:
        self.names: dict[int, set[str]] = {}
        for address, name in re.findall(r"^([0-9a-f]+) [tTwW] ([^\s@]+)", text, re.MULTILINE):
            self.names.setdefault(int(address, 16), set()).add(name)
        self.addresses = sorted(self.names)

    def at(self, address: int) -> set[str]:
        index = bisect_right(self.addresses, address)
        return self.names[self.addresses[index - 1]] if index else set()

    def address_of(self, name: str) -> int:
        return next(address for address, names in self.names.items() if name in names)


@cache
def describe_elf(path: str) -> str:
    return output_of("readelf", "--wide", "--segments", "--notes", path)


@cache
def debug_symbols(path: str) -> Symbols:
    build_id = re.findall(r"Build ID: (\w+)", describe_elf(path))[0]
    return Symbols(output_of("nm", f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"))


@cache
def is_entry(path: str, offset: int) -> bool:
    if not path.startswith("/") or not Path(path).is_file():
        return False
    for segment in re.findall(r"LOAD +0x(\w+) 0x(\w+) 0x\w+ 0x(\w+)", describe_elf(path)):
        start, address, size = (int(number, 16) for number in segment)
        if start <= offset < start + size:
            address += offset - start
            if Path(path).name in ("libc.so.6", "ld-linux-x86-64.so.2"):
                return bool(debug_symbols(path).at(address) & ENTRY_FUNCTIONS)
            entry = int(re.findall(r"Entry point 0x(\w+)", describe_elf(path))[0], 16)
            return "INTERP" in describe_elf(path) and 0 <= address - entry < START_BYTES
    return False


def kstrobe_stacks(folder: Path, kernel: Symbols) -> Iterator[Stack]:
    recording = Recording(folder / "output")
    paths = {Path(path).name: path for path in recording.weights("binary")}
    text = kernel.address_of("_stext")

    for stack in recording.stacks("--value", "samples"):
        places = [re.fullmatch(r"(.*)\+0x([0-9a-f]+)(_\[k\])?", frame)
                  for frame in stack.frames if frame not in ("[incomplete]", "[truncated]")]
        first = places[0] if places else None
        yield Stack((paths.get(first[1], first[1]), int(first[2], 16)) if first and not first[3] else None,
                    tuple(text + int(place[2], 16) for place in places if place and place[1] == "[kernel]"),
                    stack.weight)


def perf_stacks(folder: Path, kernel: Symbols) -> Iterator[Stack]:
    script = output_of("perf", "--buildid-dir", folder / "build-ids", "script", "-f", "-i", folder / "output",
                       "--no-inline", "--max-stack", "1024", "-F", "tid,ip,dso")
    for sample in re.split(r"^ *\d+ *$", script, flags=re.MULTILINE)[1:]:
        frames = [(path, int(place, 16)) for place, path in re.findall(r"^\t *(\w+) \((.*)\)$", sample, re.MULTILINE)]
        # perf marks the end of some walks with an address of all ones.
        user = [frame for frame in frames if not frame[1] >> 63]
        yield Stack(user[-1] if user else None, tuple(place for _, place in frames if place >> 63), 1)


@dataclass(frozen=True)
class Sampler:
    name: str
    command: str  # before the target
    read_stacks: Callable[[Path, Symbols], Iterator[Stack]]


# Only the vDSO is needed from perf's cache: the host has all other files.
PERF = f"perf --buildid-dir /tmp/build-ids record --no-bpf-event -m 8M -e cpu-clock -F {FREQUENCY_HZ}"
KSTROBE = Sampler("kstrobe", f"{RECORD} --raw -e timer -F {FREQUENCY_HZ} --budget 50", kstrobe_stacks)
SAMPLERS = [KSTROBE, Sampler("`perf record -g`", f"{PERF} -N -B -g", perf_stacks),
            Sampler("`perf record --call-graph dwarf`", f"{PERF} --call-graph dwarf", perf_stacks)]


@dataclass(frozen=True)
class Tally:
    samples: int
    broken: Counter[str]  # by where they end

    @property
    def percent(self) -> float:
        return 100 - 100 * self.broken.total() / self.samples


def measure(guest: Guest, program: Program, sampler: Sampler, kernel: Symbols) -> Tally:
    """The program stands still while a profiler starts and ends."""
    guest.run(f"""rm -f /tmp/output*; pid=$(</tmp/pid); {GROUP}
        pids=$(echo $pid $(cat /proc/$pid/task/*/children) | tr ' ' ,)
        {sampler.command} -o /tmp/output -p $pids -- bash -ec "kill -CONT -$group; {program.load}; kill -STOP -$group"
        cp /tmp/output .; mkdir -p build-ids
        [ ! -d '/tmp/build-ids/[vdso]' ] || cp -a /tmp/build-ids/{{.build-id,'[vdso]'}} build-ids
        """, timeout=TIMEOUT_S)

    samples, broken = 0, Counter[str]()
    for stack in sampler.read_stacks(guest.folder, kernel):
        if any(kernel.at(address) & STACKLESS for address in stack.kernel):
            continue
        samples += stack.samples
        if not stack.outermost or not is_entry(*stack.outermost):
            broken["{}+{:#x}".format(*stack.outermost) if stack.outermost else "no known file"] += stack.samples
    return Tally(samples, broken)


def run() -> None:
    tallies = {}
    with Guest("6.1") as guest:
        flags = output_of("pkg-config", "--cflags", "glib-2.0").split()
        (guest.folder / "source.i").write_text(output_of("gcc", "-E", "-I", TOP, *flags, TOP / "lib" / "call_tree.c"))
        # perf would first look at each file in /lib/modules, which takes minutes over 9p.
        guest.run("insmod $KSTROBE_KO; cp source.i /tmp; mount -t tmpfs empty /lib/modules")
        kernel = Symbols(guest.run("cat /proc/kallsyms").stdout)
        for program in PROGRAMS:
            guest.run(f"{program.start}\n{program.load}; {program.load}; {GROUP}; kill -STOP -$group",
                      timeout=TIMEOUT_S)
            tallies[program.name] = [measure(guest, program, sampler, kernel) for sampler in SAMPLERS]
            guest.run(f"{GROUP}; kill -KILL -$group; rm /tmp/pid")

    print_table("Stacks that reach the entry point", ["Program", *(sampler.name for sampler in SAMPLERS)],
                [[name, *(f"{tally.percent:.1f}% of {tally.samples:,}" for tally in row)]
                 for name, row in tallies.items()])
    for name, (own, *_) in tallies.items():
        ends = ", ".join(f"{count} at {place}" for place, count in own.broken.most_common(3))
        print_target(f"at least 99% on {name}", f"{own.percent:.1f}%" + (f" (others end: {ends})" if ends else ""),
                     own.percent >= 99)
