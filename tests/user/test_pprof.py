# SPDX-License-Identifier: GPL-2.0
"""pprof, in both directions, against Google's pprof as Go ships it."""

import gzip
import json
import os
import re
import subprocess

import pytest

from batches import TYPICAL_FOLDED, Builder, message_class, typical

GO_PROGRAM = """
package main

import (
    "os"
    "runtime/pprof"
    "time"
)

func main() {
    pprof.StartCPUProfile(os.Stdout)
    for start := time.Now(); time.Since(start) < time.Second; {
    }
    pprof.StopCPUProfile()
}
"""


@pytest.fixture
def go(tmp_path):
    def run(*arguments):
        environment = os.environ | {"HOME": str(tmp_path), "GOCACHE": str(tmp_path / "cache"), "GOPROXY": "off"}
        return subprocess.run(["go", *arguments], env=environment, stdout=subprocess.PIPE, check=True).stdout
    return run


@pytest.fixture
def ours(kstrobe, tmp_path):
    kstrobe("report", typical().save(tmp_path / "a"), "--format", "pprof", "-o", tmp_path / "ours.pb.gz")
    return tmp_path / "ours.pb.gz"


def top(go, *arguments):
    """Google's flat and cumulative values, by function."""
    text = go("tool", "pprof", "-top", "-nodefraction=0", *arguments).decode()
    row = r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.+?)(?: \((?:partial-)?inline\))?$"
    return {name: (int(flat), int(total)) for flat, total, name in re.findall(row, text, re.MULTILINE)}


def test_google_reads_ours(go, ours):
    assert ours.read_bytes().startswith(b"\x1f\x8b")
    assert top(go, "-unit=ms", ours) == {
        "hot": (600, 600), "mid": (0, 600), "main": (0, 850), "write": (0, 250), "ksys_write": (250, 250),
        "xz+0x1f": (100, 100), "[incomplete]": (0, 100), "[no stack]": (50, 50),
    }
    assert top(go, "-sample_index=samples", "-tagfocus=thread=xz", ours)["xz+0x1f"] == (10, 10)
    assert "hot hot.h:7 (inline)" in go("tool", "pprof", "-top", "-lines", ours).decode()


def test_we_read_what_google_makes_of_ours(kstrobe, go, ours, tmp_path):
    theirs = tmp_path / "theirs.pb.gz"
    theirs.write_bytes(go("tool", "pprof", "-proto", ours))
    assert kstrobe("report", theirs, "--format", "folded").stdout == TYPICAL_FOLDED


def test_events_of_one_name_are_told_apart(kstrobe, go, tmp_path):
    builder, written = Builder(), tmp_path / "written.pb.gz"
    for weight, (profiler, event) in enumerate([("cpu", "cycles"), ("count", "cycles"), ("a", "cpu_cycles")], 1):
        builder.series(event, "count", profiler=profiler).add(["main"], weight, thread="app")
    kstrobe("report", builder.save(tmp_path / "a"), "--format", "pprof", "-o", written)

    for weight, name in enumerate(["cpu_cycles", "count_cycles", "cpu_cycles_2"], 1):
        assert top(go, f"-sample_index={name}", written) == {"main": (weight, weight)}
        assert kstrobe("report", written, "--event", name, "--format", "folded").stdout == f"app;main {weight}\n"


def test_we_agree_with_google_on_a_profile_from_go(kstrobe, go, tmp_path):
    source, profile = tmp_path / "main.go", tmp_path / "cpu.pb.gz"
    source.write_text(GO_PROGRAM)
    profile.write_bytes(go("run", source))

    report = json.loads(kstrobe("report", profile, "--format", "json").stdout)
    assert (report["event"], report["unit"]) == ("cpu", "nanoseconds")
    assert report["weight"] == report["samples"] * 10**7 > 0
    assert {row["function"]: (row["self"], row["total"]) for row in report["rows"]} == top(go, "-unit=ns", profile)


def test_each_event_is_a_sample_type(kstrobe, go, tmp_path):
    builder = Builder().series("cycles", "cycles").add(["f"], 1000, 4).series("instructions", "events").add(["g"], 7, 2)
    path = tmp_path / "two.pb.gz"
    kstrobe("report", builder.save(tmp_path / "a"), "--format", "pprof", "-o", path)

    assert top(go, path) == {"f": (1000, 1000)}
    assert top(go, "-sample_index=instructions", path) == {"g": (7, 7)}
    report = json.loads(kstrobe("report", path, "--format", "json", "--event", "instructions").stdout)
    assert (report["weight"], report["samples"], report["unit"]) == (7, 2, "events")


def test_ours_gzipped_or_not_sums_with_its_batch(kstrobe, ours, tmp_path):
    plain = tmp_path / "plain.pb"
    plain.write_bytes(gzip.decompress(ours.read_bytes()))
    report = json.loads(kstrobe("report", ours, plain, tmp_path / "a", "-f", "json", "--by", "host,pid").stdout)
    assert [(row["host"], row["pid"], row["samples"]) for row in report["rows"]] == [
        ("alpha", 10, 255), ("alpha", 11, 30), ("alpha", 0, 15)]


def foreign():
    """Sparse ids, no names, and a mapping that does not begin at its file's start."""
    return message_class("pprof/profile.proto", "Profile")(
        string_table=["", "space", "bytes", "/lib/libz.so"], sample_type=[{"type": 1, "unit": 2}],
        mapping=[{"id": 2**63, "memory_start": 0x7000, "memory_limit": 0x9000, "file_offset": 0x1000, "filename": 3}],
        location=[{"id": 2**40, "mapping_id": 2**63, "address": 0x7010}],
        sample=[{"location_id": [2**40], "value": [4096]}])


def test_an_address_becomes_a_file_offset(kstrobe):
    result = kstrobe("report", "-", "--format", "folded", input=foreign().SerializeToString(), text=False)
    assert result.stdout == b"[no thread];libz.so+0x1010 4096\n"


@pytest.mark.parametrize("spoil, message", [
    (lambda m: m.sample[0].location_id.append(5), "a location that it lacks"),
    (lambda m: m.location[0].line.add(function_id=5), "a function that it lacks"),
    (lambda m: m.comment.append(-1), "a string that it lacks"),
    (lambda m: m.location.add(id=2**40), "another's id"),
    (lambda m: m.sample[0].value.pop(), "do not match the sample types"),
    (lambda m: m.sample[0].value.__setitem__(0, -1), "negative values"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_profile_that_contradicts_itself(kstrobe, spoil, message):
    profile = foreign()
    spoil(profile)
    result = kstrobe("report", "-", input=profile.SerializeToString(), text=False, check=False)
    assert result.returncode == 1 and message in result.stderr.decode()
