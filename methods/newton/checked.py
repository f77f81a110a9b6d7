"""The full and the reduced head, each of which checks its own answer against the equation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.contract.solver import Learned
from pipbench.methods.newton.guess import Polynomial
from pipbench.methods.newton.tucker import compressed, expanded
from pipbench.methods.newton.wide import WideBody
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.blocks import BodyTable, Table, scored_values
from pipbench.methods.numerics.body import Weights
from pipbench.methods.numerics.collocation import Basis, Collocation
from pipbench.methods.numerics.head import Factored, Head, HeadWeights, Lambdas, Rows
from pipbench.problems.statement.faces import Sites
from pipbench.problems.statement.symbols import Jet, Points, Vector

FULL_MISFIT = 1e-4
"""The full head, which has no fallback, accepts at least this."""
MARGIN = 1e-9


def carried_tables(head: Head, basis: Basis, weights: Any) -> dict[str, Table]:
    """For several heads, the derivatives that an iteration carries from one solve to the next."""
    names = {"", *head.equation.nonlinear_derivatives}
    return {name: jnp.asarray(weights @ basis.interior[name]) for name in names}


class FullState(NamedTuple):
    body: Weights
    basis: Basis
    grid: BodyTable
    factored: Factored | None
    guess: dict[str, Table]
    """For each term of the polynomial, if there is one."""


class FullKernel(Kernel[FullState]):
    def __init__(self, wide: WideBody, learned: Learned) -> None:
        self.equation, self.wide, self.learned = wide.equation, wide, learned
        self.polynomial = Polynomial(
            wide.equation.space, wide.settings.degree, wide.settings.samples
        )

    @property
    def bytes_per_instance(self) -> float:
        head = self.wide.head
        return 1.0 if head.operator_is_fixed else head.solve_bytes(self.wide.body.size)

    @property
    def advice(self) -> Mapping[Status, str]:
        return {
            Status.UNSETTLED: "raise `solves`",
            Status.LARGE_RESIDUAL: "raise `widths`, `points` and `spread`",
        }

    def init(self) -> FullState:
        head, lambdas = self.wide.head, self.wide.lambdas

        def tabulate(learned: Learned) -> FullState:
            features, guess = self.wide.body.features(learned["body"]), {}
            basis, grid = (
                head.collocation.basis(features),
                features(self.equation.domain.grid, [""]),
            )
            factored = head.fixed_factor(basis, lambdas) if head.operator_is_fixed else None
            if "guess" in learned:
                guess = carried_tables(head, basis, learned["guess"] @ learned["modes"])
            return FullState(learned["body"], basis, grid[""], factored, guess)

        return FullState(*jax.jit(tabulate)(self.learned))

    def compute(self, state: FullState, vector: Vector) -> Computed:
        guess = self.wide.head.collocation.jet(self.polynomial.terms(vector), state.guess)
        return self.from_guess(state, vector, guess)

    def from_guess(self, state: FullState, vector: Vector, guess: Jet) -> Computed:
        head, lambdas, basis = self.wide.head, self.wide.lambdas, state.basis
        linear_solve = head.linear_solve(basis, lambdas, state.factored)
        weights, settled = head.solve(linear_solve, basis.interior, vector, guess=guess)
        misfit = head.misfit(basis, lambdas, weights, vector)
        fits = misfit <= max(self.wide.settings.misfit, FULL_MISFIT)
        status = first_failure((settled, Status.UNSETTLED), (fits, Status.LARGE_RESIDUAL))
        return Computed(weights, status, misfit)

    def on_grid(self, state: FullState, solution: HeadWeights) -> Scored:
        return scored_values(self.equation, solution, state.grid)

    def at(self, state: FullState, solution: HeadWeights, points: Points) -> Scored:
        table = self.wide.body.features(state.body)(points, [""])[""]
        return scored_values(self.equation, solution, table)


class ReducedState(NamedTuple):
    body: Weights
    modes: Annotated[jax.Array, "modes weights"]
    basis: Basis
    grid: tuple[jax.Array, ...]
    projector: Rows | None
    """If the operator is fixed. Its triangular factor is then folded into the modes."""
    guess: dict[str, Table]


class ReducedKernel(Kernel[ReducedState]):
    """A head over a few modes, fitted at a few rows. It vouches only within the ranges."""

    def __init__(self, wide: WideBody, learned: Learned) -> None:
        self.equation, self.wide, self.learned = wide.equation, wide, learned
        equation, settings, whole = wide.equation, wide.settings, wide.head.collocation
        self.polynomial = Polynomial(equation.space, settings.degree, settings.samples)
        ends = whole.row_ends()
        inside, *on_faces = np.split(np.isin(np.arange(ends[-1]), learned["rows"]), ends[:-1])
        pairs = zip(whole.sites, on_faces, strict=True)
        sites = [Sites(at.points[kept], at.normals[kept]) for at, kept in pairs]
        # Where lagging leaves the matrix fixed, its iterations cost far less than Newton's.
        lagged = replace(settings, linearisation="lagged")
        self.head = Head(
            equation,
            lagged if lagged.fixes_operator(equation) else settings,
            Collocation(equation, whole.points[inside], sites),
        )
        self.lambdas = Lambdas(wide.lambdas.pde[inside], 1e-30)

    def init(self) -> ReducedState:
        head, domain, cut = self.head, self.equation.domain, self.wide.settings.cut

        def tabulate(learned: Learned) -> tuple[ReducedState, jax.Array]:
            modes, features = learned["modes"], self.wide.body.features(learned["body"])
            tables = (head.collocation.basis(features), features(domain.grid, [""])[""])
            basis, grid = jax.tree.map(lambda table: modes @ table, tables)
            guess = carried_tables(head, basis, learned["guess"]) if "guess" in learned else {}
            lower, projector = jnp.eye(len(modes)), None
            if head.operator_is_fixed:
                lower, projector = head.fixed_factor(basis, self.lambdas).factor
                basis, modes = jax.tree.map(lambda t: ridge.forward(lower, t), (basis, modes))
                projector = head.row_weights(self.lambdas)[None] * projector
            return ReducedState(learned["body"], modes, basis, (grid,), projector, guess), lower

        state, lower = jax.jit(tabulate)(self.learned)
        strengths = self.learned["strengths"]
        core, *bases = compressed(np.asarray(state.grid[0]), domain.shape, strengths, cut)
        table = (ridge.forward(lower, jnp.asarray(core)), *bases)
        # Reading this table is most of a call, and single precision halves it.
        precision = "float32" if cut >= 1e-6 else "float64"
        return ReducedState(*state)._replace(grid=tuple(jnp.asarray(t, precision) for t in table))

    def compute(self, state: ReducedState, vector: Vector) -> Computed:
        head, basis, projector = self.head, state.basis, state.projector
        guess = head.collocation.jet(self.polynomial.terms(vector), state.guess)
        if projector is None:
            linear_solve = head.linear_solve(basis, self.lambdas)
            weights, settled = head.solve(linear_solve, basis.interior, vector, guess=guess)
        else:
            weights, settled = head.solve(
                lambda _, y, v: projector @ y, basis.interior, vector, guess=guess
            )
        if self.equation.nonlinear or projector is None:
            misfit = head.misfit(basis, self.lambdas, weights, vector)
        else:
            misfit = head.unexplained(head.collocation.right_side(vector), self.lambdas, weights)
        status = first_failure(
            (jnp.abs(self.polynomial.unit(vector)).max() <= 1 + MARGIN, Status.OUT_OF_RANGE),
            (settled, Status.UNSETTLED),
            (misfit <= self.wide.settings.misfit, Status.LARGE_RESIDUAL),
        )
        return Computed(weights, status, misfit)

    def on_grid(self, state: ReducedState, solution: HeadWeights) -> Scored:
        return expanded(state.grid, solution)

    def at(self, state: ReducedState, solution: HeadWeights, points: Points) -> Scored:
        return solution @ state.modes @ self.wide.body.features(state.body)(points, [""])[""]
