"""Chebyshev least-squares collocation with Newton, for any equation on a box.

It is dense in all the unknowns, so it is the solver of last resort.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from pipbench.methods.contract.compiled import CompiledSolver
from pipbench.methods.numerics import chebyshev
from pipbench.methods.numerics.head import Head, HeadSettings, Lambdas
from pipbench.methods.numerics.head_solver import LARGE_RESIDUAL, UNSETTLED
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Jet


class TensorPolynomials:
    """Products of Chebyshev polynomials, in the place of a network's features."""

    def __init__(self, equation: Equation, counts: Sequence[int]) -> None:
        self.axes, self.counts, self.size = equation.axes, tuple(counts), math.prod(counts)

    def __call__(self, points: Array, derivatives: Sequence[str]) -> Jet:
        def along(number: int, name: str) -> jax.Array:
            axis, count = self.axes[number], self.counts[number]
            slope = chebyshev.differentiation(axis, count, name.count(axis.name))
            return jnp.asarray(slope.T @ chebyshev.polynomials(axis, count, points[:, number]))

        def outer(a: jax.Array, b: jax.Array) -> jax.Array:
            return (a[:, None] * b).reshape(-1, len(points))

        numbers = range(len(self.axes))
        return {name: reduce(outer, [along(n, name) for n in numbers]) for name in derivatives}


class PolynomialSolver(CompiledSolver):
    outcomes: ClassVar = UNSETTLED | {2: chebyshev.UNRESOLVED, 3: LARGE_RESIDUAL}

    def __init__(self, equation: Equation, counts: Sequence[int], tolerance: float) -> None:
        super().__init__(equation)
        points = tuple(count + 4 for count in counts)
        settings = HeadSettings(points=points, linearisation="newton", tolerance=tolerance)
        self.head, self.features = Head(equation, settings), TensorPolynomials(equation, counts)
        self.lambdas = Lambdas(1 / max(counts), 1e-30)
        self.bytes_per_instance = 32.0 * self.features.size**2

    def prepare(self) -> Any:
        def tabulate() -> Any:
            basis = self.head.collocation.basis(self.features)
            fixed = self.head.operator_is_fixed
            return {
                "basis": basis,
                "factored": self.head.fixed_factor(basis, self.lambdas) if fixed else None,
                "grid": self.features(self.equation.domain.grid, [""])[""],
            }

        return jax.jit(tabulate)()

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        solve = self.head.linear_solve(state["basis"], self.lambdas, state["factored"])
        amounts, settled = self.head.solve(solve, state["basis"].interior, vector)
        resolved = chebyshev.resolved(amounts.reshape(self.features.counts))
        fits = (
            self.head.misfit(state["basis"], self.lambdas, amounts, vector)
            <= chebyshev.LARGEST_TAIL
        )
        return amounts, jnp.select([jnp.logical_not(settled), ~resolved, ~fits], [1, 2, 3], 0)

    def on_grid(self, state: Any, coefficients: jax.Array) -> jax.Array:
        return jnp.asarray(coefficients @ state["grid"])

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        return coefficients @ self.features(points, [""])[""]
