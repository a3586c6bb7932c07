# SPDX-License-Identifier: GPL-2.0
"""The collector's alert rules, which compare each new build of a service with the one before."""

import json
import subprocess
import time

import pytest

from receivers import Receiver
from versions import version
from waiting import wait_for

SERVICE = "sh\"op\\' or 1"


def states(collector):
    return {alert["build"]: alert["state"] for alert in collector.ask("/v1/alerts").json()["alerts"]}


def deploy(collector, wanted, **builds):
    """Sends batches of the builds, which are given with their slowdowns, until the states are as wanted."""
    def send():
        for build, slower in builds.items():
            batch = version(build, slower, seconds=time.time(), path=f"/opt/{build}/app", service=SERVICE)
            other = version(f"other{build}", {"log": 3}, seconds=time.time(), service="other")
            assert collector.ask("/v1/batches", batch.framed() + other.framed()).status == 204
        return states(collector) == wanted
    wait_for(send)


def test_slower_build_in_a_rolling_update_fires_once_and_an_equal_one_passes(start_collector, store):
    with Receiver((500, {}, b"busy")) as receiver:
        collector = start_collector(store=store,
                                    alerts={"shop": {"service": SERVICE, "wait": "3s", "url": receiver.url}})
        deploy(collector, {"aa": "first"}, aa={})
        deploy(collector, {"aa": "first", "bb": "fired"}, aa={}, bb={"parse": 1.2})
        wait_for(lambda: collector.ask("/v1/alerts").json()["alerts"][1].get("delivered"))

        collector.kill()
        collector.start()
        deploy(collector, {"aa": "first", "bb": "fired", "cc": "passed"}, cc={"render": 0.7})
        refused, taken = (json.loads(post.body) for post in receiver.posts)

    assert refused["text"] == taken["text"] and "parse: self +20.0%" in taken["text"]
    assert (taken["service"], taken["binary"], taken["previous_build"], taken["build"]) == (SERVICE, "app", "aa", "bb")
    assert [row["function"] for row in taken["diff"]["rows"] if row["self"]["crosses"]] == ["parse"]
    assert collector.ask(taken["path"]).json()["crossed"] == 1


def test_build_that_waits_is_judged_after_a_restart_and_one_with_nothing_to_compare_says_so(start_collector):
    rule = {"service": SERVICE, "binary": "app", "wait": "3s", "where": "host == none"}
    collector = start_collector(alerts={"a": rule})
    deploy(collector, {"aa": "first"}, aa={})
    deploy(collector, {"aa": "first", "bb": "waiting"}, bb={})
    collector.kill()
    collector.start()

    wait_for(lambda: states(collector)["bb"] == "unjudged")
    assert "no samples" in collector.ask("/v1/alerts").json()["alerts"][1]["text"]


@pytest.mark.parametrize("rule, message", [
    ("fail-above: much", "--fail-above"), ("where: 'a =='", "column"), ("wait: 2d", "wait"), ("url: nowhere", "URL"),
    ("wheer: a", "wheer"), ("by: [a, b]", "one value")])
def test_mistake_in_a_rule_is_named(collector_program, tmp_path, rule, message):
    (tmp_path / "a.yaml").write_text(f"alerts:\n  shop:\n    {rule}\n")
    result = subprocess.run([collector_program, "--check", "--config", tmp_path / "a.yaml"], capture_output=True,
                            text=True)

    assert result.returncode == 2 and "a.yaml:" in result.stderr and message in result.stderr
