# SPDX-License-Identifier: GPL-2.0
"""Runs the stories of tools/web/test/, which drive Chromium."""

import json
import re
import shutil
import subprocess
from typing import Any

from checkout import BUILD, TOP, make


def run_script(name: str, /, **facts: Any) -> subprocess.CompletedProcess[str]:
    """The script gets `facts` as JSON, with paths as text."""
    make("web-modules")
    chromium = shutil.which("chromium")
    assert chromium, "there is no chromium on PATH; `scripts/deps.sh test` installs it"

    given = json.dumps({"chromium": chromium, "kstrobe": BUILD / "bin" / "kstrobe", **facts}, default=str)
    return subprocess.run(["node", TOP / "tools" / "web" / "test" / f"{name}.js", given],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)


def run_stories(name: str, /, **facts: Any) -> None:
    result = run_script(name, **facts)
    assert result.returncode == 0, result.stdout
    assert re.search(r"^# pass [1-9]", result.stdout, re.MULTILINE), result.stdout
