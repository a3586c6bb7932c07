# SPDX-License-Identifier: GPL-2.0
"""A kstrobed on the host. It has no profile, and samples through perf only the processes that it is told to."""

import json
import re
import signal
import subprocess

from batches import zstd
from checkout import BUILD
from waiting import wait_for

NO_PROFILES = {name: {"enabled": False} for name in ("cpu", "offcpu", "faults")}


def frame_of(builder):
    """A daemon's frames state their size."""
    return zstd(builder.plain(), f"--stream-size={len(builder.plain())}")


def fill_spool(folder, *frames, number=1):
    """As a daemon would have left it. Each is a Builder, or bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{number:08}-20250301T000000Z.kstrobe"
    path.write_bytes(b"".join(frame if isinstance(frame, bytes) else frame_of(frame) for frame in frames))
    return path


class Daemon:
    """Its config, log and spool are in `folder`. Keywords are the config's sections."""

    def __init__(self, folder, *flags, **sections):
        self.folder, self.flags = folder, [str(flag) for flag in flags]
        self.socket = folder / "run/control.sock"
        self.sections = {"spool": {"folder": "spool"}, "control": {"folder": "run"}, "capture": {"source": "perf"},
                         "budget": {"cpu": "100%"}, "profiles": NO_PROFILES, **sections}
        self.start()

    def start(self):
        (self.folder / "kstrobed.yaml").write_text(json.dumps(self.sections))
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", BUILD / "bin/kstrobed", "--config",
                                             "kstrobed.yaml", *self.flags], cwd=self.folder, stderr=log)
        wait_for(lambda: "batches go to" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def reload(self):
        (self.folder / "kstrobed.yaml").write_text(json.dumps(self.sections))
        self.process.send_signal(signal.SIGHUP)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ask_status(self, *flags):
        return subprocess.check_output([BUILD / "bin/kstrobe", "status", "--socket", "run/control.sock", *flags],
                                       cwd=self.folder, text=True)

    @property
    def status(self):
        return self.ask_status()

    def pushed(self, sink):
        """That sink's metrics, without `kstrobe_push_` and `_total`."""
        found = re.findall(rf'^kstrobe_push_(\w+?)(?:_total)?{{sink="{sink}"}} (\S+)$',
                           self.ask_status("--format", "prometheus"), re.MULTILINE)
        return {name: float(value) for name, value in found}

    def await_pushed(self, sink, **least):
        """Its metrics, once they have reached these."""
        def reached():
            figures = self.pushed(sink)
            return all(figures.get(name, 0) >= value for name, value in least.items()) and figures
        return wait_for(reached)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()
