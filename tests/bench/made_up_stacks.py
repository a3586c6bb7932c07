# SPDX-License-Identifier: GPL-2.0
"""Many distinct stacks, each of which parts from an earlier one."""

import random
from collections.abc import Iterator, Sequence

from batches import Builder

MAX_PARTING_DEPTH = 40


def grow_stacks(builder: Builder, chance: random.Random, places: Sequence[int], count: int,
                most_own_frames: int) -> Iterator[int]:
    """A stack has up to `most_own_frames` below the place where it parts."""
    calls = [(0, 0)]  # that a new stack may part from: each a stack, and its depth
    taken: set[tuple[int, int]] = set()

    for _ in range(count):
        stack, depth = chance.choice(calls)
        for _ in range(chance.randint(1, most_own_frames)):
            while (stack, place := chance.choice(places)) in taken:
                pass
            taken.add((stack, place))
            stack, depth = builder.stack(stack, place), depth + 1
            if depth <= MAX_PARTING_DEPTH:
                calls.append((stack, depth))
        yield stack
