# SPDX-License-Identifier: GPL-2.0
"""spin tries every order of the steps in ring.pml; and in copies of it that are spoilt, to show that it would tell."""

import re
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("ring.pml").read_text()

# What to replace, with what, and a part of the assertion that must then fail.
FAULTS = {
    "nested writer publishes": ("atomic { writers <= 1 ->", "atomic { true ->", "delivered+1"),
    "head is not read again after leaving": ("{ ring_head == head -> head = 0;", "{ true -> head = 0;", "==kept"),
    "full ring publishes nothing": ("ring_commit(); break", "writers--; break", "==kept"),
    "head is stored and not swapped": ("fits && ring_head == head ->", "fits ->", "delivered+1"),
    "room is a word too large": ("head + SIZE - tail <= WORDS", "head + SIZE - tail <= WORDS + 1", ""),
    "tails are loaded in the other order": ("floor = ring_tail;\n\ttail = control_tail;",
                                            "tail = control_tail;\n\tfloor = ring_tail;", "tail>=floor"),
    "head overtakes the record": ("atomic { write_word(SIZE - 1); serial = 0 };\n\t\t\tring_commit();",
                                  "ring_commit();\n\t\t\tatomic { write_word(SIZE - 1); serial = 0 };", ""),
    "tail overtakes the reading": ("read_word(0) };", "read_word(0); control_tail = tail + size };", "delivered+1"),
    "loss is not counted": ("lost++; ", "", "==kept"),
}

SITUATIONS = {
    "record lies across the end": "head % WORDS + SIZE > WORDS",
    "three writers hold room at once": "writers == 3 && reserved == kept + 3",
    "record comes after a loss": "lost > 0",
}


def verify(folder, old="", new=""):
    assert not old or MODEL.count(old) == 1
    (folder / "ring.pml").write_text(MODEL.replace(old, new))
    subprocess.run(["spin", "-a", "ring.pml"], cwd=folder, check=True)
    # The reduction of partial orders does not hold with `provided`.
    subprocess.run(["gcc", "-w", "-DSAFETY", "-DNOREDUCE", "pan.c", "-o", "pan"], cwd=folder, check=True)
    return subprocess.run(["./pan", "-w21"], cwd=folder, stdout=subprocess.PIPE, text=True).stdout


def violated_in(report):
    return re.search(r"^pan:1: assertion violated (.*)", report, re.MULTILINE)[1]


def test_records_are_read_whole_once_and_in_order(tmp_path):
    report = verify(tmp_path)

    assert "errors: 0" in report and "too small" not in report and "not completed" not in report, report
    assert re.findall(r'state \d+, "(.*)"', report) == ["-end-"], "only the writers' end may be out of reach"


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_caught(tmp_path, fault):
    old, new, assertion = FAULTS[fault]
    assert assertion in violated_in(verify(tmp_path, old, new))


@pytest.mark.parametrize("situation", SITUATIONS)
def test_model_reaches(tmp_path, situation):
    watched = f"fits -> bool is_met = {SITUATIONS[situation]}; assert(!is_met); write_word(0)"
    assert "is_met" in violated_in(verify(tmp_path, "fits -> write_word(0)", watched))
