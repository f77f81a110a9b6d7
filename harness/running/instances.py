"""Instances for timing, which a solver has never seen. Timing needs no label.

The gate runs this file against any revision of pipbench, so it imports nothing of pipbench's.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

BLOCK = 64
"""Each block is a Latin hypercube, so that even a few samples cover the ranges."""
NUDGE = 1e-6
LEAST_COMBINATIONS = 10**6
"""Whole-number parameters with fewer combinations than this would run out while being timed."""


def has_enough(space: Any) -> bool:
    """Whether a `ParameterSpace` has new instances for as long as any timing lasts."""
    return not space.integer.all() or math.prod(space.high - space.low + 1) >= LEAST_COMBINATIONS


class NewInstances:
    """Every process draws the same instances, so that times repeat and can be paired.

    It then moves each by up to a millionth of its range, at random. So not even a solver that
    keeps its answers on disk has seen one.
    """

    def __init__(self, space: Any, seen: Iterable[Any] = ()) -> None:
        self._space, self._seen = space, {vector.tobytes() for vector in seen}
        self._random, self._blocks = np.random.default_rng(), 0
        self._waiting: list[Any] = []

    def take(self, count: int) -> list[dict[str, Any]]:
        while len(self._waiting) < count:
            self._waiting += self._block()
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return [self._space.unpack(vector) for vector in taken]

    def _block(self) -> list[Any]:
        space, self._blocks = self._space, self._blocks + 1
        vectors = space.sample(BLOCK, self._blocks)
        if not space.integer.all():
            towards_middle = (space.low + space.high) / 2 - vectors
            share = np.where(space.integer, 0.0, self._random.uniform(0, NUDGE, vectors.shape))
            return list(vectors + share * towards_middle)
        unseen = {key: vector for vector in vectors if (key := vector.tobytes()) not in self._seen}
        self._seen.update(unseen)
        return list(unseen.values())
