# SPDX-License-Identifier: GPL-2.0
"""sources/guided.go under a Go that has profile-guided optimisation, and what its compiler says of the calls."""

import os
import re
import subprocess
from pathlib import Path

from binaries import SOURCES, line_of
from conda import from_conda

GO_RELEASE = "1.26"


def _at(mark: str, *decisions: str) -> set[tuple[int, str]]:
    return {(line_of(mark, "guided.go"), decision) for decision in decisions}


UNGUIDED = _at("feed", "inlining call to feed")
GUIDED = (UNGUIDED | _at("grind", "inlining call to grind") |
          _at("generic", "inlining call to sift[go.shape.uint64]") |
          _at("pointer", "PGO devirtualizing interface call byPointer.stir to (*spoon).stir",
              "inlining call to (*spoon).stir"))
# With the wrapper in the stacks, these come only by the chance of a sample in the wrapper itself.
BY_VALUE = _at("value", "PGO devirtualizing interface call byValue.stir to paddle.stir", "inlining call to paddle.stir")


class Go:
    """Builds with one `cache` share their work. Compiling the runtime anew takes several seconds."""

    def __init__(self, cache: Path, arch: str = "amd64") -> None:
        self.program = from_conda("go", GO_RELEASE) / "bin" / "go"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(cache), "GOCACHE": str(cache / "go-build"),
                            "GOARCH": arch, "GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}

    def build(self, output: Path, *flags: str, compiler_flags: str = "") -> set[tuple[int, str]]:
        """Returns the calls that were inlined or devirtualised: their lines, and the compiler's words."""
        result = subprocess.run([self.program, "build", f"-gcflags=-m {compiler_flags}", *flags, "-o", output,
                                 SOURCES / "guided.go"], cwd=output.parent, env=self.environment, text=True,
                                stderr=subprocess.PIPE)
        assert result.returncode == 0, result.stderr
        found = re.findall(r"guided\.go:(\d+):\d+: ((?:inlining call|PGO devirtualizing) .*)", result.stderr)
        return {(int(line), decision) for line, decision in found}

    def decisions_by(self, profile: Path) -> set[tuple[int, str]]:
        """Quicker than `go build -pgo`, since the profile is for the program's own package alone."""
        return self.build(profile.with_suffix(".built"), compiler_flags=f"-pgoprofile={profile}")
