# SPDX-License-Identifier: GPL-2.0
"""`kstrobe diff`, on files and on a collector."""

import json
import random
import time

import pytest
from pytest import approx

from batches import Builder, Frame
from versions import version

CROSSED = 3


@pytest.fixture
def diff(kstrobe, tmp_path):
    """Of builders, or of the texts of folded stacks."""
    def run(before, after, *options):
        for name, side in ("before", before), ("after", after):
            (tmp_path / name).write_bytes(side.encode() if isinstance(side, str) else side.framed())
        return kstrobe("diff", tmp_path / "before", tmp_path / "after", *options, check=False)
    return run


def changes(result, key="function"):
    return {row[key]: row["self"] for row in json.loads(result.stdout)["rows"]}


def moved(result):
    return {name: round(own["change"], 2) for name, own in changes(result).items() if own["significant"]}


def test_slower_function_comes_first_and_fails_the_run(diff):
    result = diff(version("aa"), version("bb", {"parse": 1.2}), "--fail-above", "5%")

    first = next(line for line in result.stdout.splitlines() if "% to " in line).split()
    assert (first[:3], first[-1]) == (["20.00%", "23.08%", "+20.0%!"], "parse")
    assert result.returncode == CROSSED and "crosses the threshold of 5%: parse: self +20.0% (" in result.stderr


@pytest.mark.parametrize("slower, options, status", [
    ({}, [], 0), ({"parse": 1.2}, ["--fail-above", "50%"], 0), ({"parse": 0.5}, [], 0), ({"tiny": 2}, [], 0),
    ({"tiny": 2}, ["--min-share", "0.1%"], CROSSED), ({"parse": 1.2}, ["--where", "function != parse"], 0)])
def test_only_a_large_enough_growth_of_a_large_enough_row_fails(diff, slower, options, status):
    assert diff(version("aa"), version("bb", slower), "--fail-above", "5%", *options).returncode == status


def test_function_that_gets_faster_does_not_make_the_others_slower(diff):
    assert moved(diff(version("aa"), version("bb", {"render": 0.5}), "-f", "json")) == {"render": -0.5}


def test_weights_undo_the_rate_and_fewer_samples_widen_the_interval(diff):
    fine, coarse = (changes(diff(version("aa"), version("aa", period=period), "-f", "json"))["parse"]
                    for period in (1000, 100_000))

    assert (fine["change"], coarse["change"]) == approx((0, 0), abs=1e-6)
    assert coarse["low"] < 5 * fine["low"] < 0 < 5 * fine["high"] < coarse["high"]


def test_all_getting_slower_shows_in_sums_and_rates_but_not_in_shares(diff):
    before, after = version("aa"), version("bb", dict.fromkeys(["parse", "render", "pack", "log", "tiny"], 1.5))
    after.message.duration_ns *= 3

    assert {scale: moved(diff(before, after, "-f", "json", "--scale", scale)).get("parse")
            for scale in ("share", "sum", "rate")} == {"share": None, "sum": 0.5, "rate": -0.5}


def test_new_and_gone_functions(diff):
    result = diff("main;old 500\nmain;a 900\nmain;b 900\nmain;c 900\n",
                  "\ufeffmain;fresh 500\r\n\r\nmain;a 900\r\nmain;b 900\r\nmain;c 900\r\n", "--fail-above", "5%")

    rows = {line.split()[-1]: line.split()[2] for line in result.stdout.splitlines()
            if "% to " in line or " any " in line}
    assert (rows["fresh"], rows["old"], rows["a"], result.returncode) == ("new!", "gone*", "+0.0%", CROSSED)


def test_unnamed_code_of_two_builds_is_not_compared_by_offset(diff):
    before, after = (version(build).add([Frame(binary="/usr/bin/app", offset=offset, build_id=build)], 9 * 10**6, 9000)
                     for build, offset in (("aa", 16), ("bb", 48)))
    result = diff(before, after, "-f", "json", "--fail-above", "5%")

    assert result.returncode == 0 and changes(result)["app+?"]["change"] == approx(0, abs=1e-6)


