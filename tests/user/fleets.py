# SPDX-License-Identifier: GPL-2.0
"""The routes of fleet control, and simulated hosts that only poll."""

import json
import uuid

from batches import message_class

FAST = {"poll-interval": "100ms", "timeout": "10m"}
OFFERED, WAITING, RUNNING, DONE, REFUSED = range(5)


def message(name):
    return message_class("kstrobe/v1/fleet.proto", name)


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
