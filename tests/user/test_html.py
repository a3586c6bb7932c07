# SPDX-License-Identifier: GPL-2.0
"""The flame graph, in Chromium. The stories are in tools/web/test/."""

import re
import shutil
import subprocess

from checkout import TOP, make


def test_flame_graph_in_chromium(kstrobe):
    make("web-modules")
    chromium = shutil.which("chromium")
    assert chromium, "there is no chromium on PATH; `scripts/deps.sh test` installs it"

    stories = TOP / "tools" / "web" / "test" / "flame_graph.js"
    result = subprocess.run(["node", stories, chromium, kstrobe.path],
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600)
    assert result.returncode == 0, result.stdout
    assert re.search(r"^# pass [1-9]", result.stdout, re.MULTILINE), result.stdout
