# SPDX-License-Identifier: GPL-2.0
"""The flame graph, in Chromium. The stories are in tools/web/test/."""

from stories import run_stories


def test_flame_graph_in_chromium():
    run_stories("flame_graph")
