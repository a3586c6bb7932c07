# SPDX-License-Identifier: GPL-2.0
"""Records as include/uapi/kstrobe.h lays them out, with a section of each type. The sources are module_ring.c's."""

from struct import pack

TIMER, WAIT, WAKEUP, CONTENTION, COUNT, CYCLES, CALLS, LATENCY, GPU = range(9)
TIME_NS = 100_500_000_000
STACK = 0x7f0000
FILE, GONE_FILE = 0x10000, 0x20000

# For a pause. The first two are of the process that all samples have.
EXIT, RENEW, END_WINDOW = 5, 9, 16


def padded(body):
    return body + bytes(-len(body) % 8)


def record(kind, source, body):
    return pack("<IHHQ", 16 + len(padded(body)), kind, source, TIME_NS) + padded(body)


def section(kind, body):
    return pack("<II", 8 + len(padded(body)), kind) + padded(body)


def words(*values):
    return pack(f"<{len(values)}Q", *values)


def sample(source, *sections, kernel=(), user=(0x1010, 0x2020, 0x3030), weight=1000, name=b"thread", cgroup=0):
    front = pack("<QII16sQIIHH12x", weight, 1, 1, name, cgroup, 1, 0, len(kernel), len(user))
    return record(1, source, front + words(*kernel, *user) + b"".join(sections))


def wait(wakeup_id=0, lock_kind=0, lock_name=b""):
    return section(6, pack("<3QIHHQ48s", 5000, 1000, wakeup_id, 2, 2, lock_kind, 0x1234, lock_name))


def hit(probe, *values):
    return section(10, pack("<II", probe, 0) + b"".join(values))


def text(value):
    return padded(value + b"\0")


def pause(choice=0):
    return record(0x80, choice, b"")


def label(kind, key, value):
    return pack("<BBH", kind, len(key), len(value)) + key + value


def copy(machine, registers):
    chain = words(STACK + 16, 0x2020, STACK + 32, 0x3030, 0, 0x1111)
    return section(2, pack("<II", machine, 0) + words(*[STACK] * registers)) + section(3, words(STACK) + chain)


def in_files(source, *sections, **options):
    """It has stopped at a function's entry, and its callers are in both files."""
    chain = words(FILE + 1, GONE_FILE + 0x20, STACK + 32, FILE + 0x400, 0, 0x1111)
    registers = section(2, pack("<II", 1, 0) + words(*[STACK + 16] * 7, STACK, *[0] * 8))
    return sample(source, *sections, registers, section(3, words(STACK) + chain), user=(FILE,), **options)


CODE = record(2, 0, pack("<QiHHHBB4x", 9, 10, 4, 4, 6, 1, 1) + b"worka.py" + bytes([0xd8, 0, 4, 0xf0, 3, 1]))
PYTHON = section(5, bytes(8) + pack("<QII", 9, 2, 1) + pack("<QII", STACK + 20, 0, 2) + pack("<QII", 8, 0, 1))
SPAN = pack("<QII3Q62sBB", 0, 1, 0, 1, 7, TIME_NS - 1000, b"/path", 5, 1)
LABELS = section(9, label(1, b"pid", b"text") + label(2, b"n", words(5)) + label(3, b"", SPAN) +
                 label(4, b"", bytes(range(1, 25)) + pack("<BBH", 1, 0, 4) + b"\0\2ab"))
BRANCHES = section(11, b"".join(pack("<QQII", start, end, kind, 0) for start, end, kind in
                                ((0x201b, 0x1000, 2), (0x1100, 0x2000, 3), (0x1080, 0x10f0, 1), (0, 0x1070, 4))))

STORIES = [
    sample(TIMER, kernel=(2**63 + 16, 2**63 + 32)) + sample(TIMER, user=()) + sample(TIMER, section(99, b"new")),
    sample(TIMER, section(1, pack("<II16sII", 2, 2, b"next", 1, 0))) + sample(COUNT, section(8, words(900)), user=()),
    sample(WAKEUP, section(7, words(5, 0)), weight=0) + sample(WAKEUP, wait(5)) + sample(WAKEUP, wait(6)),
    sample(WAIT, wait()) + sample(CONTENTION, wait(lock_kind=4, lock_name=b"lock")) + sample(WAIT, wait(lock_kind=1)),
    sample(TIMER, copy(1, 16)) + sample(TIMER, copy(2, 8)) + sample(TIMER, copy(3, 32)),
    CODE + sample(TIMER, copy(1, 16), PYTHON),
    sample(TIMER, LABELS),
    sample(CYCLES, BRANCHES),
    in_files(TIMER) + pause() + in_files(WAIT, wait()) + pause(RENEW) + in_files(TIMER, PYTHON) + pause(EXIT),
    sample(TIMER, user=(FILE + 0x10, GONE_FILE + 0x20, FILE + 0x30)) + pause(END_WINDOW),

    # What no module writes: a time that has yet to come, branches unasked, and the daemon's own sections.
    sample(COUNT, section(8, words(2**63 + 2**40))),
    sample(TIMER, BRANCHES),
    b"".join(sample(TIMER, section(2**31 + own, b"A" * 96)) for own in range(3)),
]

