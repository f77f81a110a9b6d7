"""Measures how well a problem's reference satisfies the equation that methods receive.

Derivatives come from finite differences of the reference's values, so nothing is assumed about
how it was computed.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pipbench.problems.data.problem import Problem
from pipbench.problems.geometry.splines import grid_spline
from pipbench.problems.references.balances import Balance, Values, balances
from pipbench.problems.references.differences import Differences
from pipbench.problems.statement.symbols import Floats

STEPS = (1e-2, 1e-3, 1e-4)
"""Spacings, as shares of an axis. Smooth or noisy references need the first, shocks the last."""
POINTS, STORED_POINTS = 24, 400
LEAST_STORED_TOLERANCE = 3e-4
MOST_MISSES = 0.2
"""Stored data contradicts a statement if it misses at more than this share of the points."""


class Evidence(NamedTuple):
    """What data on a grid says of one equation or condition."""

    misses: float
    """The share of points whose residual is too large for the grid's spacing to explain."""
    residual: float
    """The median at those points, against the size of the terms."""
    tested: list[str]
    untested: list[str]
    """The terms without which the statement would be contradicted, and the rest."""


def mismatches(problem: Problem, vector: Floats) -> dict[str, float | None]:
    """Each equation's and condition's relative residual, or None if an unknown is unscored."""
    equation, domain = problem.equation, problem.equation.domain
    drawn = np.random.RandomState(0).uniform(domain.low, domain.high, (1000, len(domain.axes)))
    points = np.vstack([drawn[domain.contains(drawn)], domain.grid])[:POINTS]
    function = partial(problem.reference, equation.space.unpack(vector))
    each = [
        balances(
            equation,
            vector,
            points,
            Differences(function, domain, step * (domain.high - domain.low)),
        )
        for step in STEPS
    ]
    return {
        label: _least_mismatch(own)
        if (own := [b for found in each if (b := found[label])])
        else None
        for label in each[0]
    }


def _least_mismatch(at_each_step: Sequence[Balance]) -> float:
    """Each point is judged at the spacing that suits it best."""
    residuals = np.fmin.reduce([np.abs(balance.residual) for balance in at_each_step])
    middle = at_each_step[1]
    scale = sum(map(_root_mean_square, middle.terms.values())) + middle.floor
    return _root_mean_square(residuals) / max(scale, 1e-300)


def stored_evidence(problem: Problem, vector: Floats) -> dict[str, Evidence | None]:
    """The error of differencing is estimated, point by point, from every second node."""
    equation, domain = problem.equation, problem.equation.domain
    points = domain.grid[np.random.RandomState(0).permutation(len(domain.grid))[:STORED_POINTS]]
    function = grid_spline(domain, problem.reference(equation.space.unpack(vector)))
    fine, coarse = (
        balances(equation, vector, points, Differences(function, domain, steps, on_grid=True))
        for steps in (domain.spacing, 2 * domain.spacing)
    )
    tolerance = max(LEAST_STORED_TOLERANCE, 10 * problem.accuracy)
    return {
        label: _evidence(balance, rough, tolerance)
        if balance and (rough := coarse[label])
        else None
        for label, balance in fine.items()
    }


def _evidence(fine: Balance, coarse: Balance, tolerance: float) -> Evidence:
    terms = np.array(list(fine.terms.values()))
    doubt = np.abs(terms - [coarse.terms.get(name, 0 * own) for name, own in fine.terms.items()])
    sizes = np.abs(terms).sum(axis=0) + fine.floor
    slack = 3 * doubt.sum(axis=0) + tolerance * sizes

    def misses(residual: Values) -> float:
        return float(np.mean(np.abs(residual) > slack))

    tested = [name for name, own in fine.terms.items() if misses(own) > 2 * MOST_MISSES]
    missed = np.abs(fine.residual) > slack
    typical = np.median(np.abs(fine.residual[missed]) / sizes[missed]) if missed.any() else 0.0
    untested = [name for name in fine.terms if name not in tested]
    return Evidence(misses(fine.residual), float(typical), tested, untested)


def _root_mean_square(values: Values) -> float:
    """Of those that could be computed; infinite if none could."""
    known = values[~np.isnan(values)]
    return float(np.sqrt(np.mean(known**2))) if len(known) else np.inf
