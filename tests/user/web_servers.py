# SPDX-License-Identifier: GPL-2.0
"""A `kstrobe web` on loopback."""

import subprocess

from checkout import BUILD
from collectors import Collector


class WebServer:
    ask = Collector.ask

    def __init__(self, *arguments, program=BUILD / "bin/kstrobe", **options):
        self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", "env", "--default-signal=INT", program,
                                         "web", *arguments], stdout=subprocess.PIPE, text=True, **options)
        with self.process.stdout as printed:
            self.url = printed.readline().removesuffix("/\n")
        assert self.url.startswith("http://")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(60) == 0