@pytest.mark.parametrize("sides", [["--before", "host == a", "--after", "host == b"], ["--after", "host == b"],
                                   ["--before", "binary == aa", "--after", "binary == BB"], ["--since", "@2000"]])
def test_sides_of_one_file_by_label_build_or_time(kstrobe, tmp_path, sides):
    (tmp_path / "a").write_bytes(version("aa", seconds=1000).framed() +
                                 version("bb", {"pack": 1.3}, seconds=3000, host="b").framed())

    assert moved(kstrobe("diff", tmp_path / "a", "-f", "json", *sides)) == {"pack": 0.3}


@pytest.mark.parametrize("before, after, options, message", [
    (version("aa"), Builder().series("page-faults", "count").add(["f"], 1), [], "only one event"),
    (version("aa"), version("bb"), ["--where", "function == none"], "before has no samples"),
    (version("aa"), version("bb"), ["--fail-above", "much"], "--fail-above"),
    (version("aa"), version("bb"), ["--confidence", "10%"], "from 50% up"),
    (version("aa"), version("bb"), ["--by", "time(1s)"], "no --by time"),
    ("f 900000000\n", "f 990000000\n", ["--fail-above", "5%"], "--sample-weight"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_compared_is_refused_and_is_no_regression(diff, before, after, options, message):
    result = diff(before, after, *options)
    assert result.returncode == 2 and message in result.stderr


def test_names_stay_text_on_a_terminal(diff):
    before, after = (version("aa").add(["a\x1b[2Jb"], count * 1000, count) for count in (3000, 9000))
    result = diff(before, after, "--fail-above", "5%")

    assert result.returncode == CROSSED and "[2Jb" in result.stdout and "\x1b" not in result.stdout + result.stderr


def draw(dice, slowdown):
    """About 200,000 samples. `target` has a fifth, and 300 others share the rest by Zipf's law."""
    shares = {f"f{rank}": 0.8 / rank / 6.2827 for rank in range(1, 301)} | {"target": 0.2 * slowdown}
    means = {name: 200_000 * share / sum(shares.values()) for name, share in shares.items()}
    return "".join(f"main;part{len(name)};{name} {round(dice.gauss(mean, mean**0.5))}\n"
                   for name, mean in means.items())


def test_finds_a_slowdown_of_5_percent_and_raises_few_false_alarms(diff):
    dice = random.Random(6)
    slowed, unchanged = ([diff(draw(dice, 1), draw(dice, slowdown), "--fail-above", "5%", "-f", "json")
                          for _ in range(100)] for slowdown in (1.05, 1))

    found = sum(result.returncode == CROSSED and changes(result)["target"]["crosses"] for result in slowed)
    covered = sum(own["low"] <= 0.05 <= own["high"] for own in (changes(result)["target"] for result in slowed))
    alarms = sum(result.returncode != 0 or bool(moved(result)) for result in unchanged)
    print(f"found {found}, inside the interval {covered}, false alarms {alarms}")
    assert found >= 90 and covered >= 95 and alarms < 5


def test_collector_compares_times_and_labels(collector, kstrobe):
    now = time.time()
    for batch in (version("aa", seconds=now - 900), version("aa", seconds=now - 300, period=5000),
                  version("bb", {"pack": 1.6}, seconds=now - 300, host="b")):
        assert collector.ask("/v1/batches", batch.framed()).status == 204

    by_time = kstrobe("diff", "--server", collector.url, "--fail-above", "5%", "-f", "json", check=False)
    assert (by_time.returncode, moved(by_time)) == (CROSSED, {"pack": 0.3})
    assert collector.ask("/v1/diff", **{"fail-above": "5%"}).json()["rows"] == json.loads(by_time.stdout)["rows"]
    assert moved(kstrobe("diff", "--server", collector.url, "--after", "host == b", "-f", "json")) == {"pack": 0.6}
    assert collector.ask("/v1/diff", since="1h").status == 404
    assert collector.ask("/v1/diff", scale="sideways").status == 400
