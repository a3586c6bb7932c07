# SPDX-License-Identifier: GPL-2.0
"""A kstrobe-collector on loopback, for tests and benchmarks."""

import json
import re
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Self

from checkout import BUILD

PROGRAM = BUILD / "bin" / "kstrobe-collector"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Answer:
    status: int
    body: bytes
    headers: Message

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        assert self.status == 200, self.text
        return json.loads(self.body)


class Collector:
    """Its config and its log are in `folder`. Keywords are the config's sections. Started again, it keeps its port."""

    def __init__(self, folder: Path, program: Path = PROGRAM, **sections: Any) -> None:
        self.folder, self.program = folder, program
        self.sections = {"store": {"place": "store"}, **sections}
        self.address = "127.0.0.1:0"
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self) -> None:
        config = self.folder / "collector.yaml"
        config.write_text(json.dumps(self.sections))
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", self.program, "--config", config,
                                             "--listen", self.address], stderr=log)
        while not (found := re.search(r"listening on (\w+://(\S+))\n", self.log)):
            assert self.process.poll() is None, self.log
            time.sleep(0.01)
        self.url, self.address = found.groups()

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def ask(self, path: str, body: bytes | None = None, /, method: str | None = None,
            headers: dict[str, str] | None = None, **parameters: Any) -> Answer:
        """A parameter may be a list."""
        query = "?" + urllib.parse.urlencode(parameters, doseq=True) if parameters else ""
        request = urllib.request.Request(self.url + path + query, body, headers or {}, method=method)
        try:
            with DIRECT.open(request, timeout=300) as reply:
                return Answer(reply.status, reply.read(), reply.headers)
        except urllib.error.HTTPError as refusal:
            return Answer(refusal.code, refusal.read(), refusal.headers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            self.stop()
