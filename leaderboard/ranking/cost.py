"""Error against time: the Pareto front, and when training has paid for itself."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pipbench.leaderboard.ranking.entries import Entry, Times

MEASURES = {"latency": "one at a time", "batched": "batched"}
LEAST_GAIN = 1.1
"""Between runs timed apart, a smaller ratio may be noise."""


class Point(NamedTuple):
    seconds: float
    error: float


def point_of(entry: Entry, hardware: str | None, measure: str) -> Point | None:
    """None if it was not timed there, or not alone."""
    times = entry.times(hardware)
    if times is None or times.shared or not getattr(times, measure):
        return None
    return Point(getattr(times, measure), times.error)


def pareto(points: Iterable[Point | None]) -> list[Point]:
    """The points that no other beats on both counts, fastest first."""
    front: list[Point] = []
    for point in sorted(filter(None, points)):
        if not front or point.error < front[-1].error:
            front.append(point)
    return front


def time_at(curve: list[Point], error: float) -> float | None:
    """What a work-precision curve takes to reach `error`, or None if it was not run that far."""
    if not curve or error < curve[-1].error:
        return None
    seconds, errors = np.log(np.maximum(curve[::-1], 1e-300)).T
    return float(np.exp(np.interp(math.log(error), errors, seconds)))


def break_even(times: Times, measure: str, curve: list[Point], floor: float) -> float | None:
    """The instances after which training and set-up are repaid against the curve, at equal error.

    Infinite for never, and None where the measurements cannot say.
    """
    own = getattr(times, measure)
    if not curve or own is None or times.fit is None or times.shared:
        return None
    classical = time_at(curve, max(times.error, floor))
    if classical is None:
        return None
    if own * LEAST_GAIN >= classical:
        return math.inf
    if times.error > max(2 * curve[0].error, floor):  # A coarser solve might well be faster still.
        return None
    return float(math.ceil(min((times.fit + (times.setup or 0)) / (classical - own), 1e18)))
