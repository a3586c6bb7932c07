# SPDX-License-Identifier: GPL-2.0
"""A throwaway virtual machine that runs shell scripts for the host. tests/vm/run.py is its command line.

    with Guest("6.12") as guest:
        guest.run("insmod $KSTROBE_KO; kstrobe record -a -d 1")
        data = (guest.folder / "kstrobe.out").read_bytes()

It uses the programs and the module as they are; `make guest-KERNEL` builds them.
"""

import shlex
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from checkout import BUILD, TOP, script as run_script
from console import STALE_BREAKPOINT, Console
from qemu import Qemu, machine_options, network_options, secure_boot_options, share_options

KERNELS = ("6.1", "6.12", "debug", "arm64", "arm64-6.12")
BOOT_TIMEOUT_S = 900
JOB_TIMEOUT_S = 480
SUSPICIOUS_S = 30
CARD_ADDRESS = "10.0.2.15"

COMMAND_LINE = "loglevel=5 printk.devkmsg=on panic=-1 oops=panic pty.legacy_count=0"
# On a busy host, an x86 kernel would come to distrust its clocks.
X86_COMMAND_LINE = "console=ttyS0 no_timer_check tsc=reliable"
# At random addresses, an emulator translates each program anew for each run. The two 6.1 kernels still randomize.
FIXED_ADDRESSES = "norandmaps"

TRACEPOINTS = "sched_switch,sched_waking,sched_process_fork,contention_begin,contention_end"

# The guests that tests and the command line know by name, with Guest's arguments for each.
GUESTS: dict[str, dict[str, Any]] = {
    "6.1": {"kernel": "6.1"},
    "6.12": {"kernel": "6.12", "append": FIXED_ADDRESSES},
    # For tests that have the kernel patch its code again and again, which the emulator gets wrong across CPUs.
    "6.12-alone": {"kernel": "6.12", "cpus": 1, "append": FIXED_ADDRESSES},
    # For a browser on the host and a server in the guest.
    "6.12-ports": {"kernel": "6.12", "cpus": 1, "has_ports": True, "append": FIXED_ADDRESSES},
    # KASAN's start and kmemleak's scans take time for each page.
    "debug": {"kernel": "debug", "memory_mb": 1024, "append": FIXED_ADDRESSES},
    "arm64": {"kernel": "arm64"},
    "arm64-6.12": {"kernel": "arm64-6.12", "append": FIXED_ADDRESSES},
    "arm64-icount": {"kernel": "arm64", "cpus": 1, "icount": True, "append": FIXED_ADDRESSES},
    # The soak patches the kernel's code all the time, on several CPUs. They boot on one, which is faster.
    **{name: {"kernel": kernel, "name": name, "cpus": 4, "take_turns": True, "memory_mb": 448,
              "append": f"{FIXED_ADDRESSES} maxcpus=1"}
       for name, kernel in (("debug-soak", "debug"), ("6.12-rt", "6.12-rt"), ("6.1-rt", "6.1-rt"))},
}
NAMES = tuple(GUESTS)


class GuestError(Exception):
    pass


class ScriptFailed(GuestError):
    """The script's status was not zero."""


class KernelReport(GuestError):
    """The kernel printed a warning, a BUG, or the report of one of its checkers."""


class NoVerdict(GuestError):
    """The guest hung or died, and is gone."""


class EmulatorFault(GuestError):
    """
    QEMU can go on running its translation of code that another CPU has patched at that very moment. An x86 kernel
    patches by way of a breakpoint, and then meets one that is not there: 6.12 dies, and 6.1 tries again for ever.
    """


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


