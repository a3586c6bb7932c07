# SPDX-License-Identifier: GPL-2.0
"""A cost at a size, and at ten times that size."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

INSTRUCTIONS, CPU_TIME, MEMORY = "Instructions, millions", "CPU time, ms", "Peak memory, MiB"

Cost = dict[str, float]  # in some of those measures


@dataclass(frozen=True)
class Growth:
    name: str
    size: int
    small: Cost
    large: Cost

    def times(self, measure: str) -> float:
        assert self.small[measure] > 0, f"the size does not show above the fixed cost: {self}"
        return self.large[measure] / self.small[measure]


def beyond(fixed: Cost, cost: Cost) -> Cost:
    """A peak is no sum, and stays whole."""
    return {measure: figure - (0 if measure == MEMORY else fixed[measure]) for measure, figure in cost.items()}


def grow(size: int, costs_at: Callable[[int], Mapping[str, Cost]], least: int = 1) -> Iterator[Growth]:
    """`costs_at` measures and names one or more things at a size. What they cost at the least size is left out."""
    fixed, small, large = costs_at(least), costs_at(size), costs_at(10 * size)
    return (Growth(name, size, beyond(fixed[name], small[name]), beyond(fixed[name], large[name])) for name in small)
