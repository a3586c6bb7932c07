# SPDX-License-Identifier: GPL-2.0
"""bpftrace's own tools, as Debian installs them, on a fixed workload: how to run them, and what to count."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from compiling import compile_for
from guest import Guest

Count = Callable[[str], int]


def lines(pattern: str) -> Count:
    return lambda text: len(re.findall(pattern, text, re.MULTILINE))


def total(pattern: str) -> Count:
    return lambda text: sum(map(int, re.findall(pattern, text, re.MULTILINE)))


def histogram(name: str, bucket: str = "") -> Count:
    """The buckets that match, of the histograms whose names do."""
    return lambda text: total(rf"{bucket} +(\d+) \|")("".join(re.findall(rf"{name}: \n((?:[\[(].*\n)+)", text)))


def last_load(text: str) -> int:
    """Of one minute, in thousandths."""
    return int("".join(re.findall(r"load averages: (\d+)\.(\d{3}) ", "load averages: 0.000 " + text)[-1]))


@dataclass(frozen=True)
class Round:
    """
    Tools that run at once, with what to count in the output of each and what the work makes of that. Where it is None,
    the work says what the kernel's own books allow, by `allow TOOL LEAST MOST`.
    """
    tools: dict[str, tuple[Count, int | None]]
    work: str
    set_up: str = ""
    clean_up: str = ""


@dataclass(frozen=True)
class Outcome:
    count: int | None  # None if the tool did not run
    least: int
    most: int
    messages: str

    @property
    def is_right(self) -> bool:
        return self.count is not None and self.least <= self.count <= self.most


# bpftrace may abort on a function whose process has ended, and may drop the last hits before it is stopped.
LIBRARIES = Round({
    "bashreadline": (lines(r" true traced$"), 2),
    "gethostlatency": (lines(r" traced +\d+ 127\.0\.0\.1$"), 3),
    "ssllatency": (total(r"^@statF?\[\w+\]: count (\d+)"), 13),
    "sslsnoop": (lines(r" tls_talk +\d+ +-?\d+ SSL_\w+$"), 13),
    "threadsnoop": (lines(r" traced +idle_thread$"), 3),
}, r"""
    HISTFILE= bash --norc -i <<<$'true traced\ntrue traced' &>/dev/null; traced tools
    coproc ./tls_talk; read -ru ${COPROC[0]}; pause; pause; stop_tools
""")

SYSTEM_CALLS = Round({
    "capable": (lines(r" traced +7 +CAP_SETUID "), 2),
    "execsnoop": (lines(r"/bin/true traced-child$"), 4),
    "killsnoop": (lines(r" traced +18 +\d+ +0$"), 5),
    "opensnoop": (lines(r" traced +(\d+ +0 /dev/null|-1 +2 /no/such/file)$"), 10),
    "setuids": (lines(r" traced +0 +set(res)?uid +r?uid=0 .*\(0\)$"), 3),
    "statsnoop": (lines(r" traced +(2 /no/such/file|0 /dev/null)$"), 5),
    "syncsnoop": (lines(r" traced +tracepoint:syscalls:sys_enter_fsync$"), 6),
    "syscount": (total(r"^@process\[renamed\]: (\d+)$"), 2001),
}, "traced tools; traced renamed 2000")

VFS = Round({
    "vfscount": (total(r"^@\[vfs_symlink\]: (\d+)$"), 7),
    "vfsstat": (total(r"^@\[vfs_create\]: (\d+)$"), 9),
}, "traced files; await_turns vfsstat 2")

# The kernel's own trace buffer has the truth about writeback.
FILE_SYSTEMS = Round({
    "swapin": (total(r"^@\[traced, \d+\]: (\d+)$"), 8),
    "writeback": (lines(r" 7:\d+ +\d+ +sync +\d+\.\d{3}$"), None),
    "xfsdist": (histogram(r"@us\[xfs_file_write_iter\]"), 11),
}, """
    traced swap
    dd if=/dev/zero of=/tmp/xfs/file bs=4k count=11 status=none; sync -f /tmp/xfs
    written=$(grep -c 'bdi 7:.* reason=sync' $BOOKS/trace); allow writeback $written $written
""", set_up="""
    modprobe -a loop xfs 2>/dev/null || true
    truncate -s 320M /tmp/disk; mkfs.xfs -q /tmp/disk; mkdir /tmp/xfs; mount -o loop /tmp/disk /tmp/xfs
    truncate -s 16M /tmp/swap; SWAP=$(losetup -f --show /tmp/swap); mkswap -q $SWAP; swapon $SWAP
    mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
    BOOKS=/sys/kernel/tracing/instances/books; mkdir $BOOKS; echo 1 >$BOOKS/events/writeback/writeback_written/enable
