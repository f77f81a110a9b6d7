"""Intervals for mean errors and their ratios, over instances and seeds.

Instances are resampled in pairs, since all methods meet the same ones; seeds are resampled for
each side alone. The interval is Student's t around the logarithm, with the bootstrap's standard
error. Plain percentiles would be far too narrow for three seeds, or for a mean that one hard
instance carries.
"""

from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Errors: TypeAlias = NDArray[np.float64]
"""(seeds, instances)."""

LEVEL = 0.97
"""Nominal. With heavy tails or few seeds it takes this much to cover 95%; the tests simulate it."""
RESAMPLES = 2000
TINY = 1e-100
OUTLIER = 3.0
"""Capping cuts errors down to this many times the median."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class _Spread(NamedTuple):
    variance: float
    freedom: float


def mean_interval(errors: Errors) -> Interval:
    found = ratio_interval(errors, np.ones((1, errors.shape[1])))
    return Interval(
        found.value, max(found.low, float(errors.min())), min(found.high, float(errors.max()))
    )


def ratio_interval(a: Errors, b: Errors, random: tuple[bool, bool] = (False, False)) -> Interval:
    """mean(a) / mean(b). A `random` side with one seed is taken to vary as the other side does."""
    a, b = np.maximum(a, TINY), np.maximum(b, TINY)
    value, low, high = _ratio(a, b, random)
    # One failure widens an interval both ways, though it can only raise a mean. A side whose
    # outliers are cut down gives a sound bound too, so that failing never hides a difference.
    if (capped := _capped(a)) is not None:
        low = max(low, _ratio(capped, b, random).low)
    if (capped := _capped(b)) is not None:
        high = min(high, _ratio(a, capped, random).high)
    return Interval(value, min(low, value), max(high, value))


def _capped(errors: Errors) -> Errors | None:
    cap = OUTLIER * float(np.median(errors.min(axis=0)))
    return np.minimum(errors, cap) if errors.max() > 10 * cap else None


def _ratio(a: Errors, b: Errors, random: tuple[bool, bool]) -> Interval:
    seeds = [_over_seeds(a), _over_seeds(b)]
    for own, other, is_random, spread in ((a, b, random[0], seeds[1]), (b, a, random[1], seeds[0])):
        if is_random and len(own) == 1:
            seeds = (
                [_Spread(spread.variance * (len(other) + 1), spread.freedom)]
                if len(other) > 1
                else seeds
            )
    return _interval(
        min(float(a.mean()) / float(b.mean()), 1 / TINY), [_over_instances(a, b), *seeds]
    )


@cache
def _weights(count: int) -> Errors:
    """Each row is one resample, as the share that every item has in it."""
    draws = np.random.RandomState(count).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.asarray(draws / count)


def _variance(logs: Errors, count: int) -> float:
    return float(logs.var()) * count / max(count - 1, 1)


def _over_seeds(errors: Errors) -> _Spread:
    count = len(errors)
    if count == 1:
        return _Spread(0.0, 1)
    return _Spread(_variance(np.log(_weights(count) @ errors.mean(axis=1)), count), count - 1)


def _over_instances(a: Errors, b: Errors) -> _Spread:
    count = a.shape[1]
    top = a.mean(axis=0) / a.mean()
    bottom = b.mean(axis=0) / b.mean()
    logs = np.log(_weights(count) @ top + TINY) - np.log(_weights(count) @ bottom + TINY)
    # A variance that rests on a few instances has only that many degrees of freedom.
    influence = (top - bottom) ** 2
    effective = influence.sum() ** 2 / ((influence**2).sum() + TINY)
    return _Spread(_variance(logs, count), max(1, min(count - 1, 1.5 * effective)))


def _interval(value: float, spreads: list[_Spread]) -> Interval:
    variance = sum(spread.variance for spread in spreads)
    if variance < 1e-24:
        return Interval(value, value * (1 - 1e-9), value * (1 + 1e-9))
    freedom = variance**2 / sum(s.variance**2 / s.freedom for s in spreads)  # Welch-Satterthwaite.
    reach = min(float(stdtrit(freedom, (1 + LEVEL) / 2)) * variance**0.5, 18.0)
    return Interval(value, value * float(np.exp(-reach)), value * float(np.exp(reach)))
