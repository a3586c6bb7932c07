# SPDX-License-Identifier: GPL-2.0
"""The viewer in Chromium, on made-up profiles. tests/vm/test_web.py has it on the module's recordings."""

from batches import MARKER, Builder, Frame, named
from stories import run_stories

NAME = """</script><img src=x onerror="alert(1)">&amp 'or' \\"""


def labels(text, number):
    return {"service": text, "thread": text, "executable": f"/bin/{text}", "pid": number, "file": text, NAME: text}


def test_odd_names_and_states(tmp_path):
    odd = Builder(notices=[NAME]).series(losses=[{"cause": "ring_full", "samples": 5, "weight": 500}])
    odd.add([Frame(((NAME, NAME, 3),), f"/lib/{NAME.replace('/', '')}.so")], 3000, 30, **labels(NAME, 7))
    odd.add([named("[incomplete]", "", MARKER), "parse"], 1000, 10, **labels("other", 8))
    timed = Builder().series().add(["main"], 1000, pid=1, tid=1, thread="app").at(5000)
    run_stories("viewer", name=NAME, odd=odd.save(tmp_path / "odd"), timed=timed.save(tmp_path / "timed"))


def test_trees_that_the_browser_makes():
    run_stories("trees")


def test_figures_are_rounded_as_by_the_commands():
    run_stories("rounding")


def test_bars_of_the_chart_over_time():
    run_stories("charts")