""", clean_up="rmdir $BOOKS; swapoff $SWAP; losetup -d $SWAP; umount /tmp/xfs; rm -r /tmp/{xfs,disk,swap}")

# These see all requests, so there is no other disk.
DISK = Round({
    "biolatency": (histogram("@usecs"), 9),
    "biostacks": (histogram(r"\]"), 9),
    "bitesize": (histogram(r"@\[dd\]", r"\[8K, 16K\)"), 9),
}, "dd if=$RAW of=/dev/null bs=8k count=9 iflag=direct status=none",
    set_up="modprobe loop 2>/dev/null || true; truncate -s 16M /tmp/raw; RAW=$(losetup -f --show /tmp/raw)",
    clean_up="losetup -d $RAW; rm /tmp/raw")

# The work is one process, its 4 children and its 3 threads. The kernel may start threads of its own at any time.
FORKS = Round({"pidpersec": (total(r"@: (\d+)$"), None)}, """
    traced tools; await_turns pidpersec 2; stop_tools
    most=8; for thread in $(</proc/2/task/2/children); do [[ $old = *" $thread "* ]] || ((++most)); done
    allow pidpersec 8 $most
""", set_up='old=" $(</proc/2/task/2/children) "')

# Half a second of CPU time is 49 samples, and a CPU has at most 99 a second.
SAMPLES = Round({"cpuwalk": (histogram("@cpu", r"\[0, 1\)"), None)}, """
    taskset 1 traced spin; stop_tools; allow cpuwalk 45 $(((${EPOCHREALTIME/.} - start_us) * 99 / 1000000 + 1))
""", set_up="start_us=${EPOCHREALTIME/.}")

# The kernel changes the figure every 5 seconds, and rounds it to hundredths for /proc. Later lines are dropped.
LOAD = Round({"loads": (last_load, None)}, """
    until [[ $load && $load = $before ]]; do
        read -r before _ </proc/loadavg; await_turns loads 2; seen=$(</tmp/loads.out); read -r load _ </proc/loadavg
    done
    stop_tools; echo "$seen" >/tmp/loads.out; allow loads $((10#${load/.}0 - 6)) $((10#${load/.}0 + 6))""")

ROUNDS = {"libraries": LIBRARIES, "system_calls": SYSTEM_CALLS, "vfs": VFS, "file_systems": FILE_SYSTEMS,
          "disk": DISK, "forks": FORKS, "samples": SAMPLES, "load": LOAD}

# While the tools run, these start no process. A tool is attached once it has printed a second line. They start
# in turn, since on a slow guest they would hold each other up beyond the time that reading a library may take.
FUNCTIONS = r"""
    mkfifo /tmp/never; exec {never}<>/tmp/never; rm /tmp/never
    pause() { read -rt 0.5 -u $never || true; }
    allow() { echo $2 $3 >/tmp/$1.allowed; }
    is_running() { test -e /proc/${tracers[$1]}; }
    start_tools() {
        for tool; do
            : >/tmp/$tool.out; $TRACER /usr/sbin/$tool.bt >/tmp/$tool.out 2>/tmp/$tool.err & tracers[$tool]=$!
            while is_running $tool && mapfile -n 2 text </tmp/$tool.out && ((${#text[@]} < 2)); do pause; done
        done
    }
    count_turns() {
        turns=0; while read -r line; do [[ $line != ??:??:??* ]] || ((++turns)); done </tmp/$1.out
    }
    await_turns() {
        count_turns $1; local wanted=$((turns + $2))
        while is_running $1 && ((turns < wanted)); do pause; count_turns $1; done
    }
    stop_tools() {
        for tool in ${!tracers[@]}; do kill -INT ${tracers[$tool]} 2>/dev/null || : >/tmp/$tool.failed; done
        # bpftrace can miss the signal, and would then run for ever.
        for tool in ${!tracers[@]}; do
            for ((waited = 1; ; waited++)); do
                [ "$TRACER" = bpftrace ] && is_running $tool || break
                pause; ((waited % 20)) || kill -INT ${tracers[$tool]} || true
            done
        done
        for tool in ${!tracers[@]}; do wait ${tracers[$tool]} || : >/tmp/$tool.failed; done
        tracers=()
    }
    declare -A tracers; set -m
"""


def run_round(guest: Guest, tracer: str, part: Round) -> dict[str, Outcome]:
    """With "kstrobe script" or "bpftrace"."""
    guest.new_folder("tools")
    if "tls_talk" in part.work:
        compile_for(guest, "tls_talk", "tls_talk.c -lssl -lcrypto")
    guest.run(f"""TRACER='{tracer}'; {FUNCTIONS}
        trap 'set +e; stop_tools; mv /tmp/*.{{out,err,allowed,failed}} . 2>/dev/null; {part.clean_up}' EXIT
        shopt -s nullglob; {part.set_up}
        start_tools {" ".join(part.tools)}; {part.work}""", timeout=3600)

    outcomes = {}
    for name, (count, known) in part.tools.items():
        file = guest.folder / name
        least, most = (known, known) if known else map(int, file.with_suffix(".allowed").read_text().split())
        text, messages = (file.with_suffix(suffix).read_text(errors="replace") for suffix in (".out", ".err"))
        outcomes[name] = Outcome(None if file.with_suffix(".failed").exists() else count(text), least, most, messages)
    return outcomes
