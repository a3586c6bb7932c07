# SPDX-License-Identifier: GPL-2.0
"""Reads the Trace Event format as Perfetto does: by time, and at one time the ends first, then by the file's order."""

from dataclasses import dataclass


@dataclass
class Slice:
    name: str
    tid: int
    begin: float
    end: float
    callers: list
    args: dict


def in_order(events):
    timed = (event for event in events if event["ph"] != "M")
    return sorted(timed, key=lambda event: (event["ts"], event["ph"] != "E"))


def slices_of(events):
    """Every slice must be ended."""
    stacks, slices = {}, []
    for event in in_order(events):
        track = event["pid"], ("async", event["id2"]["local"]) if event["ph"] in "be" else event["tid"]
        stack = stacks.setdefault(track, [])
        if event["ph"] in "Bb":
            stack.append(event)
        elif event["ph"] in "Ee":
            begun = stack.pop()
            slices.append(Slice(begun["name"], begun["tid"], begun["ts"], event["ts"],
                                [caller["name"] for caller in stack], begun.get("args", {})))
    assert not any(stacks.values())
    return slices


def check_form(events):
    """Each end of an arrow follows a slice of its own, the tail comes first, and a thread is in one process."""
    depths, tails, pids, last = {}, set(), {}, {}
    for event in in_order(events):
        phase, tid = event["ph"], event["tid"]
        assert phase in "BEXbesfiC" and event["ts"] >= 0, event
        assert pids.setdefault(tid, event["pid"]) == event["pid"], event
        depths[tid] = depths.get(tid, 0) + (phase == "B") - (phase == "E")
        assert 0 <= depths[tid] <= 255, event
        assert phase not in "sf" or last[tid] == ("X", event["ts"]), event
        last[tid] = phase, event["ts"]
        if phase == "s":
            tails.add(event["id"])
        elif phase == "f":
            tails.remove(event["id"])
    assert not tails
