"""Solvers that put a closed-form head on a frozen body."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from pipbench.methods.contract.compiled import CompiledSolver, Outcome
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.body import Body, Weights
from pipbench.methods.numerics.head import Head, Lambdas
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array

UNSETTLED = {1: Outcome("the nonlinear iteration did not settle")}
LARGE_RESIDUAL = Outcome("the residual is too large")


class BodySolver(CompiledSolver):
    """Keeps the body's features on the grid; a solution is a head over them."""

    def __init__(self, equation: Equation, body: Body, weights: Weights) -> None:
        super().__init__(equation)
        self.body, self.weights = body, weights

    def prepare(self) -> Any:
        def tabulate(weights: Weights) -> Any:
            grid = self.body.features(weights)(self.equation.domain.grid, [""])[""]
            return self.extend({"weights": weights, "grid": grid})

        return jax.jit(tabulate)(self.weights)

    def extend(self, state: dict[str, Any]) -> dict[str, Any]:
        """Adds what else the instances share."""
        return state

    def on_grid(self, state: Any, coefficients: jax.Array) -> jax.Array:
        return jnp.asarray(coefficients @ state["grid"])

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        return coefficients @ self.body.features(state["weights"])(points, [""])[""]


class HeadSolver(BodySolver):
    """Keeps the features and their derivatives, and factors for each linear solve."""

    outcomes: ClassVar = UNSETTLED

    def __init__(self, head: Head, body: Body, weights: Weights, lambdas: Lambdas) -> None:
        super().__init__(head.equation, body, weights)
        self.head, self.lambdas = head, lambdas
        self.bytes_per_instance = head.solve_bytes(body.size)

    def extend(self, state: dict[str, Any]) -> dict[str, Any]:
        return state | {"basis": self.head.collocation.basis(self.body.features(state["weights"]))}

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        linear_solve = self.head.linear_solve(state["basis"], self.lambdas)
        head, settled = self.head.solve(linear_solve, state["basis"].interior, vector)
        return head, jnp.logical_not(settled)


class FactoredSolver(HeadSolver):
    """For a fixed operator: factors once, so that a linear solve is one matrix product.

    The triangular factor is folded into the stored features, not into the projector. The
    explicit pseudoinverse would multiply rounding error by the condition number.
    """

    def __init__(self, head: Head, body: Body, weights: Weights, lambdas: Lambdas) -> None:
        super().__init__(head, body, weights, lambdas)
        self.bytes_per_instance = 1.0

    def extend(self, state: dict[str, Any]) -> dict[str, Any]:
        basis = self.head.collocation.basis(self.body.features(state["weights"]))
        lower, projector = self.head.fixed_factor(basis, self.lambdas)[1]
        state = state | {
            "lower": lower,
            "projector": self.head.weighted(projector, self.lambdas),
            "grid": ridge.forward(lower, state["grid"]),
        }
        values = {"": ridge.forward(lower, basis.interior[""])} if self.equation.nonlinear else {}
        return state | {"interior": values}

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        projector = state["projector"]
        head, settled = self.head.solve(lambda _, y: projector @ y, state["interior"], vector)
        return head, jnp.logical_not(settled)

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        return super().at(state, ridge.backward(state["lower"], coefficients), points)


def head_solver(equation: Equation, settings: Any, learned: Learned) -> HeadSolver:
    """From a `body` and `lambdas`, under settings for both a body and a head."""
    head, body = Head(equation, settings), Body.over(equation, settings)
    kind = FactoredSolver if head.operator_is_fixed else HeadSolver
    return kind(head, body, learned["body"], Lambdas(**learned["lambdas"]))
