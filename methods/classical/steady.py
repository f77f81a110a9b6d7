"""Damped Newton for a boundary-value problem, and then continuation in the nonlinear part."""

import numpy as np

from pipbench.methods.classical.discrete import Discrete, Failure, Solve, factored, relative_size
from pipbench.methods.classical.space import Weights
from pipbench.methods.contract.kernel import Status

MOST_STEPS, LEAST_DAMPING = 40, 1e-3
MOST_CONTINUATIONS = 40
NOISE = 1e-7
"""A step this small that no longer shrinks is rounding error."""


def solve_steady(
    discrete: Discrete, guess: Weights, tolerance: float, solve: Solve | None = None
) -> Weights:
    """`solve` is a factorisation to start with."""
    discrete.move_to(np.zeros(1))
    try:
        return _newton(discrete, guess, tolerance, 1.0, solve)
    except Failure:
        if discrete.space.equation.nonlinear is None:
            raise
    reached, factor = 0.0, 4.0
    for _ in range(MOST_CONTINUATIONS):
        strength = min(1.0, max(factor * reached, 1e-3))
        try:
            guess = _newton(discrete, guess, tolerance if strength == 1 else 1e-4, strength, None)
        except Failure:
            if not reached or (factor := factor**0.5) < 1.02:
                break
        else:
            if (reached := strength) == 1:
                return guess
    raise Failure(Status.UNSETTLED)


def _newton(
    discrete: Discrete, weights: Weights, tolerance: float, strength: float, solve: Solve | None
) -> Weights:
    """A step is damped until the next one is shorter (Deuflhard's natural monotonicity test)."""
    is_linear = discrete.space.equation.nonlinear is None

    def step_from(weights: Weights) -> Weights:
        assert solve
        return -np.asarray(solve(discrete.residual(weights[None, :, None], strength)[:, 0]))

    for _ in range(MOST_STEPS):
        if is_fresh := solve is None:
            solve = factored(discrete.jacobians(weights[None, :, None], strength)[0])
        step = step_from(weights)
        sizes = discrete.sizes(np.stack([weights, weights + step], axis=1))
        length = relative_size(discrete.sizes(step[:, None]), sizes)
        if length < tolerance:
            return weights + step
        damping = 1.0
        while True:
            after = relative_size(
                discrete.sizes(step_from(weights + damping * step)[:, None]), sizes
            )
            if after <= (1 - damping / 4) * length:
                weights = weights + damping * step
                break
            if length < NOISE or (is_linear and np.isfinite(after)):
                return weights + step
            if not is_fresh:
                break
            if (damping := damping / 2) < LEAST_DAMPING:
                raise Failure(Status.UNSETTLED)
        if not (is_linear or after < 0.1 * length):
            solve = None
    if is_linear:
        return weights
    raise Failure(Status.UNSETTLED)
