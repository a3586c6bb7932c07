# SPDX-License-Identifier: GPL-2.0
"""bpftrace's own tools, as Debian installs them, on a fixed workload: how to run them, and what to count."""

import re
import subprocess
from collections.abc import Callable, Iterable

from guest import Guest

Count = Callable[[str], int]

# An XFS file system on a loop device, and swap on another. The block tools also see what XFS does by itself.
SET_UP = """
    modprobe -a loop xfs 2>/dev/null || true
    truncate -s 320M /tmp/disk; mkfs.xfs -q /tmp/disk; mkdir /tmp/xfs; mount -o loop /tmp/disk /tmp/xfs
    truncate -s 16M /tmp/raw; RAW=$(losetup -f --show /tmp/raw)
    truncate -s 16M /tmp/swap; SWAP=$(losetup -f --show /tmp/swap); mkswap -q $SWAP; swapon $SWAP
    trap 'set +e; kill $(jobs -p) 2>/dev/null; wait; swapoff $SWAP; losetup -d $SWAP $RAW; umount /tmp/xfs
          rm -r /tmp/{xfs,disk,raw,swap}' EXIT
"""

WORK = r"""
    traced tools; traced swap 2>/dev/null
    dd if=$RAW of=/dev/null bs=8k count=9 iflag=direct status=none
    dd if=/dev/zero of=/tmp/xfs/file bs=4k count=11 status=none; sync -f /tmp/xfs
    printf 'true traced\ntrue traced\n' | bash --norc -i >/dev/null 2>&1
    openssl s_client -unix /tmp/tls </dev/null >/dev/null 2>&1
"""

SERVER = """
    openssl s_server -unix /tmp/tls -unlink -key key.pem -cert cert.pem -quiet -www >/dev/null 2>&1 &
"""


def lines(pattern: str) -> Count:
    return lambda text: len(re.findall(pattern, text, re.MULTILINE))


def total(pattern: str) -> Count:
    return lambda text: sum(map(int, re.findall(pattern, text, re.MULTILINE)))


def histogram(name: str) -> Count:
    """All the buckets of the histograms whose names match."""
    return lambda text: total(r" (\d+) \|")("".join(re.findall(rf"{name}: \n((?:[\[(].*\n)+)", text)))


# What to count in each tool's output, and what the workload makes of it. With None it varies, and must be above zero.
TOOLS: dict[str, tuple[Count, int | None]] = {
    "bashreadline": (lines(r" true traced$"), 2),
    "biolatency": (histogram("@usecs"), None),
    "biostacks": (histogram(r"\]"), None),
    "bitesize": (lambda text: total(r"^\[8K, 16K\) +(\d+)")("".join(re.findall(r"@\[dd\]: \n(?:.+\n)+", text))), 9),
    "capable": (lines(r" traced +7 +CAP_SETUID "), 2),
    "cpuwalk": (histogram("@cpu"), None),
    "execsnoop": (lines(r"/bin/true traced-child$"), 4),
    "gethostlatency": (lines(r" traced +\d+ 127\.0\.0\.1$"), 3),
    "killsnoop": (lines(r" traced +18 +\d+ +0$"), 5),
    "loads": (lines(r"load averages: \d+\.\d{3} \d+\.\d{3} \d+\.\d{3}$"), None),
    "opensnoop": (lines(r" traced +(\d+ +0 /dev/null|-1 +2 /no/such/file)$"), 10),
    "pidpersec": (total(r"@: (\d+)$"), None),
    "setuids": (lines(r" traced +0 +set(res)?uid +r?uid=0 .*\(0\)$"), 3),
    "ssllatency": (total(r"^@statF?\[SSL_\w+\]: count (\d+)"), None),
    "sslsnoop": (lines(r" openssl +\d+ +-?\d+ SSL_\w+$"), None),
    "statsnoop": (lines(r" traced +(2 /no/such/file|0 /dev/null)$"), 5),
    "swapin": (total(r"^@\[traced, \d+\]: (\d+)$"), 8),
    "syncsnoop": (lines(r" traced +tracepoint:syscalls:sys_enter_fsync$"), 6),
    "syscount": (total(r"^@process\[traced\]: (\d+)$"), None),
    "threadsnoop": (lines(r" traced +idle_thread$"), 3),
    "vfscount": (total(r"^@\[vfs_statfs.*\]: (\d+)$"), None),
    "vfsstat": (total(r"^@\[vfs_open\]: (\d+)$"), None),
    "writeback": (lines(r" 7:\d+ +\d+ +sync +\d+\.\d{3}$"), None),
    "xfsdist": (histogram(r"@us\[xfs_file_write_iter\]"), 11),
}


def run_tools(guest: Guest, names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Runs them all at once over the workload, and returns what each wrote to its two streams."""
    names = list(names)
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                   "-keyout key.pem -out cert.pem".split(), cwd=guest.folder, check=True, capture_output=True)
    guest.run(f"""{SET_UP} {SERVER} set -m
        for tool in {" ".join(names)}; do
            kstrobe script /usr/sbin/$tool.bt >/tmp/$tool.out 2>/tmp/$tool.err & tracers[$!]=$tool
        done
        for pid in ${{!tracers[@]}}; do
            until test -s /tmp/${{tracers[$pid]}}.out || ! kill -0 $pid 2>/dev/null; do sleep 0.5; done
        done
        {WORK}
        sleep 1.2; kill -INT ${{!tracers[@]}} 2>/dev/null || true; wait ${{!tracers[@]}} || true
        mv /tmp/*.out /tmp/*.err .""", timeout=3600)
    return {name: ((guest.folder / f"{name}.out").read_text(), (guest.folder / f"{name}.err").read_text())
            for name in names}
