# SPDX-License-Identifier: GPL-2.0
"""No fault of a cmocka program goes uncounted."""

import subprocess

import pytest

from cmocka_cases import run_program

PROGRAM = """
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <cmocka.h>

static char *volatile block;
static volatile int number = INT_MAX;

static void first(void **state) { }
static void second(void **state) { BODY; }

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(first), cmocka_unit_test(second) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


@pytest.mark.parametrize("body, outcomes, detail", [
    ("", ["passed"], ""),
    ("skip()", ["skipped"], ""),
    ("assert_int_equal(1, 2)", ["failed"], "0x1 != 0x2"),
    ("block = malloc(1); block[1] = 0", ["failed"], "heap-buffer-overflow"),
    ("number++", ["failed"], "signed integer overflow"),
    ("exit(0)", ["failed"], "the program ended in this case"),
    ("for (int i = 0; i < 9; i++) block = malloc(1)", ["passed", "failed"], "detected memory leaks"),
])
def test_outcome(tmp_path, body, outcomes, detail):
    program = tmp_path / "program"
    subprocess.run(["gcc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", f"-DBODY={body}", "-xc", "-",
                    "-o", program, "-lcmocka"], input=PROGRAM, text=True, check=True)

    cases = run_program(program)

    assert [case.outcome for case in cases] == ["passed", *outcomes]
    assert detail in cases[-1].detail
