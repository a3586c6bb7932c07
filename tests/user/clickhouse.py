# SPDX-License-Identifier: GPL-2.0
"""A cluster of Debian's clickhouse-server on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.error
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from collectors import DIRECT

NAME = "fleet"
DRAINING = "draining"  # the same shards, of which the first has no weight
START_TIMEOUT_S = 120

CONFIG = """<yandex>
<logger><level>warning</level><log>{folder}/log</log></logger>
<listen_host>127.0.0.1</listen_host><http_port>{http_port}</http_port><tcp_port>{tcp_port}</tcp_port>
<path>{folder}/data/</path><users_config>users.xml</users_config><timezone>UTC</timezone>
<mark_cache_size>268435456</mark_cache_size>
<remote_servers><{name}>{shards}</{name}><{draining}>{weighted}</{draining}></remote_servers>
</yandex>
"""
SHARD = "<shard><weight>{}</weight><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
USERS = """<yandex>
<profiles><default/></profiles><quotas><default/></quotas>
<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
</default></users>
</yandex>
"""


def reserve_port(held: ExitStack) -> int:
    """Bound but not listening, it is given to nobody who asks for a free port, even while its server is down."""
    holder = held.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def run_sql(url: str, statement: str) -> str:
    try:
        with DIRECT.open(url, statement.encode(), timeout=300) as reply:
            return str(reply.read().decode().strip())
    except urllib.error.HTTPError as refusal:
        raise RuntimeError(refusal.read().decode()) from None


class Shard:
    """One server. Started again, it keeps its ports and its data."""

    def __init__(self, folder: Path, http_port: int, tcp_port: int, all_tcp_ports: list[int]) -> None:
        self.folder, self.url = folder, f"http://127.0.0.1:{http_port}"
        folder.mkdir(parents=True)
        (folder / "users.xml").write_text(USERS)
        (folder / "config.xml").write_text(CONFIG.format(
            folder=folder, http_port=http_port, tcp_port=tcp_port, name=NAME, draining=DRAINING,
            shards="".join(SHARD.format(1, port) for port in all_tcp_ports),
            weighted="".join(SHARD.format(3 * number, port) for number, port in enumerate(all_tcp_ports))))
        self.launch()

    def launch(self) -> None:
        program = shutil.which("clickhouse-server") or "/usr/sbin/clickhouse-server"
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", program,
                                             f"--config-file={self.folder}/config.xml"],
                                            cwd=self.folder, stdout=output, stderr=output)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while True:
            try:
                self.sql("SELECT 1")
                return
            except OSError:
                assert self.process.poll() is None and time.monotonic() < deadline, f"see the logs in {self.folder}"
                time.sleep(0.02)

    def sql(self, statement: str) -> str:
        return run_sql(self.url, statement)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOWAIT)

    def revive(self) -> None:
        """Starts it if it was killed, and thaws it if it is frozen."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
        else:
            self.launch()
        self.wait_until_ready()


class Cluster:
    """Its data and its logs are in `folder`. Collectors talk to the first of its shards."""

    def __init__(self, folder: Path, shards: int = 2) -> None:
        self.databases = (f"kstrobe_{number}" for number in itertools.count())
        self.shards: list[Shard] = []
        with ExitStack() as held:
            tcp_ports = [reserve_port(held) for _ in range(shards)]
            for number, tcp_port in enumerate(tcp_ports, 1):
                self.shards.append(Shard(folder / f"shard-{number}", reserve_port(held), tcp_port, tcp_ports))
                held.callback(self.shards[-1].kill)
            for shard in self.shards:
                shard.wait_until_ready()
            self.held = held.pop_all()

    def new_store(self) -> dict[str, Any]:
        """The `store` section of a collector's config, for a database that does not exist yet."""
        return {"place": self.shards[0].url, "cluster": NAME, "shards": [shard.url for shard in self.shards],
                "database": next(self.databases)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.held.close()
