# SPDX-License-Identifier: GPL-2.0
"""Hosts for the tests of fleet control: real daemons with no profile, and simulated ones that only poll."""

import json
import signal
import subprocess
import time
import uuid

from batches import message_class
from checkout import BUILD

FAST = {"poll-interval": "100ms", "timeout": "10m"}
NO_PROFILES = {name: {"enabled": False} for name in ("cpu", "offcpu", "faults")}
OFFERED, WAITING, RUNNING, DONE, REFUSED = range(5)


def message(name):
    return message_class("kstrobe/v1/fleet.proto", name)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def put_config(collector, text):
    return collector.ask("/v1/fleet/config", text.encode(), method="PUT")


def list_hosts(collector, **parameters):
    return {host["name"]: host for host in collector.ask("/v1/fleet/hosts", **parameters).json()["hosts"]}


def start_run(collector, **wish):
    return collector.ask("/v1/fleet/runs", json.dumps(wish).encode())


def show_run(collector, run):
    return collector.ask(f"/v1/fleet/runs/{run}").json()


class SimulatedHost:
    """A test changes `state`, which is the Poll that it sends."""

    def __init__(self, name, *services):
        self.state = message("Poll")(host={"name": name, "instance": str(uuid.uuid4()), "services": services,
                                           "takes_config": True, "takes_runs": True})

    def poll(self, collector):
        answer = collector.ask("/v1/fleet/poll", self.state.SerializeToString())
        assert answer.status == 200, answer.text
        return message("Orders").FromString(answer.body)

    def tell(self, collector, run, state, **more):
        del self.state.host.runs[:]
        self.state.host.runs.add(run=run, state=state, **more)
        return self.poll(collector)


class Daemon:
    """It samples only the processes that a run names, and through perf, so it runs on the host."""

    def __init__(self, folder, collector, name, link=None, **sections):
        self.folder, self.name = folder, name
        self.sections = {"host": name, "spool": {"folder": "spool"}, "control": {"folder": "run"},
                         "capture": {"source": "perf"}, "budget": {"cpu": "100%"}, "profiles": NO_PROFILES,
                         "collector": {"url": collector.url, **(link or {})}, **sections}
        self.start()

    def start(self):
        (self.folder / "kstrobed.yaml").write_text(json.dumps(self.sections))
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", BUILD / "bin/kstrobed", "--config",
                                             "kstrobed.yaml"], cwd=self.folder, stderr=log)
        wait_for(lambda: "batches go to" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def reload(self):
        (self.folder / "kstrobed.yaml").write_text(json.dumps(self.sections))
        self.process.send_signal(signal.SIGHUP)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def status(self):
        return subprocess.check_output([BUILD / "bin/kstrobe", "status", "--socket", "run/control.sock"],
                                       cwd=self.folder, text=True)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
