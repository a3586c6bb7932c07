# SPDX-License-Identifier: GPL-2.0
"""Strings of a probed program that lie on a disk, and not yet in memory."""

import pytest

# It hands labs() the address of a page that it never touches. MADV_RANDOM makes a fault there wait for the whole read.
POINT_AT_PAGE = """
import ctypes, mmap, sys
pages = mmap.mmap(0, 1 << 20, access=mmap.ACCESS_COPY)
pages.madvise(mmap.MADV_RANDOM)
ctypes.CDLL(None).labs(ctypes.byref(ctypes.c_char.from_buffer(pages, int(sys.argv[1]))), 4711)
"""


@pytest.mark.guests("6.1", "6.12")
def test_string_is_read_from_a_disk_and_a_stalled_one_holds_nothing_up(guest):
    (guest.folder / "point.py").write_text(POINT_AT_PAGE)
    result = guest.run("""
        modprobe -a loop dm_mod
        for word in first second; do printf $word | dd bs=512k conv=sync status=none; done >/tmp/disk
        loop=$(losetup -f --show /tmp/disk)
        dmsetup create slow --noudevsync --table "0 2048 linear $loop 0"; dmsetup mknodes
        exec 7<>/dev/mapper/slow
        trap 'dmsetup resume --noudevsync slow; exec 7>&-; dmsetup remove --retry --noudevsync slow
              losetup -d $loop' EXIT
        show() { kstrobe script -q -e 'uprobe:libc:labs /arg1 == 4711/ { printf("<%s>\\n", str(arg0)); }' \\
            -c "/usr/bin/python3 -IS point.py $1" <&7; }

        show 0
        dmsetup suspend --nolockfs slow
        show 524288""", timeout=240)

    assert result.stdout.split() == ["<first>", "<>"]


@pytest.mark.guests("6.1", "6.12")
def test_page_that_no_advice_reads_is_given_up_at_once(guest):
    """A hole in a file of ramfs. Each of the 200 hits would else wait for a quarter of a second or more."""
    call = POINT_AT_PAGE.splitlines()[-1]
    (guest.folder / "point.py").write_text(POINT_AT_PAGE.replace(call, f"""import resource
before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
for _ in range(200): {call}
print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)"""))
    sleeps, *counted = guest.run("""
        mkdir /tmp/ram; mount -t ramfs none /tmp/ram; trap 'umount /tmp/ram; rmdir /tmp/ram' EXIT
        truncate -s 1M /tmp/ram/hole
        kstrobe script -q -e 'uprobe:libc:labs /arg1 == 4711/ { @[str(arg0)] = count(); }' \\
            -c "/usr/bin/python3 -IS point.py 0" </tmp/ram/hole""").stdout.split()

    assert counted == ["@[]:", "200"]
    assert int(sleeps) < 200 * 100
