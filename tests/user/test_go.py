# SPDX-License-Identifier: GPL-2.0
"""Programs from a current Go, and the ways by which their profiles reach its compiler. See also vm/test_go_pgo.py."""

import pytest

from binaries import Profile, overstate_section
from guided import BY_VALUE, GUIDED, Go


@pytest.fixture
def go(tmp_path_factory):
    return Go(tmp_path_factory.getbasetemp())


@pytest.mark.parametrize("flags", ["-buildmode=exe", "-ldflags=-s"])
def test_leaf_without_a_frame_has_its_caller(kstrobe, go, tmp_path, flags):
    go.build(tmp_path / "guided", flags)

    stacks = Profile(kstrobe, tmp_path, tmp_path / "guided").stacks()

    assert {frames[-4:] for frames in stacks if frames[-1] == "main.(*spoon).stir"} == {
        ("runtime.main", "main.main", "main.work", "main.(*spoon).stir")}


def test_table_past_the_limit_gets_a_notice(kstrobe, go, tmp_path):
    go.build(tmp_path / "guided")
    overstate_section(tmp_path / "guided", ".gopclntab", (64 << 20) + 1)
    profile = Profile(kstrobe, tmp_path, tmp_path / "guided")

    assert profile.stacks()
    assert "guided are larger than the limit of 64 MiB, so its stacks rely on frame pointers" in profile.notices


def test_method_of_a_value_is_devirtualised_once_its_wrapper_is_hidden(kstrobe, go, tmp_path):
    go.build(tmp_path / "guided")
    recording = Profile(kstrobe, tmp_path, tmp_path / "guided").path

    kstrobe("report", recording, "--schema", "hide-go-wrappers", "-f", "pprof", "-o", tmp_path / "default.pgo")

    assert go.decisions_by(tmp_path / "default.pgo") == GUIDED | BY_VALUE


@pytest.mark.parametrize("flags", [(), ("--raw",)], ids=["named by the host", "named by the collector"])
def test_profile_from_a_collector_guides_the_compiler(kstrobe, go, start_collector, tmp_path, flags):
    collector = start_collector()
    go.build(tmp_path / "guided")
    recording = Profile(kstrobe, tmp_path, tmp_path / "guided", flags=flags).path
    assert collector.ask("/v1/batches", recording.read_bytes()).status == 204
    if flags:
        kstrobe("symbols", "upload", "--server", collector.url, tmp_path / "guided")

    kstrobe("query", "--server", collector.url, "--since", "1h", "-f", "pprof", "-o", tmp_path / "default.pgo")

    assert go.decisions_by(tmp_path / "default.pgo") - BY_VALUE == GUIDED
