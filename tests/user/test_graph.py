# SPDX-License-Identifier: GPL-2.0
"""The columns of a flame graph, as a server gives them and as a page holds them."""

import base64
import json
import random
import struct
from collections import Counter

import pytest

from batches import Builder, Frame, named
from columns import CODES, read_block
from web_servers import WebServer


def read_page(text):
    head = json.loads(text.split('id="report">')[1].split("</script>")[0])
    return head, {column["name"]: struct.unpack(f"<{column['count']}{CODES[column['type']]}", base64.b64decode(numbers))
                  for column, numbers in zip(head["columns"], head["numbers"], strict=True)}


def paths_of(head, columns):
    path = []
    for frame, depth in zip(columns["frame"], columns["depth"], strict=True):
        path[depth:] = [head["frames"]["names"][frame]]
        yield tuple(path[1:])


def stacks_of(head, columns):
    paths = list(paths_of(head, columns))
    return {paths[call]: weight for call, weight in zip(columns["self_call"], columns["self"], strict=True)}


@pytest.mark.parametrize("seed", range(4))
def test_graph_has_each_path_once_and_in_order(kstrobe, tmp_path, seed):
    dice = random.Random(seed)
    builder, wanted = Builder().series(), Counter()
    for _ in range(400):
        inlined = [dice.choices("abc", k=dice.randint(1, 2)) for _ in range(dice.randrange(5))]
        frames = [Frame(tuple((name, "a.c", 1) for name in names), "/bin/app", dice.randrange(3)) for names in inlined]
        team, thread, weight = dice.choice("xy"), dice.choice("tuv"), dice.randrange(3)
        builder.add(frames, weight, team=team, thread=thread, pid=dice.randrange(2))
        wanted[team, thread, *(name for names in inlined for name in names)] += weight
    builder.save(tmp_path / "in")

    with WebServer(tmp_path / "in") as web:
        head, columns = read_block(web.ask("/v1/query", format="graph", by="team,thread").body)
    assert read_page(kstrobe("report", tmp_path / "in", "-f", "html", "--by", "team,thread").stdout)[1] == columns
    assert stacks_of(head, columns) == +wanted
    assert list(paths_of(head, columns)) == sorted({path[:end] for path in +wanted for end in range(len(path) + 1)})
    for name, total, self in zip(head["frames"]["names"][1:], columns["frame_total"][1:], columns["frame_self"][1:]):
        assert total == sum(weight for path, weight in wanted.items() if name in path)
        assert self == sum(weight for path, weight in wanted.items() if name == path[-1])


@pytest.mark.parametrize("depth, kind", [(255, "u8"), (256, "u16"), (65535, "u16"), (65536, "u32")])
def test_columns_are_as_narrow_as_their_numbers_allow(kstrobe, depth, kind):
    head, columns = read_page(kstrobe("report", "-", "-f", "html", input=";".join("f" * depth) + " 7\n").stdout)

    assert {"name": "depth", "type": kind, "count": depth + 1} in head["columns"]
    assert (columns["depth"], columns["self_call"], columns["self"]) == (tuple(range(depth + 1)), (depth,), (7,))


def test_calls_that_are_left_out_keep_their_weight(kstrobe, tmp_path):
    builder = Builder().series()
    main, again, large = (builder.location(named(name)) for name in ("main", "again", "large"))
    stack = root = builder.stack(0, main)
    for _ in range(1000):
        stack = builder.stack(stack, again)
    for thread in range(500):
        builder.sample(stack, builder.label_set({"thread": f"t{thread}"}), 1)
    builder.sample(builder.stack(root, large), builder.label_set({"thread": "t0"}), 1500)
    head, columns = read_page(kstrobe("report", builder.save(tmp_path / "in"), "-f", "html").stdout)

    assert stacks_of(head, columns) == {("[calls under 0.1%]",): 499, ("t0", "main", "[calls under 0.1%]"): 1,
                                        ("t0", "main", "large"): 1500}
    assert head["notices"] == ["Calls under 0.1% are left out of the graph and of searches."]
    assert columns["frame_total"][head["frames"]["names"].index("again")] == 500
