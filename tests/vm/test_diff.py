# SPDX-License-Identifier: GPL-2.0
"""Two builds of a program, recorded through the module and compared."""

import json

import pytest
from pytest import approx

from compiling import compile_for


@pytest.mark.guests("6.12")
def test_function_that_takes_twice_as_long_is_found_across_two_rates(guest):
    for name, parse_ms in ("old", 25), ("new", 50):
        (guest.folder / name).mkdir()
        compile_for(guest, f"{name}/app", f"-DPARSE_MS={parse_ms} two_builds.c")

    result = guest.run("""
        kstrobe record --source module -e timer -F 999 -o old.out -- old/app
        kstrobe record --source module -e timer -F 499 -o new.out -- new/app
        kstrobe diff old.out new.out --fail-above 20% -f json >diff.json || echo status $?""")

    rows = json.loads((guest.folder / "diff.json").read_text())["rows"]
    first = next(row for row in rows if row["kind"] == "user")
    assert first["self"]["change"] == approx(1, abs=0.3)
    assert (first["function"], first["self"]["crosses"]) == ("parse", True) and "status 3" in result.stdout
