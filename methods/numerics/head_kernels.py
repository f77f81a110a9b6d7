"""Kernels that put the papers' closed-form head on a frozen body."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax

from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.blocks import BodyTable, Table, for_scoring, scored_values
from pipbench.methods.numerics.body import Body, Weights
from pipbench.methods.numerics.collocation import Basis
from pipbench.methods.numerics.head import Head, HeadWeights, Lambdas, Rows
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Points, Vector

ADVICE = {Status.UNSETTLED: "set linearisation=newton, or raise `solves`"}


@dataclass(frozen=True, eq=False)
class Frozen:
    """A trained body, and the head that goes on it."""

    head: Head
    body: Body
    weights: Weights
    lambdas: Lambdas

    def table(self, weights: Weights, points: Points) -> BodyTable:
        return self.body.features(weights)(points, [""])[""]

    def values(self, weights: Weights, head: HeadWeights, points: Points) -> Scored:
        return scored_values(self.head.equation, head, self.table(weights, points))


class HeadState(NamedTuple):
    weights: Weights
    grid: BodyTable
    basis: Basis


class HeadKernel(Kernel[HeadState]):
    """Keeps the features and their derivatives, and factors for each linear solve."""

    def __init__(self, frozen: Frozen) -> None:
        self.equation, self.frozen = frozen.head.equation, frozen

    @property
    def bytes_per_instance(self) -> float:
        return self.frozen.head.solve_bytes(self.frozen.body.size)

    @property
    def advice(self) -> Mapping[Status, str]:
        return ADVICE

    def init(self) -> HeadState:
        frozen = self.frozen

        def tabulate(weights: Weights) -> HeadState:
            basis = frozen.head.collocation.basis(frozen.body.features(weights))
            return HeadState(weights, frozen.table(weights, self.equation.domain.grid), basis)

        return HeadState(*jax.jit(tabulate)(frozen.weights))

    def compute(self, state: HeadState, vector: Vector) -> Computed:
        head = self.frozen.head
        linear_solve = head.linear_solve(state.basis, self.frozen.lambdas)
        weights, settled = head.solve(linear_solve, state.basis.interior, vector)
        return Computed(weights, first_failure((settled, Status.UNSETTLED)))

    def on_grid(self, state: HeadState, solution: HeadWeights) -> Scored:
        return scored_values(self.equation, solution, state.grid)

    def at(self, state: HeadState, solution: HeadWeights, points: Points) -> Scored:
        return self.frozen.values(state.weights, solution, points)


class FactoredState(NamedTuple):
    """The triangular factor is folded into the stored features, not into the projector. The
    explicit pseudoinverse would multiply rounding error by the condition number."""

    weights: Weights
    grid: Annotated[jax.Array, "weights points*scored"]
    lower: Annotated[jax.Array, "weights weights"]
    projector: Rows
    interior: dict[str, Table]
    """Just the values, and only if there is a nonlinear part to lag."""


class FactoredKernel(Kernel[FactoredState]):
    """For a fixed operator: factors once, so that a linear solve is one matrix product."""

    def __init__(self, frozen: Frozen) -> None:
        self.equation, self.frozen = frozen.head.equation, frozen

    @property
    def advice(self) -> Mapping[Status, str]:
        return ADVICE

    def init(self) -> FactoredState:
        frozen, equation = self.frozen, self.equation

        def tabulate(weights: Weights) -> FactoredState:
            basis = frozen.head.collocation.basis(frozen.body.features(weights))
            lower, projector = frozen.head.fixed_factor(basis, frozen.lambdas).factor
            grid = for_scoring(equation, frozen.table(weights, equation.domain.grid))
            values = {"": ridge.forward(lower, basis.interior[""])} if equation.nonlinear else {}
            projector = frozen.head.row_weights(frozen.lambdas)[None] * projector
            return FactoredState(weights, ridge.forward(lower, grid), lower, projector, values)

        return FactoredState(*jax.jit(tabulate)(frozen.weights))

    def compute(self, state: FactoredState, vector: Vector) -> Computed:
        head = self.frozen.head
        weights, settled = head.solve(lambda _, y, v: state.projector @ y, state.interior, vector)
        doubt = head.unexplained(head.collocation.right_side(vector), self.frozen.lambdas, weights)
        return Computed(weights, first_failure((settled, Status.UNSETTLED)), doubt)

    def on_grid(self, state: FactoredState, solution: HeadWeights) -> Scored:
        return solution @ state.grid

    def at(self, state: FactoredState, solution: HeadWeights, points: Points) -> Scored:
        return self.frozen.values(state.weights, ridge.backward(state.lower, solution), points)


def head_kernel(equation: Equation, settings: Any, learned: Learned) -> Kernel[Any]:
    """From a `body` and `lambdas`, under settings for both a body and a head."""
    head, body = Head(equation, settings), Body.over(equation, settings)
    frozen = Frozen(head, body, learned["body"], Lambdas(**learned["lambdas"]))
    return FactoredKernel(frozen) if head.operator_is_fixed else HeadKernel(frozen)
