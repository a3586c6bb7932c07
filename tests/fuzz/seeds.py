# SPDX-License-Identifier: GPL-2.0
"""The inputs that each fuzzer starts from. Each function has a target's name, and gives the same bytes every time."""

import gzip
import os
import random
import runpy
import struct
from pathlib import Path

import ring_seeds
from batches import Builder, named, typical, zstd
from binaries import ARM, SOURCES, build, frames_at, name_frames, run
from checkout import TOP


def tests_of(subject):
    return runpy.run_path(str(TOP / "tests" / "user" / f"test_{subject}.py"))


def cases_of(subject, test, column=0):
    return [case[column] for case in tests_of(subject)[test].pytestmark[0].args[1]]


def encoded(texts):
    return [os.fsencode(text) for text in texts if len(text) < 4000]


def builders():
    waits = Builder(host="beta", notices=["a notice"]).series("wall", profiler="wall")
    waits.add(["main", "read"], 5000, thread="t", pid=1, tid=2, state="blocked", waker_tid=3).at(1000, 5000)
    waits.add(["main"], 2000, thread="t", pid=1, tid=2, state="running", cpu=0).at(7000)
    waits.message.series[0].losses.add(cause="ring_full", samples=3, weight=9)
    requests = Builder().series("requests", profiler="requests")
    for number in range(1, 4):
        labels = {"endpoint": "/a", "request.latency": 10**number, "request.id": number, "pid": 1, "tid": 2}
        requests.add([named("/a", "")], 10**number, **labels).at(number * 1000, 10**number)
    heap = Builder().series("inuse-bytes", "bytes", profiler="heap")
    heap.add(["main", "malloc"], 4096, pid=1, **{"heap.snapshot": 7})

    made = [typical(), waits, requests, heap]
    for number, builder in enumerate(made):
        builder.message.id = bytes([number]) * 16
    return made


def in_all_formats(messages):
    """A message's length picks the report that is made of it. Readers skip the field that pads it."""
    return [message + bytes([0xfa, 0x01, padding, *bytes(padding)]) for message in messages for padding in range(13)]


def batch(kstrobe, folder):
    return in_all_formats(builder.message.SerializeToString() for builder in builders())


def reports(kstrobe, format):
    return [kstrobe("report", "-", "-f", format, input=builder.plain(), text=False).stdout for builder in builders()]


def pprof(kstrobe, folder):
    foreign = tests_of("pprof")["foreign"]().SerializeToString()
    return in_all_formats([*map(gzip.decompress, reports(kstrobe, "pprof")), foreign])


def folded(kstrobe, folder):
    return [*reports(kstrobe, "folded"), "\ufeffa b;é;[truncated] 1\r\n\n t;f<int>(a) 9223372036854775807".encode()]


def profile_file(kstrobe, folder):
    plain = [builder.plain() for builder in builders()]
    dump = (b"heap_v2/524288\n  t*: 2: 96 [0: 0]\n@ 0x1010 0x2020 0x9000\n  t*: 2: 96 [4: 128]\n  t0: 2: 96 [0: 0]\n"
            b"\nMAPPED_LIBRARIES:\n1000-2000 r-xp 00000000 08:01 12 /nonexistent/libjemalloc.so.2\n"
            b"2000-3000 r-xp 00001000 08:01 13 /nonexistent/app\n")
    return [b"".join(plain), plain[3] + plain[3][:-9], b"".join(map(zstd, plain)), zstd(plain[1])[:-9] + zstd(plain[2]),
            gzip.compress(plain[1], mtime=0), reports(kstrobe, "pprof")[0], b"t;main 1\n", dump]


def query(kstrobe, folder):
    keys = cases_of("where", "test_rows_by_a_key") + cases_of("where", "test_stacks_by_a_key")
    return encoded([*cases_of("where", "test_a_condition_keeps_these_samples"),
                    *cases_of("where", "test_an_error_names_its_column_and_the_way_out", 1),
                    *cases_of("where", "test_time_keeps_whole_windows_with_their_durations_and_losses"),
                    *(f"pid > 0\0{key}" for key in [*keys, "time(1s)"])])


def schema(kstrobe, folder):
    return encoded([*cases_of("schemas", "test_frames_are_removed_folded_and_renamed"),
                    *cases_of("schemas", "test_mistake_is_named"),
                    "tag a = b at hot under main where pid == 12\ntag a = c where state == blocked",
                    *(path.read_text() for path in sorted((TOP / "schemas").glob("*.schema")))]) + [b"\xf5" * 126]


