# SPDX-License-Identifier: GPL-2.0
"""A guest that boots a Debian 12 of its own from a disk, with Debian's initramfs, and systemd as process 1."""

from pathlib import Path

from checkout import script
from guest import BOOT_TIMEOUT_S, COMMAND_LINE, FIXED_ADDRESSES, X86_COMMAND_LINE, Machine
from qemu import Qemu, disk_options, machine_options, share_options


class DebianGuest(Machine):
    """Of the host's files it has only the share and these packages, in build/deb/ of the scripts' working folder."""

    def __init__(self, packages: list[Path], state: Path) -> None:
        script("debian-disk.sh", state, *packages)
        super().__init__("debian", state)

    def reboot(self) -> None:
        self.run("systemd-run --on-active=1 systemctl reboot")
        self._qemu.process.wait(BOOT_TIMEOUT_S)
        self._qemu.kill()
        del self.console.verdicts[0]
        self._qemu = self._start()
        self._await_verdict(0, BOOT_TIMEOUT_S)

    def _start(self) -> Qemu:
        # systemd makes the kernel patch its code, which an emulator gets right only with one CPU.
        return Qemu([
            *machine_options("amd64", icount=False, take_turns=False), "-m", "2048",
            "-kernel", str(self._state / "vmlinuz"), "-initrd", str(self._state / "initrd.img"),
            "-append", f"root=/dev/vda {X86_COMMAND_LINE} {COMMAND_LINE} {FIXED_ADDRESSES} systemd.show_status=no",
            *disk_options(self._state / "disk"), *share_options("share", self._share),
        ], self.console.path)

    def _preamble(self) -> str:
        return "export HOME=/root LANG=C.UTF-8; cd"
