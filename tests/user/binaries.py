# SPDX-License-Identifier: GPL-2.0
"""Binaries for the tests of symbols: building them, what binutils says of them, and what kstrobe says."""

import ctypes
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from batches import Builder, Frame
from checkout import script

SOURCES = Path(__file__).resolve().parent / "sources"
FLAGS = ("-O1", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-w")
ARM = "aarch64-linux-gnu-gcc"
BARE = ("main", "mid", "hot")
INLINED = (*BARE, "outer", "inner")


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build(folder, *flags, source="layers.c", compiler="gcc", name="app"):
    folder.mkdir(parents=True, exist_ok=True)
    if compiler == ARM:
        flags = (*flags, f"--sysroot={script('arm64-root.sh')}")
    run(compiler, *FLAGS, *flags, SOURCES / source, "-o", name, cwd=folder)
    return folder / name


def build_go(folder, cache_parent, linker_flags):
    environment = os.environ | {"GOCACHE": str(cache_parent / "go-cache"), "GOPROXY": "off"}
    run("go", "build", f"-ldflags={linker_flags}", SOURCES / "methods.go", cwd=folder, env=environment)
    return folder / "methods"


def tool(name, binary):
    return f"aarch64-linux-gnu-{name}" if "AArch64" in run("readelf", "-h", binary) else name


def split_off(binary, debug_file, *flags, link=False):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run(tool("objcopy", binary), "--only-keep-debug", *flags, binary, debug_file)
    run(tool("objcopy", binary), "--strip-all", *([f"--add-gnu-debuglink={debug_file}"] if link else []), binary)
    return debug_file


def keep_symbols_in_gnu_debugdata(binary):
    mini = split_off(binary, binary.with_suffix(".mini"))
    run("strip", "--strip-debug", mini)
    run("xz", mini)
    run("objcopy", f"--add-section=.gnu_debugdata={mini}.xz", binary)


def overstate_section(binary, section, size):
    """Changes only sh_size in the section's header, which no loader reads."""
    listing = run("readelf", "-SW", binary)
    headers = int(re.search(r"starting at offset (\w+)", listing)[1], 16)
    index = int(re.search(rf"(\d+)\] {re.escape(section)} ", listing)[1])
    with binary.open("r+b") as file:
        file.seek(headers + index * 64 + 32)
        file.write(size.to_bytes(8, "little"))


def line_of(mark, source="layers.c"):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if re.search(rf"@{mark}\b", line))


def start_lines_of_layers():
    return {(name, line_of(f"start_{name}")) for name in INLINED}


def build_id(binary):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary, stderr=subprocess.DEVNULL))
    return found[1] if found else ""


def by_build_id(root, binary):
    return root / ".build-id" / build_id(binary)[:2] / f"{build_id(binary)[2:]}.debug"


class Hash(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


def file_id(binary):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_128bits_withSeed
    function.restype, function.argtypes = Hash, [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    size, end = binary.stat().st_size, 8 << 20
    with binary.open("rb") as file:
        data = file.read(end)
        file.seek(max(end, size - end))
        data += file.read()
    digest = function(data, len(data), size)
    return f"{digest.high:016x}{digest.low:016x}"


def addresses(binary):
    return {name: int(value, 16) for value, name in re.findall(r"^(\w+) [tTwWi] (.+)$", run("nm", binary), re.M)}


def disassemble(binary, function):
    """(address, mnemonic, operands) of each instruction."""
    text = run(tool("objdump", binary), f"--disassemble={function}", "--no-show-raw-insn", binary)
    return [(int(at, 16), *rest) for at, *rest in re.findall(r"^ +(\w+):\t(\S+)[ \t]*(.*)$", text, re.M)]


def frames_at(binary, places):
    """Raw frames for these addresses."""
    headers = run("readelf", "-lW", binary)
    offset, start = (int(field, 16) for field in re.search(r"LOAD +(\w+) (\w+) .* R.E ", headers).groups())
    identity = {"file_id": file_id(binary), "build_id": build_id(binary)}
    return [Frame(binary=str(binary), offset=place - start + offset, **identity) for place in places]


def name_frames(kstrobe, frames, folder, *options):
    """The functions that `report --symbols` gives each raw frame, the outermost first; and its messages."""
    builder = Builder().series()
    for number, frame in enumerate(frames):
        builder.add([frame], 1, thread=str(number))
    result = kstrobe("report", "-", "--symbols", folder, "-f", "folded", *options, input=builder.plain(), text=False)
    rows = [line.removesuffix(" 1").split(";") for line in result.stdout.decode(errors="replace").splitlines()]
    return [tuple(row[1:]) for row in sorted(rows, key=lambda row: int(row[0]))], result.stderr.decode()


class Profile:
    """A recording of one command, in a folder of its own."""

    def __init__(self, kstrobe, folder, *command, flags=(), **options):
        self.kstrobe, self.path = kstrobe, folder / "kstrobe.out"
        kstrobe("record", "--source", "perf", "-e", "timer:u", "-F", "999", "-o", self.path, *flags, "--", *command,
                **options)

    def stacks(self, *options):
        """Weights by frames. Those before main() are the C library's business."""
        result = self.kstrobe("report", self.path, "-f", "folded", *options)
        self.notices = result.stderr
        weights = Counter()
        for line in result.stdout.splitlines():
            names, weight = line.rsplit(" ", 1)
            frames = names.split(";")[1:]
            start = next((at for at, frame in enumerate(frames) if frame.split(" (")[0] == "main"), 0)
            weights[tuple(frames[start:])] += int(weight)
        return weights

    def hottest(self, *options):
        return self.stacks(*options).most_common(1)[0][0]

    def assert_has_all_of_layers(self, *options):
        frames = [re.fullmatch(r"(\w+)\S* \((.*):(\d+)\)", frame) for frame in self.hottest("--lines", *options)]
        assert all(frames), (self.stacks("--lines", *options), self.notices)
        assert tuple(frame[1] for frame in frames) == INLINED
        assert {Path(frame[2]).name for frame in frames} == {"layers.c"}
        assert [int(frame[3]) for frame in frames[:-1]] == [line_of(mark) for mark in INLINED[:-1]]
        assert int(frames[-1][3]) in (line_of("loop"), line_of("body"))
