# SPDX-License-Identifier: GPL-2.0
"""A QEMU process: its command line, its serial input and its QMP monitor."""

import json
import os
import re
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any


def kvm_works() -> bool:
    """A /dev/kvm without the processor's support behind it cannot boot an ordinary kernel."""
    return (
        os.environ.get("KSTROBE_ACCEL") != "tcg"
        and re.search(r"^flags\b.*\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text(), re.MULTILINE) is not None
        and os.access("/dev/kvm", os.R_OK | os.W_OK)
    )


def machine_options(arch: str, icount: bool, take_turns: bool) -> list[str]:
    tcg = ["-accel", "tcg,thread=multi"]
    if icount:
        # One guest nanosecond is one instruction, and idle time is skipped.
        tcg = ["-accel", "tcg", "-icount", "shift=0,sleep=off"]
    elif take_turns:
        # On one thread, no CPU runs code that another is patching. The clock goes by instructions, at about the speed
        # of real time, so a busy host can neither starve the guest nor show as a stall in it.
        tcg = ["-accel", "tcg", "-icount", "shift=1"]
    if arch == "arm64":
        return ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72,pmu=on", *tcg]

    # The default machine computes its interrupt routes in ACPI bytecode, which takes the debug kernel minutes.
    x86 = ["qemu-system-x86_64", "-M", "q35"]
    # No x86 guest has a PMU, so tests see the same machine either way.
    if not icount and kvm_works():
        return [*x86, "-accel", "kvm", "-cpu", "host,pmu=off"]
    # With erms or fsrm, a block copy would count as one instruction for each byte.
    return [*x86, "-cpu", "max,la57=off,erms=off,fsrm=off", *tcg]


def secure_boot_options() -> list[str]:
    """Debian's OVMF with keys enrolled. It starts QEMU's kernel without shim, and tells it that Secure Boot is on."""
    flash = "if=pflash,format=raw,file=/usr/share/OVMF"
    return ["-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
            "-drive", f"{flash}/OVMF_CODE_4M.ms.fd,readonly=on", "-drive", f"{flash}/OVMF_VARS_4M.ms.fd,snapshot=on"]


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def share_options(tag: str, path: Path, extra: str = "") -> list[str]:
    return ["-virtfs", f"local,path={_escaped(path)},mount_tag={tag},security_model=none,multidevs=remap{extra}"]


def disk_options(image: Path) -> list[str]:
    return ["-drive", f"file={_escaped(image)},format=raw,if=virtio,cache=unsafe"]


def network_options(guest_address: str) -> list[str]:
    """A card that leads nowhere. Only Qemu.forward() lets anything in."""
    return ["-netdev", f"user,id=ports,restrict=on,ipv6=off,dhcpstart={guest_address}",
            "-device", "virtio-net-pci,netdev=ports,romfile="]


class Qemu:
    """Starts QEMU with its serial output and its own messages going to `log`. It dies with the calling thread."""

    def __init__(self, options: list[str], log: Path) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs, log.open("ab") as output:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *options,
                 "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio",
                 "-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "chardev=qmp,mode=control"],
                stdin=subprocess.PIPE, stdout=output, stderr=output, bufsize=0,
                pass_fds=[theirs.fileno()], start_new_session=True)
            ours.settimeout(30)
            self._monitor = ours.makefile("rw")
        self._greeted = False
        self._interrupt_log = log.with_name("interrupts.log")

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def type_line(self, text: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{text}\n".encode())

    def qmp(self, command: str, /, **arguments: Any) -> Any:
        if not self._greeted:
            self._greeted = True
            self.qmp("qmp_capabilities")
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
        for line in self._monitor:
            reply = json.loads(line)
            if "return" in reply:
                return reply["return"]
            if "error" in reply:
                raise RuntimeError(f"QEMU refused {command}: {reply['error']['desc']}")
        raise RuntimeError(f"QEMU ended before it answered {command}")

    def forward(self, guest_port: int) -> int:
        """Returns a port on the host's loopback that leads to this one of the guest's card."""
        self.qmp("human-monitor-command", **{"command-line": f"hostfwd_add tcp:127.0.0.1:0-:{guest_port}"})
        table = self.qmp("human-monitor-command", **{"command-line": "info usernet"})
        return int(re.findall(rf"HOST_FORWARD.* 127\.0\.0\.1 +(\d+) +\S+ +{guest_port} ", table)[0])

    def _breakpoints_being_hit(self) -> set[str]:
        """The addresses at which an emulated x86 kernel traps over and over."""
        for command, seconds in (f"logfile {self._interrupt_log}", 0), ("log int", 0.1), ("log none", 0):
            self.qmp("human-monitor-command", **{"command-line": command})
            time.sleep(seconds)
        hits = Counter(re.findall(r" v=03 .* cpl=0 IP=(\S+)", self._interrupt_log.read_text()))
        self._interrupt_log.unlink()
        return {address for address, count in hits.items() if count >= 10}

    def is_stuck_at_a_breakpoint(self) -> bool:
        """One that patching has set is gone within milliseconds."""
        first = self._breakpoints_being_hit()
        if first:
            time.sleep(2)
        return bool(first and first & self._breakpoints_being_hit())

    def kill(self) -> None:
        with self.process:
            self.process.kill()
        self._monitor.close()
