# SPDX-License-Identifier: GPL-2.0
"""The callers and callees of one function."""

import json

import pytest

from batches import KERNEL, Builder, Frame, named, typical


def neighbours(kstrobe, path, name, *options):
    report = json.loads(kstrobe("report", path, "--function", name, "--format", "json", *options).stdout)
    (row,) = report["rows"]
    return (row["self"], row["total"],
            *([(call["function"], call["total"]) for call in report[side]] for side in ("callers", "callees")))


def test_table_has_the_function_then_its_callers_and_callees(kstrobe, tmp_path):
    path = typical().save(tmp_path / "a")

    assert kstrobe("report", path, "--function", "write").stdout.splitlines()[5:] == [
        " of all   of it        weight  write",
        " 25.00% 100.00%      250.0 ms  total",
        "  0.00%   0.00%          0 ns  self",
        "",
        "Callers:",
        " 25.00% 100.00%      250.0 ms  main",
        "",
        "Callees:",
        " 25.00% 100.00%      250.0 ms  ksys_write [k]"]


def test_a_call_that_recurs_counts_once_for_its_stack(kstrobe, tmp_path):
    path = (Builder().series()
            .add(["main", "f", "f", "f", "leaf"], 1).add(["main", "f", "g", "f", "g", "f"], 10)
            .add(["main", "f", "g"], 100).add(["f"], 1000).add(["main", "g"], 10000).save(tmp_path / "a"))

    assert neighbours(kstrobe, path, "f") == (1010, 1111, [("main", 111), ("g", 10), ("f", 1)],
                                              [("g", 110), ("f", 1), ("leaf", 1)])
    assert neighbours(kstrobe, path, "f", "--value", "samples")[:2] == (2, 4)


def test_inlined_function_is_called_by_its_host(kstrobe, tmp_path):
    path = typical().save(tmp_path / "a")

    assert neighbours(kstrobe, path, "mid") == (0, 6e8, [("main", 6e8)], [("hot", 6e8)])
    assert neighbours(kstrobe, path, "hot", "--lines") == (6e8, 6e8, [("mid (app.c:20)", 6e8)], [])


def test_names_are_those_that_where_takes(kstrobe, tmp_path):
    builder = (Builder().series().add(["a", "ns::f(int)"], 1).add(["b", "ns::f(char)"], 2).add(["c", "read"], 4)
               .add(["d", named("read", "[kernel]", KERNEL)], 8).add(["e", Frame(binary="/bin/xz", offset=31)], 16))
    builder.message.strings.append("_ZN2ns1fEi")
    builder.message.functions.linkage_name[1] = len(builder.message.strings)
    builder.message.strings.append("_ZN2ns1fEc")
    builder.message.functions.linkage_name[3] = len(builder.message.strings)
    path = builder.save(tmp_path / "a")
    totals = {"ns::f": 3, "ns::f(int)": 1, "_ZN2ns1fEc": 2, "read": 12, "read_[k]": 8, "read [k]": 8, "xz+0x1f": 16}

    for name, total in totals.items():
        assert neighbours(kstrobe, path, name)[1] == total, name
        assert f" {total} ns  total" in kstrobe("report", path, "--function", name).stdout, name


def test_names_cannot_steer_the_terminal(kstrobe, tmp_path):
    path = Builder().series().add(["\x1b[1m", "\x1b[2m", "\x1b[3m"], 1).save(tmp_path / "a")
    table = kstrobe("report", path, "--function", "\x1b[2m").stdout

    assert "\x1b" not in table and table.count("\\x1b") == 3


@pytest.mark.parametrize("options, message", [
    (["--function", "absent"], "no sample of timer has a function 'absent'"),
    (["--function", "all"], "no sample of timer has a function 'all'"),
    (["--format", "callers"], "needs --function"),
    (["--function", "hot", "--format", "html"], "goes with --format callers or json"),
    (["--function", "hot", "--by", "pid"], "takes no --by"),
])
def test_wrong_usage(kstrobe, tmp_path, options, message):
    result = kstrobe("report", typical().save(tmp_path / "a"), *options, check=False)

    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
