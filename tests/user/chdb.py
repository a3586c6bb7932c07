# SPDX-License-Identifier: GPL-2.0
"""A current ClickHouse on loopback, from npm's chdb, for `make test-chdb`."""

import itertools
import subprocess
from pathlib import Path
from typing import Any, Self

from checkout import script

# The engine takes a shard at its own address for itself, and connects to nothing.
CONFIG = """<clickhouse><tcp_port>9</tcp_port>
<remote_servers><own><shard><replica><host>127.0.0.1</host><port>9</port></replica></shard></own></remote_servers>
</clickhouse>
"""


class Chdb:
    def __init__(self, folder: Path) -> None:
        self.databases = (f"kstrobe_{number}" for number in itertools.count())
        (folder / "config.xml").write_text(CONFIG)
        self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", "node",
                                         Path(__file__).with_name("chdb_server.js"), script("chdb.sh"), folder],
                                        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().strip()
        assert self.url, "chdb_server.js has ended"

    def new_store(self, is_distributed: bool) -> dict[str, Any]:
        return {"place": self.url, "database": next(self.databases), **({"cluster": "own"} if is_distributed else {})}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()
