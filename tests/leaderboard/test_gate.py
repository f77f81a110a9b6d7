"""The gate's statistics, on simulated timings."""

import numpy as np
import pytest

from pipbench.leaderboard.ranking.gate import decide
from pipbench.leaderboard.ranking.verdicts import Thresholds

LIMITS = Thresholds()


def machine(seed, slowdowns, noise=0.05, bursts=0.1):
    """Each process has its own bias, each round its own noise, and some rounds a long stall."""
    random = np.random.RandomState(seed)

    def side(factor):
        stalls = np.where(random.rand(20) < bursts, 2.5, 1)
        return {
            "rounds": factor * np.exp(0.02 * random.randn() + noise * random.randn(20)) * stalls
        }

    def measure(only):
        return {
            name: [side(1), side(factor)]
            for name, factor in slowdowns.items()
            if not only or name in only
        }

    return measure


def verdicts(measure):
    return {outcome.name: outcome.verdict(LIMITS) for outcome in decide(measure, LIMITS)}


def test_false_alarms_are_rare_among_many_benchmarks():
    same = dict.fromkeys(map(str, range(40)), 1.0)
    assert sum("regression" in verdicts(machine(seed, same)).values() for seed in range(40)) <= 1


def test_a_quarter_slower_is_caught_among_many_benchmarks():
    mixed = dict.fromkeys(map(str, range(40)), 1.0) | {"slow": 1.25}
    assert sum(verdicts(machine(seed, mixed))["slow"] == "regression" for seed in range(40)) >= 36


def test_the_four_verdicts():
    found = verdicts(machine(0, {"slow": 1.5, "quick": 0.6, "slight": 1.02}, noise=0.01, bursts=0))
    assert found == {"slow": "regression", "quick": "improvement", "slight": "no change"}
    assert verdicts(machine(0, {"wild": 1.0}, noise=1.0)) == {"wild": "too noisy"}


def test_a_slowdown_that_does_not_repeat_is_no_regression():
    passes = iter([machine(0, {"a": 2.0}), machine(1, {"a": 1.0}, noise=0.01, bursts=0)])
    assert verdicts(lambda only: next(passes)(only)) == {"a": "no change"}


ROUNDS = {"rounds": [1.0] * 10}


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (ROUNDS, None, "vanished"),
        (None, ROUNDS, "new"),
        (ROUNDS, {"crash": "boom", "rounds": []}, "crashed"),
        ({"crash": "boom", "rounds": []}, ROUNDS, "cannot compare"),
        (ROUNDS | {"error": 1e-3}, ROUNDS, "cannot compare"),
        (ROUNDS | {"error": 1e-6}, {"rounds": [0.5] * 10, "error": 1e-5}, "regression"),
        (ROUNDS | {"error": 1e-6}, ROUNDS | {"error": float("nan")}, "regression"),
        (ROUNDS | {"error": 1e-15}, ROUNDS | {"error": 1e-14}, "no change"),
    ],
)
def test_nothing_passes_silently(old, new, verdict):
    assert verdicts(lambda only: {"a": [old, new]}) == {"a": verdict}
