# SPDX-License-Identifier: GPL-2.0
"""Strings and code of a probed program that lie on a disk, and not yet in memory."""

import pytest

# It hands labs() the address of a page that it never touches. MADV_RANDOM makes a fault there wait for the whole read.
POINT_AT_PAGE = """
import ctypes, mmap, sys
pages = mmap.mmap(0, 1 << 20, access=mmap.ACCESS_COPY)
pages.madvise(mmap.MADV_RANDOM)
ctypes.CDLL(None).labs(ctypes.byref(ctypes.c_char.from_buffer(pages, int(sys.argv[1]))), 4711)
"""

# /tmp/disk, of 1 MiB, as /dev/mapper/slow. The script's release() lets go of it.
ATTACH_DISK = """
    modprobe -a loop dm_mod
    loop=$(losetup -f --show /tmp/disk)
    dmsetup create slow --noudevsync --table "0 2048 linear $loop 0"; dmsetup mknodes
    trap 'dmsetup resume --noudevsync slow; release; dmsetup remove --retry --noudevsync slow
          losetup -d $loop; rm /tmp/disk' EXIT
"""


@pytest.mark.guests("6.1", "6.12")
def test_string_is_read_from_a_disk_and_a_stalled_one_holds_nothing_up(guest):
    (guest.folder / "point.py").write_text(POINT_AT_PAGE)
    result = guest.run(f"""
        for word in first second; do printf $word | dd bs=512k conv=sync status=none; done >/tmp/disk
        {ATTACH_DISK}
        exec 7<>/dev/mapper/slow
        release() {{ exec 7>&-; }}
        show() {{ kstrobe script -q -e 'uprobe:libc:labs /arg1 == 4711/ {{ printf("<%s>\\n", str(arg0)); }}' \\
            -c "/usr/bin/python3 -IS point.py $1" <&7; }}

        show 0
        dmsetup suspend --nolockfs slow
        show 524288""", timeout=240)

    assert result.stdout.split() == ["<first>", "<>"]


def test_kill_ends_the_placing_of_a_probe_on_a_stalled_disk(guest, monkeypatch):
    """Until then nothing can fork, so the shell watches with its builtins."""
    monkeypatch.setattr(guest.console, "expects_leaked_uprobe", True)
    result = guest.run(f"""
        mkdir /tmp/files; head -c 256k /dev/urandom >/tmp/files/code
        mkfs.ext4 -q -O ^has_journal -d /tmp/files /tmp/disk 1M >&2
        {ATTACH_DISK}
        modprobe ext4; mount -o ro /dev/mapper/slow /tmp/files; test -s /tmp/files/code
        release() {{ umount /tmp/files; rm -r /tmp/files; }}
        is_stalled() {{
            for task in /proc/[0-9]*; do
                read -r name <$task/comm && [[ $name == kstrobe_probe ]] || continue
                read -r place <$task/wchan; [[ $place == folio_wait* ]] && return
            done
            false
        }}

        dmsetup suspend --nolockfs slow
        device_kills /tmp/files/code &
        until is_stalled 2>/dev/null; do :; done
        kill -KILL $!
        wait $! || echo $?""", timeout=180)

    assert result.stdout == "137\n"
