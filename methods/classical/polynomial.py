"""Chebyshev least-squares collocation with Newton, for any equation.

It is dense in all the unknowns, so it is unsuitable beyond a thousand or so of them.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.numerics import chebyshev
from pipbench.methods.numerics.blocks import BodyTable, scored_values
from pipbench.methods.numerics.collocation import Basis
from pipbench.methods.numerics.head import Factored, Head, HeadSettings, HeadWeights, Lambdas
from pipbench.problems.geometry.polynomials import differentiation
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Points, Vector


class TensorPolynomials:
    """Products of Chebyshev polynomials, in the place of a network's features."""

    def __init__(self, equation: Equation, counts: Sequence[int]) -> None:
        self.axes, self.counts, self.size = equation.axes, tuple(counts), math.prod(counts)

    def __call__(self, points: Points, derivatives: Sequence[str]) -> dict[str, BodyTable]:
        def along(number: int, name: str) -> jax.Array:
            axis, count = self.axes[number], self.counts[number]
            slope = differentiation(axis, count, name.count(axis.name))
            return jnp.asarray(slope.T @ chebyshev.polynomials(axis, count, points[:, number]))

        def outer(a: jax.Array, b: jax.Array) -> jax.Array:
            return (a[:, None] * b[None]).reshape(-1, len(points))

        numbers = range(len(self.axes))
        return {name: reduce(outer, [along(n, name) for n in numbers]) for name in derivatives}


class PolynomialState(NamedTuple):
    basis: Basis
    factored: Factored | None
    grid: BodyTable


class PolynomialKernel(Kernel[PolynomialState]):
    def __init__(self, equation: Equation, counts: Sequence[int], tolerance: float) -> None:
        points = tuple(count * (2 if equation.domain.region else 1) + 4 for count in counts)
        settings = HeadSettings(points=points, linearisation="newton", tolerance=tolerance)
        self.equation, self.head = equation, Head(equation, settings)
        self.features, self.lambdas = (
            TensorPolynomials(equation, counts),
            Lambdas(1 / max(counts), 1e-30),
        )

    @property
    def bytes_per_instance(self) -> float:
        return self.head.solve_bytes(self.features.size)

    @property
    def advice(self) -> Mapping[Status, str]:
        return chebyshev.ADVICE

    def init(self) -> PolynomialState:
        def tabulate() -> PolynomialState:
            head, grid = self.head, self.features(self.equation.domain.grid, [""])[""]
            basis = head.collocation.basis(self.features)
            factored = head.fixed_factor(basis, self.lambdas) if head.operator_is_fixed else None
            return PolynomialState(basis, factored, grid)

        return PolynomialState(*jax.jit(tabulate)())

    def compute(self, state: PolynomialState, vector: Vector) -> Computed:
        solve = self.head.linear_solve(state.basis, self.lambdas, state.factored)
        amounts, settled = self.head.solve(solve, state.basis.interior, vector)
        scored = amounts.reshape(-1, *self.features.counts)[self.equation.scored_numbers]
        # Outside a region the series is free to be rough.
        tail = 0.0 if self.equation.domain.region else chebyshev.tail(jnp.abs(scored).max(axis=0))
        misfit = self.head.misfit(state.basis, self.lambdas, amounts, vector)
        status = first_failure(
            (settled, Status.UNSETTLED),
            (tail <= chebyshev.LARGEST_TAIL, Status.UNRESOLVED),
            (misfit <= chebyshev.LARGEST_TAIL, Status.LARGE_RESIDUAL),
        )
        return Computed(amounts, status, jnp.maximum(tail, misfit))

    def on_grid(self, state: PolynomialState, solution: HeadWeights) -> Scored:
        return scored_values(self.equation, solution, state.grid)

    def at(self, state: PolynomialState, solution: HeadWeights, points: Points) -> Scored:
        return scored_values(self.equation, solution, self.features(points, [""])[""])