# In the order of planning: calls, latency, and then a return and an entry for each of CUDA's functions.
LAUNCH_DIM3, LAUNCH_CONFIG, NAMED_BY_TEXT, NAMED_BY_OTHER = 3, 15, 30, 34

PROBE_STORIES = [
    sample(CALLS, hit(0)) + sample(CALLS, hit(0), user=(), name=b""),
    sample(LATENCY, hit(1, words(2500))) + sample(LATENCY, hit(1), user=(), name=b""),
    sample(GPU, hit(NAMED_BY_TEXT, words(7), b"kernel\0")) + sample(GPU, hit(NAMED_BY_OTHER, words(8, 7))) +
    sample(GPU, hit(LAUNCH_CONFIG, words(8, 1, 2, 3, 4, 5, 6))),
    CODE + sample(GPU, hit(LAUNCH_DIM3, words(0x1800, 1, 2, 3, 4)), copy(1, 16), PYTHON, LABELS),

    # What no module writes: hits of probes that only save to slots, and a launch with frames in the kernel.
    sample(GPU, hit(LAUNCH_DIM3 - 1)) + sample(GPU, hit(NAMED_BY_TEXT + 1)),
    sample(GPU, hit(LAUNCH_DIM3, words(0x1800, 1, 2, 3, 4)), kernel=[2**63] * 40),
]


def allocation(address, size=100, weight=4096, make=sample, sections=(), **options):
    return make(0, hit(0, words(address, size, weight, 4096)), *sections, **options)


def free(address):
    return sample(0, hit(1, words(address)), user=())


HEAP_STORIES = [
    allocation(16) + allocation(32, 0, 9000) + allocation(48, user=()) + free(16) + free(64) + allocation(32),
    allocation(16, user=(FILE, FILE + 9, 0x1010)) + pause(END_WINDOW) + free(16) + pause(END_WINDOW),
    allocation(16, make=in_files) + free(16) + allocation(16, 7, 70, in_files) + pause(END_WINDOW) + pause(),
    allocation(16) + pause(RENEW) + allocation(32, make=in_files) + pause(EXIT | END_WINDOW) + pause(END_WINDOW),
    CODE + allocation(16, sections=(copy(1, 16), PYTHON, LABELS)) + allocation(32, make=in_files, sections=(PYTHON,)),

    # What only a program that lies would say.
    allocation(0) + allocation(16, 2**64 - 1, 2**64 - 1) + allocation(32, 1, 2**62) + sample(0, hit(0, words(16))),
    b"".join(allocation(address, 1, 2**62) for address in range(1, 6)),
]

# The script of script_ring.c has two sampled events, and then its probes.
PROFILE, FAULTS, PROBES = range(3)
SUMMED, KEYED, EACH, STACKED, PRINTED, JOINED, NAMED, ENTERED, RETURNED, QUIT = range(10)
KERNEL = (2**63 + 0x10, 2**63 + 0x120, 2**63 + 0x10010, 5)


def summed(*values, weight=7):
    return sample(PROBES, hit(*values), user=(), name=b"", weight=weight)


def single(*values, **options):
    return sample(PROBES, hit(*values), weight=1, **options)


SCRIPT_STORIES = [
    summed(SUMMED, words(300)) + pause(END_WINDOW | 0x300) + summed(SUMMED, words(2**64 - 5)) + summed(SUMMED),
    b"".join(summed(KEYED, text(b"th\xffread"), text(b"a" * length), words((length - 3) % 2**64))
             for length in range(6)) + pause() * 3,
    single(EACH, words(5)) + single(EACH, words(2**63), name=b"\xff\x1b") + pause(END_WINDOW) + pause(),
    single(EACH, words(5), name=b"a name, no zero.", cgroup=0x4142),
    single(STACKED, kernel=KERNEL) + in_files(PROBES, hit(STACKED)) + pause(END_WINDOW) + summed(STACKED),
    single(STACKED) + CODE + sample(PROBES, hit(STACKED), copy(1, 16), PYTHON) + pause(RENEW) + single(STACKED),
    single(PRINTED, text("é\x1b[2J\n\u202e".encode()), words(27, 10**18, 3)),
    single(JOINED, words(2), text(b"ls"), text(b"-l\x9b")) + single(JOINED, words(20), *[text(b"x")] * 20),
    single(NAMED, words(FILE + 4, KERNEL[1]), kernel=KERNEL, user=(FILE, GONE_FILE + 1, 9)) + single(NAMED),
    single(ENTERED, words(64)) + single(RETURNED, text(b"path"), words(64, 1)) +
    single(RETURNED, text(b""), words(9, 0)),
    sample(PROFILE, kernel=KERNEL, weight=1500000) + in_files(PROFILE, weight=600000) + sample(FAULTS),
    single(QUIT) + summed(SUMMED, words(1)) + single(EACH, words(1)) + sample(PROFILE, weight=10**6),
]
