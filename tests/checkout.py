# SPDX-License-Identifier: GPL-2.0
"""Where the sources and the built files are, and how to bring the built files up to date."""

import os
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
BUILD = (TOP / os.environ.get("KSTROBE_BUILD", "build")).resolve()


class BuildError(Exception):
    pass


def _run(*command: str | Path) -> str:
    # The jobserver of a make above us is out of reach from here.
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MAKELEVEL")}
    result = subprocess.run(command, cwd=TOP, env=environment, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise BuildError(f"`{' '.join(map(str, command))}` failed\n{result.stdout}")
    return result.stdout


def as_make_names_it(path: Path) -> Path:
    """make records its flags and dependencies by name, so each file must be spelt in one way."""
    return path.relative_to(TOP) if path.is_relative_to(TOP) else path


def make(*targets: str | Path) -> None:
    names = (str(as_make_names_it(target)) if isinstance(target, Path) else target for target in targets)
    _run("make", f"-j{len(os.sched_getaffinity(0))}", f"O={as_make_names_it(BUILD)}", *names)


def script(name: str, *arguments: str | Path) -> str:
    """Runs scripts/NAME and returns what it printed."""
    return _run(TOP / "scripts" / name, *arguments).strip()