class Machine(ABC):
    """
    A QEMU in which agent.sh runs scripts.

    folder, guest_folder  the scripts' working folder, as the host and the guest name it
    healthy               false after a KernelReport, NoVerdict or EmulatorFault

    The console log and the shared files go to `state`, or else to a temporary folder that close() removes.
    """

    icount = False
    # Whether an EmulatorFault would show as a hang.
    _may_stick = False

    def __init__(self, name: str, state: Path | None) -> None:
        self.name = name
        self.healthy = True
        self.jobs_run = 0

        with ExitStack() as cleanup:
            self._state = state or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kstrobe-guest.")))
            self._share = self._state / "share"
            self._jobs = self._share / ".guest"
            self._jobs.mkdir(parents=True)
            self.new_folder()
            self.console = Console(self._state / "console.log")
            self._qemu = self._start()
            cleanup.callback(lambda: self._qemu.kill())
            self._await_verdict(0, BOOT_TIMEOUT_S)
            self._cleanup = cleanup.pop_all()

    @abstractmethod
    def _start(self) -> Qemu:
        """The guest mounts self._share on /share, and its console goes to self.console.path."""

    @abstractmethod
    def _preamble(self) -> str:
        """What comes before each script: one line, so that bash's messages count the script's own lines."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def new_folder(self, prefix: str = "work") -> None:
        """Gives the scripts from now on an empty working folder, which any user of the guest may write."""
        self.folder = Path(tempfile.mkdtemp(prefix=f"{prefix}.", dir=self._share))
        self.folder.chmod(0o777)
        self.guest_folder = PurePosixPath("/share", self.folder.name)

    def run(self, script: str, timeout: float = JOB_TIMEOUT_S, check: bool = True) -> Result:
        """
        Runs the script as root under `bash -e`, so it ends at the first command that fails. What it starts in the
        background lives on. `check` is about its status alone: KernelReport and NoVerdict are always raised.
        """
        self.jobs_run += 1
        number = self.jobs_run
        job = self._jobs / str(number)
        job.with_suffix(".sh").write_text(f"{self._preamble()}; {script}\n", errors="surrogateescape")
        outputs = [job.with_suffix(".out"), job.with_suffix(".err")]
        for output in outputs:
            output.touch()

        def printed() -> list[str]:
            return [output.read_bytes().decode(errors="replace") for output in outputs]

        try:
            if self._qemu.running:
                self._hand_over(number)
            result = Result(self._await_verdict(number, timeout), *printed())
            if check and result.status:
                raise ScriptFailed(f"the script ended with status {result.status} in guest {self.name}")
        except GuestError as error:
            error.args = ("{}\n--- script\n{}\n--- stdout\n{}\n--- stderr\n{}".format(error, script, *printed()),)
            raise
        return result

    def qmp(self, command: str, **arguments: Any) -> Any:
        """Sends one command to QEMU's monitor, such as inject-nmi."""
        return self._qemu.qmp(command, **arguments)

    def _hand_over(self, number: int) -> None:
        if self.icount:
            self.qmp("cont")
        self._qemu.type_line(str(number))

    def _give_up_on_emulator(self, console: str) -> None:
        self.healthy = False
        self._qemu.kill()
        raise EmulatorFault(f"guest {self.name} ran a breakpoint that was not there\n--- console\n{console}")

    def _await_verdict(self, number: int, timeout: float) -> int:
        deadline, next_look = time.monotonic() + timeout, time.monotonic() + SUSPICIOUS_S
        while True:
            running = self._qemu.running
            self.console.read()
            if number in self.console.verdicts or not running or time.monotonic() > deadline:
                break
            if self._may_stick and time.monotonic() > next_look:
                next_look += SUSPICIOUS_S
                if self._qemu.is_stuck_at_a_breakpoint():
                    self._give_up_on_emulator(self.console.tail())
            time.sleep(0.02)

        report = self.console.take_report()
        if STALE_BREAKPOINT.match(report):
            self._give_up_on_emulator(report)
        if number not in self.console.verdicts:
            self.healthy = False
            self._qemu.kill()
            what = f"gave no verdict in {timeout:g} s" if running else "died"
            raise NoVerdict(f"guest {self.name} {what}\n--- console\n{report or self.console.tail()}")

        # Left idle, its clock would race ahead, and take a whole CPU of the host to do so.
        if self.icount:
            self.qmp("stop")
        if report:
            self.healthy = False
            raise KernelReport(f"the kernel of guest {self.name} reported a fault\n--- console\n{report}")
        return self.console.verdicts[number]


