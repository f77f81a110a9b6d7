"""The full and the reduced head, each of which checks its own answer against the equation."""

from dataclasses import replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.compiled import CompiledSolver
from pipbench.methods.contract.solver import Learned
from pipbench.methods.newton.guess import Polynomial
from pipbench.methods.newton.tucker import compressed, expanded
from pipbench.methods.newton.wide import WideBody
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.body import Features
from pipbench.methods.numerics.collocation import Basis, Collocation
from pipbench.methods.numerics.head import Head, Lambdas, LinearSolve
from pipbench.methods.numerics.head_solver import LARGE_RESIDUAL, UNSETTLED
from pipbench.problems.statement.symbols import Array, Jet

FULL_MISFIT = 1e-4
"""The full head, which has no fallback, accepts at least this."""
MARGIN = 1e-9


class FullSolver(CompiledSolver):
    outcomes: ClassVar = UNSETTLED | {2: LARGE_RESIDUAL}

    def __init__(self, wide: WideBody, learned: Learned) -> None:
        super().__init__(wide.equation)
        settings = wide.settings
        self.body, self.head, self.lambdas = wide.body, wide.head, wide.lambdas
        self.learned_arrays = learned
        self.polynomial = Polynomial(wide.equation.space, settings.degree, settings.samples)
        self.allowed = max(settings.misfit, FULL_MISFIT)
        if not self.head.operator_is_fixed:
            self.bytes_per_instance = self.head.solve_bytes(self.body.size)

    def features(self, state: Any) -> Features:
        return self.body.features(state["body"])

    def prepare(self) -> Any:
        def tabulate(learned: Learned) -> Any:
            basis = self.head.collocation.basis(self.features(learned))
            grid = self.features(learned)(self.equation.domain.grid, [""])[""]
            state = {"body": learned["body"], "basis": basis, "grid": (grid,)}
            if self.head.operator_is_fixed:
                state["factored"] = self.head.fixed_factor(basis, self.lambdas)
            if "guess" in learned:
                state["guess"] = self.jet_of(learned["guess"] @ learned["modes"], basis)
            return state

        return jax.jit(tabulate)(self.learned_arrays)

    def jet_of(self, head: Array, basis: Basis) -> Jet:
        """What an iteration carries from one solve to the next."""
        names = {"", *self.equation.nonlinear_derivatives}
        return {name: jnp.asarray(head @ basis.interior[name]) for name in names}

    def linear_solve(self, state: Any) -> LinearSolve:
        return self.head.linear_solve(state["basis"], self.lambdas, state.get("factored"))

    def solve_from(self, state: Any, vector: Array, guess: Jet | None) -> tuple[jax.Array, Any]:
        basis = state["basis"]
        head, settled = self.head.solve(
            self.linear_solve(state), basis.interior, vector, guess=guess
        )
        fits = self.misfit(state, head, vector) <= self.allowed
        return head, jnp.where(settled, jnp.where(fits, 0, 2), 1)

    def misfit(self, state: Any, head: jax.Array, vector: Array) -> jax.Array:
        return self.head.misfit(state["basis"], self.lambdas, head, vector)

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        guess = {
            name: self.polynomial.terms(vector) @ x for name, x in state.get("guess", {}).items()
        }
        return self.solve_from(state, vector, guess)

    def on_grid(self, state: Any, coefficients: jax.Array) -> jax.Array:
        return expanded(state["grid"], coefficients)

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        return coefficients @ self.features(state)(points, [""])[""]


class ReducedSolver(FullSolver):
    """A head over a few modes, fitted at a few rows. It vouches only within the ranges."""

    def __init__(self, wide: WideBody, learned: Learned) -> None:
        super().__init__(wide, learned)
        equation, settings, whole = wide.equation, wide.settings, wide.head.collocation
        ends = whole.row_ends()
        inside, *on_faces = np.split(np.isin(np.arange(ends[-1]), learned["rows"]), ends[:-1])
        faces = [points[kept] for points, kept in zip(whole.face_points, on_faces, strict=True)]
        # Where lagging leaves the matrix fixed, its iterations cost far less than Newton's.
        lagged = replace(settings, linearisation="lagged")
        self.head = Head(
            equation,
            lagged if lagged.fixes_operator(equation) else settings,
            Collocation(equation, whole.points[inside], faces),
        )
        self.lambdas = Lambdas(wide.lambdas.pde[inside], 1e-30)
        self.allowed, self.cut, self.bytes_per_instance = settings.misfit, settings.cut, 1.0

    def prepare(self) -> Any:
        def tabulate(learned: Learned) -> Any:
            modes, features = learned["modes"], self.body.features(learned["body"])
            tables = (self.head.collocation.basis(features), features(domain.grid, [""])[""])
            basis, grid = jax.tree.map(lambda table: modes @ table, tables)
            state: dict[str, Any] = {"body": learned["body"]}
            if "guess" in learned:
                state["guess"] = self.jet_of(learned["guess"], basis)
            if not self.head.operator_is_fixed:
                return state | {"basis": basis, "modes": modes}, grid, jnp.eye(len(modes))
            # As in FactoredSolver, the triangular factor goes into the modes.
            lower, projector = self.head.fixed_factor(basis, self.lambdas)[1]
            basis, modes = jax.tree.map(lambda table: ridge.forward(lower, table), (basis, modes))
            state["projector"] = self.head.weighted(projector, self.lambdas)
            return state | {"basis": basis, "modes": modes}, grid, lower

        domain, learned = self.equation.domain, self.learned_arrays
        state, grid, lower = jax.jit(tabulate)(learned)
        core, *bases = compressed(np.asarray(grid), domain.shape, learned["strengths"], self.cut)
        table = (ridge.forward(lower, jnp.asarray(core)), *bases)
        # Reading this table is most of a call, and single precision halves it.
        precision = "float32" if self.cut >= 1e-6 else "float64"
        return state | {"grid": tuple(jnp.asarray(part, precision) for part in table)}

    def linear_solve(self, state: Any) -> LinearSolve:
        if "projector" in state:
            return lambda _, right: state["projector"] @ right
        return super().linear_solve(state)

    def misfit(self, state: Any, head: jax.Array, vector: Array) -> jax.Array:
        if self.equation.nonlinear or "projector" not in state:
            return super().misfit(state, head, vector)
        return self.head.unexplained(self.head.collocation.right_side(vector), self.lambdas, head)

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        head, status = super().coefficients(state, vector)
        return head, jnp.where(jnp.abs(self.polynomial.unit(vector)).max() <= 1 + MARGIN, status, 2)

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        return super().at(state, coefficients @ state["modes"], points)
