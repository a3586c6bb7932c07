# SPDX-License-Identifier: GPL-2.0
"""A recording as tests look at it, through the host's `kstrobe report`."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checkout import BUILD

STOCK = ("6.1", "6.12", "arm64", "arm64-6.12")
RECORD = "kstrobe record --source module"

# For scripts: waits until a recorder or daemon, started in the background with its messages in a file, is sampling.
AWAIT_SAMPLING = 'await_sampling() { until grep -qs sampling "$1"; do kill -0 $!; sleep 0.1; done; }'


@dataclass(frozen=True)
class Stack:
    thread: str
    frames: tuple[str, ...]  # from the root
    weight: int


class Recording:
    def __init__(self, *paths: Path, event: str | None = None) -> None:
        self.arguments = [*map(str, paths), *(["--event", event] if event else [])]

    def report(self, *arguments: str) -> str:
        command = [str(BUILD / "bin" / "kstrobe"), "report", *self.arguments, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8", timeout=120).stdout

    def summary(self, *keys: str) -> Any:
        return json.loads(self.report("--format", "json", *(["--by", ",".join(keys)] if keys else [])))

    def weights(self, key: str) -> dict[Any, int]:
        """Self weight by a label, by function or by binary."""
        weights: dict[Any, int] = {}
        for row in self.summary(key)["rows"]:
            weights[row[key]] = weights.get(row[key], 0) + row["self"]
        return weights

    def stacks(self, *arguments: str) -> list[Stack]:
        stacks = []
        for line in self.report("--format", "folded", *arguments).splitlines():
            names, weight = line.rsplit(" ", 1)
            thread, *frames = names.split(";")
            stacks.append(Stack(thread, tuple(frames), int(weight)))
        return stacks

    def weight_under(self, function: str) -> int:
        return sum(stack.weight for stack in self.stacks() if function in stack.frames)

    def ending_in(self, function: str) -> list[Stack]:
        """The stacks with this leaf. There must be some."""
        stacks = [stack for stack in self.stacks() if stack.frames[-1] == function]
        assert stacks, f"no stack ends in {function}:\n{self.report()}"
        return stacks
