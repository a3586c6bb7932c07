# SPDX-License-Identifier: GPL-2.0
"""CPython's frames, between native and kernel ones."""

import re

import pytest

from compiling import SOURCES, compile_for
from conda import from_conda
from recording import AWAIT_SAMPLING, RECORD, Recording

PROGRAM = SOURCES / "mixed.py"
HOT_LINE = next(number for number, text in enumerate(PROGRAM.read_text().splitlines(), 1) if "the hot line" in text)
OURS = re.compile(r"(\S+) \((?:.*mixed\.py|<string>)(?::\d+)?\)")

# In an outline, + stands for a run of native frames.
ROOT = r"\+ <module> main "
RIGHT_OUTLINES = {
    "key": ROOT + r"repeat (short_lived_code \+ <module> made_one )?Scène.sort \+ key( leaf)?( \+)?",
    "fib": ROOT + r"repeat recurse( fib)+( \+)?",
    "enter_kernel": ROOT + r"repeat enter_kernel( \+)?",
    "made_one": ROOT + r"repeat short_lived_code \+ <module> made_one( Scène.sort.*| \+)?",
    "made_two": ROOT + r"repeat short_lived_code \+ <module> made_two( consume( \+( produce.*)?)?| \+)?",
    "compress": r"\+ repeat compress( \+)?",
}


def conda_python(release):
    return f"{from_conda('python', release)}/bin/python"


def outline(stack):
    names = [match[1] if (match := OURS.fullmatch(frame)) else "+" for frame in stack.frames]
    return re.sub(r"\+( \+)+", "+", " ".join(names))


def check_stacks(guest, python, seconds=0.3):
    guest.run(f"{RECORD} -e timer -F 299 --budget 50 -- {python} -S {PROGRAM} {seconds}")
    recording = Recording(guest.folder / "kstrobe.out")
    stacks = recording.stacks("--lines")

    for function, pattern in RIGHT_OUTLINES.items():
        under = [(outline(stack), stack.weight) for stack in stacks if function in outline(stack).split()]
        wrong = [(text, weight) for text, weight in under if not re.fullmatch(pattern, text)]
        # For a few instructions of each entry and exit, the interpreter's own lists are not in order.
        assert sum(weight for _, weight in wrong) < 0.05 * sum(weight for _, weight in under), (function, wrong)

    assert [stack for stack in stacks if "enter_kernel" in outline(stack) and stack.frames[-1].endswith("_[k]")]
    assert [stack for stack in stacks if "compress" in outline(stack) and "deflate" in stack.frames]
    assert f"leaf ({PROGRAM}:{HOT_LINE})" in {frame for stack in stacks for frame in stack.frames}

    deep = max((stack for stack in stacks if "descend repeat" in outline(stack)), key=lambda stack: stack.weight)
    assert re.fullmatch(r"\+( descend){900,} repeat( consume.*| \+)?", outline(deep))
    assert deep.frames[0] == "[truncated]"
    assert not [notice for notice in recording.summary()["notices"] if "Python" in notice]


@pytest.mark.guests("6.1", "6.12")
def test_debians_python(guest):
    check_stacks(guest, "/usr/bin/python3")


@pytest.mark.guests("arm64")
def test_debians_python_on_arm64(guest):
    check_stacks(guest, "python3.11", 0.5)


@pytest.mark.parametrize("release", ["3.12", "3.13", "3.14", "3.14t"])
def test_later_releases(guest, release):
    check_stacks(guest, conda_python(release))


def test_libpython_in_a_forked_child(guest):
    compile_for(guest, "embedded", "embedded.c")
    check_stacks(guest, "./embedded libpython3.11.so.1.0")


def test_brief_runs_keep_their_names_after_they_have_ended(guest):
    """The first run shows kstrobe the interpreter. Each later one has a function of its own, and lives only briefly."""
    guest.run(f"""{AWAIT_SAMPLING}
        {RECORD} -e timer:u -F 299 --budget 50 -- bash -c '
            for name in first run1 run2 run3; do
                /usr/bin/python3 -ISc "def $name(): sum(range(2000000))\n$name()"
                [ $name != first ] || sleep 3
            done'""")

    recording = Recording(guest.folder / "kstrobe.out")
    assert all(recording.weight_under(f"run{number}") for number in (1, 2, 3))


def test_unknown_release_gets_native_frames_and_a_notice(guest):
    result = guest.run(f"{RECORD} -- {conda_python('3.10')} -Sc 'sum(range(5000000))'")

    assert "is CPython 3.10 or older, and shows native frames alone" in result.stderr
    recording = Recording(guest.folder / "kstrobe.out")
    assert recording.weight_under("_PyEval_EvalFrameDefault") > 0
    assert "[python]" not in recording.weights("binary")