class Guest(Machine):
    """
    One of the cache's kernels, over the host's files.

    name, kernel, arch    such as "arm64-icount", "arm64" and "arm64"; the other architecture is "amd64"
    release, module       the kernel's `uname -r`, and the path of its kstrobe.ko (the same on both sides)
    """

    def __init__(self, kernel: str, cpus: int = 2, icount: bool = False, append: str = "", memory_mb: int = 4096,
                 has_ports: bool = False, take_turns: bool = False, secure_boot: bool = False, name: str = "",
                 state: Path | None = None) -> None:
        self.kernel = kernel
        self.arch = "arm64" if kernel.startswith("arm64") else "amd64"
        self.cpus = cpus
        self.icount = icount
        self._may_stick = kernel == "6.1" and cpus > 1
        self._kernel_folder = Path(run_script("kernel.sh", kernel)).resolve()
        self.release = (self._kernel_folder / "release").read_text().strip()
        self.module = BUILD / "kmod" / self.release / "kstrobe.ko"
        self._append = append
        self._hardware = [*machine_options(self.arch, icount, take_turns), "-smp", str(cpus), "-m", str(memory_mb)]
        self._hardware += secure_boot_options() if secure_boot else []
        self._card = network_options(CARD_ADDRESS) if has_ports else []
        super().__init__(name or (f"{kernel}-icount" if icount else kernel), state)

    def forward(self, port: int) -> str:
        """With has_ports: the URL on the host's loopback of a server that listens on the guest's, at this port."""
        self.run(f"""modprobe virtio_net; busybox ifconfig eth0 {CARD_ADDRESS} netmask 255.255.255.0 up
            systemd-socket-activate -l {CARD_ADDRESS}:{port} /lib/systemd/systemd-socket-proxyd 127.0.0.1:{port} &
            until : 2>/dev/null <>/dev/tcp/{CARD_ADDRESS}/{port}; do kill -0 $!; sleep 0.2; done""")
        return f"http://127.0.0.1:{self._qemu.forward(port)}"

    def _start(self) -> Qemu:
        root = Path(run_script("arm64-root.sh")).resolve() if self.arch == "arm64" else "/"
        settings = {"root": root, "checkout": TOP, "build": BUILD, "kernel": self._kernel_folder}
        (self._jobs / "settings").write_text(f"{_assignments(settings)}\n")
        BUILD.mkdir(parents=True, exist_ok=True)
        initramfs = self._state / "initramfs"
        run_script("initramfs.sh", self._kernel_folder, self.arch, initramfs)

        # An emulated PMU's interrupts take so long that perf would lower its rate, until it pauses our counters.
        arm64 = "console=ttyAMA0 sysctl.kernel.perf_cpu_time_max_percent=0"
        # An arm64 kernel would give no sign of an EmulatorFault but to miss a tracepoint, so ours stay switched on.
        if self.cpus > 1:
            arm64 += f" trace_buf_size=16k trace_event={TRACEPOINTS}"
        machine = arm64 if self.arch == "arm64" else X86_COMMAND_LINE
        command_line = f"{machine} {COMMAND_LINE} {self._append}"
        return Qemu([
            *self._hardware,
            "-kernel", str(self._kernel_folder / "vmlinuz"), "-initrd", str(initramfs), "-append", command_line,
            *share_options("host", Path("/"), ",readonly=on"), *share_options("share", self._share),
            *self._card,
        ], self.console.path)

    def _preamble(self) -> str:
        built = BUILD / "arm64" if self.arch == "arm64" else BUILD
        environment = {
            "PATH": f"{built}/bin:{built}/programs:/usr/sbin:/usr/bin:/run/guest",
            "HOME": "/root",
            "LANG": "C.UTF-8",
            "KSTROBE_KO": self.module,
            "KSTROBE_TOP": TOP,
            "KSTROBE_DEBUG_PATH": "/run/debug",
            "KSTROBE_SYMBOL_CACHE": "/run/symbol-cache",
        }
        return f"export {_assignments(environment)}; cd {shlex.quote(str(self.guest_folder))}"


def _assignments(variables: dict[str, Any]) -> str:
    return " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