def script(kstrobe, folder):
    return encoded([*(f"BEGIN {{ {action} }}" for action, _ in tests_of("script")["ACTIONS"]),
                    *(text[:200] for text, _ in tests_of("script")["REFUSALS"]),
                    *(tool.read_text() for tool in sorted(Path("/usr/sbin").glob("*.bt")))])


def symbol_index(kstrobe, folder):
    program = build(folder, f"-ffile-prefix-map={SOURCES}=.", f"-ffile-prefix-map={folder}=.")
    name_frames(lambda *arguments, **options: kstrobe(*arguments, **options,
                                                      env=os.environ | {"KSTROBE_SYMBOL_CACHE": f"{folder}/cache"}),
                frames_at(program, [0x1100]), folder)
    return sorted(path.read_bytes() for path in (folder / "cache").rglob("*") if path.is_file())


def unwind(kstrobe, folder):
    small = ("-shared", "-fPIC", "-nostdlib", "-s", "-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,norelro",
             "-Wl,--build-id=none")
    rules = Path(__file__).with_name("rules.S")
    go = ("-DGO", "-Dcode_address=0x200", "-Wl,-Ttext=0x200")
    commands = [("gcc", "-O2", SOURCES / "layers.c"), ("gcc", "-m32", SOURCES / "layers.c"),
                ("gcc", "-Wl,--no-ld-generated-unwind-info", SOURCES / "layers.c"),
                ("gcc", rules), ("gcc", "-m32", rules), (ARM, rules), ("gcc", *go, rules), (ARM, *go, rules)]
    files = []
    for command in commands:
        run(*command, *small, "-o", folder / "program")
        files.append((folder / "program").read_bytes())
    without_sections = files[3][:60] + bytes(2) + files[3][62:]
    as_vdso = [file[:9] + b"\1" + file[10:] for file in (files[1], files[4], files[7])]
    return [*files, without_sections, *as_vdso]


def perf_map(kstrobe, folder):
    return [b"1000 20 first\n1010 100 second (a.js:1)\n1000 20 first\n0x7f0000000000 ffffffff large\n",
            "\ufeff  1000\t10  é \r\n\r\n2000 0 empty\nnonsense\nffffffffffffff00 ff last".encode()]


def jitdump(kstrobe, folder):
    def record(kind, time_ns, body):
        return struct.pack("<IIQ", kind, 16 + len(body), time_ns) + body

    def load(time_ns, address, name):
        return record(0, time_ns, struct.pack("<II4Q8s", 0, 0, address, address, 0x100, 0, name))

    lines = record(2, 1, struct.pack("<QQQII4sQII2s2x", 0x1000, 2, 0x1040, 7, 0, b"a.x", 0x1050, 9, 0, b"\xff"))
    move = record(1, 3, struct.pack("<II5Q", 0, 0, 0x2000, 0x1000, 0x2000, 0x100, 0))
    records = lines + load(2, 0x1000, b"first") + load(0, 0x1020, b"second") + move + record(3, 5, b"")
    return [struct.pack("<6I2Q", 0x4A695444, 1, size, 0, padding, 0, 0, flags).ljust(size, b"\0") + records
            for size, padding, flags in ((40, 0, 0), (40, 0xdeadbeef, 1), (400, 0, 0))]


def module_ring(kstrobe, folder):
    fronts = (0, 0), (1, 4), (3, 8), (7, 11), (11, 7), (0x81, 5)
    return [bytes([flags | with_probes, report]) + records
            for stories, with_probes in ((ring_seeds.STORIES, 0), (ring_seeds.PROBE_STORIES, 0x40))
            for records in stories for flags, report in fronts]


def heap_ring(kstrobe, folder):
    return [bytes(front) + records for records in ring_seeds.HEAP_STORIES
            for front in ((0, 0), (1, 4), (3, 8), (7, 11), (9, 5))]


def script_ring(kstrobe, folder):
    return [bytes(front) + records for records in ring_seeds.SCRIPT_STORIES
            for front in ((0, 0), (1, 4), (2, 5), (3, 3))]


def perf_ring(kstrobe, folder):
    """Any bytes mean something there. In the first, a program has put perf's mark for the kernel on its stack."""
    forged = struct.pack("<8B5h", 0, 0, 0, 0, 1, 3, 0, 5, 1, 0x100, 0x1010, -128, 0x2020)
    return [forged] + [random.Random(size).randbytes(size) for size in range(20, 1000, 41)]
