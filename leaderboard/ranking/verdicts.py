"""The statistics of the regression gate: did a change make something slower, or less accurate?"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

REGRESSION, IMPROVEMENT, NO_CHANGE, TOO_NOISY = (
    "regression",
    "improvement",
    "no change",
    "too noisy",
)


class Thresholds(NamedTuple):
    time: float = 1.1
    """The least ratio of times that matters."""
    error: float = 2.0
    significance: float = 0.05
    """The chance of any false call, over all the benchmarks together."""


class Judgement(NamedTuple):
    verdict: str
    ratio: float
    """New over old."""
    low: float
    high: float


def judge_times(
    log_ratios: Mapping[str, Sequence[float]], thresholds: Thresholds
) -> dict[str, Judgement]:
    """From each benchmark's log(new / old), one for each round in which both sides were timed.

    The test is Yuen's t on the 20% trimmed mean, so a burst of noise in a few rounds decides
    nothing, with Holm's correction for the number of benchmarks.
    """
    trimmed = {name: _trimmed(np.array(values)) for name, values in log_ratios.items()}
    chances = {
        name: float(2 * stdtr(freedom, -abs(centre) / error))
        for name, (centre, error, freedom) in trimmed.items()
    }
    significant = set()
    for passed, name in enumerate(sorted(chances, key=chances.__getitem__)):
        if chances[name] > thresholds.significance / (len(chances) - passed):
            break
        significant.add(name)

    judgements, least = {}, math.log(thresholds.time)
    for name, (centre, error, freedom) in trimmed.items():
        reach = min(float(stdtrit(freedom, 1 - thresholds.significance / 2)) * error, 20.0)
        if name in significant and abs(centre) >= least:
            verdict = REGRESSION if centre > 0 else IMPROVEMENT
        else:
            verdict = NO_CHANGE if abs(centre) + reach < least else TOO_NOISY
        judgements[name] = Judgement(verdict, *(math.exp(centre + r) for r in (0, -reach, reach)))
    return judgements


def _trimmed(values: np.ndarray) -> tuple[float, float, int]:
    """The trimmed mean, its standard error and its degrees of freedom."""
    count, cut = len(values), len(values) // 5
    kept = np.sort(values)[cut : count - cut]
    if len(kept) < 2:
        return float(kept.mean()), math.inf, 1
    squares = np.clip(values, kept[0], kept[-1]).var() * count
    error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
    return float(kept.mean()), max(error, 1e-12), len(kept) - 1


def judge_error(old: float, new: float, floor: float, thresholds: Thresholds) -> str:
    """With one seed and the same instances an error repeats exactly, so a threshold is enough."""
    if not math.isfinite(new):
        return REGRESSION
    if new > floor and new > thresholds.error * old:
        return REGRESSION
    return IMPROVEMENT if old > floor and old > thresholds.error * new else NO_CHANGE
