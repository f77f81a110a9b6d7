"""The kernel: a closed-form head on each time window in turn, from the end of the one before.

A typical instance's rows are factored once, by QR, and that factor is folded into the features.
Any other instance's rows are then nearly orthonormal, so Cholesky loses none of QR's digits.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.automatic.layout import Layout
from pipbench.methods.automatic.window import Iterate, Lower, Units, Window
from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.blocks import BodyTable, for_each_unknown
from pipbench.methods.numerics.body import Features, Weights
from pipbench.methods.numerics.collocation import Basis
from pipbench.methods.numerics.head import HeadSettings
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

RIDGE = 1e-11
"""Of the one QR, against the length of the longest column."""
VALUE_WEIGHT = 1e-5
"""Values join that QR's rows, so that it keeps what the typical operator sends to zero."""

Heads = Annotated[jax.Array, "windows weights"]


class Tables(NamedTuple):
    basis: Basis
    at_end: Any
    """As the basis's `conditions`, one window later: what the next window starts from."""


class MarchState(NamedTuple):
    weights: Weights
    tables: Tables
    preconditioner: Lower
    modes: Annotated[jax.Array, "modes weights"] | None
    """If the heads are sought in a small space, its basis."""
    lower: Lower
    fit: Annotated[jax.Array, "weights unknowns*points"]
    """From values to a head that has them."""
    hold: Annotated[jax.Array, "weights weights"]
    """From a head to one that holds its last state still."""
    grid: BodyTable


class Marched(NamedTuple):
    heads: Heads
    settled: Any
    residual: jax.Array
    steps: Any
    factorisations: Any


class MarchingKernel(Kernel[MarchState]):
    """From a `layout`, a `body`, the unknowns' `scales`, and perhaps `modes`."""

    def __init__(self, equation: Equation, settings: HeadSettings, learned: Learned) -> None:
        self.equation, self.settings, self.learned = equation, settings, learned
        self.layout = layout = Layout.of(learned["layout"])
        self.body, self.collocation = layout.body(equation), layout.collocation(equation)
        self.units = Units(np.asarray(learned["scales"]), layout.slopes(equation))
        self.length, last = layout.lengths(equation)[-1], len(equation.axes) - 1
        pairs = zip(equation.faces, self.collocation.sites, strict=True)
        self.is_initial = np.concatenate([[last in f.pins] * len(at.points) for f, at in pairs])

    @property
    def bytes_per_instance(self) -> float:
        return np.inf  # In a batch, every instance would factor whenever one had to.

    @property
    def advice(self) -> Mapping[Status, str]:
        return {Status.UNSETTLED: "raise `solves` or, on an equation in time, `windows`"}

    def init(self) -> MarchState:
        return MarchState(*jax.jit(self.state_of)(self.learned["body"], self.learned.get("modes")))

    def state_of(self, weights: Weights, modes: Any = None) -> MarchState:
        equation, features = self.equation, self.body.features(weights)
        typical, points = equation.space.typical, self.collocation.points
        guess, raw = self.collocation.first_guess(typical), self.tables_of(features)
        rows = Window.of(self.collocation, raw.basis, typical, self.units, guess).rows(guess)
        values = raw.basis.interior[""] / np.repeat(self.units.unknowns, len(points))[None]
        preconditioner = _triangle(
            jnp.hstack([jnp.nan_to_num(rows), VALUE_WEIGHT * values[:, ::3]]),
            len(equation.unknowns),
        )
        tables = self.folded(raw, preconditioner, modes)
        lower = Window.of(self.collocation, tables.basis, typical, self.units, guess).factor(guess)
        fit = hold = jnp.zeros((len(lower), 0))
        if equation.nonlinear is not None:
            scaled = self.folded(values, preconditioner, modes)
            factor = ridge.factorise(scaled, 1e-13 * jnp.sum(scaled**2), "cholesky")
            fit = ridge.backward(*factor) / np.repeat(self.units.unknowns, len(points))[None]
        if equation.nonlinear is not None and self.layout.windows > 1:
            at_end = np.hstack([points[:, :-1], np.full((len(points), 1), self.body.high[-1])])
            last_state = for_each_unknown(equation, features(at_end, [""])[""])
            hold = fit @ self.folded(last_state, preconditioner, modes).T
        grid = self.table(features, equation.domain.grid)
        return MarchState(weights, tables, preconditioner, modes, lower, fit, hold, grid)

    def tables_of(self, features: Features) -> Tables:
        shift = self.length * np.eye(len(self.equation.axes))[-1:]
        at_end = self.collocation.condition_tables(lambda at, names: features(at + shift, names))
        return Tables(self.collocation.basis(features), at_end)

    def folded(self, tables: Any, preconditioner: Lower, modes: Any) -> Any:
        def fold(table: jax.Array) -> jax.Array:
            table = ridge.forward(preconditioner, table)
            return table if modes is None else modes @ table

        return jax.tree.map(fold, tables)

    def window(
        self, tables: Tables, vector: Vector, number: Any, before: Any, guess: Jet
    ) -> Window:
        """`before` is the head of the window before, which gives this one's initial conditions."""
        if self.layout.windows == 1:
            return Window.of(self.collocation, tables.basis, vector, self.units, guess)
        collocation = self.collocation.later(number * self.length)
        window = Window.of(collocation, tables.basis, vector, self.units, guess)
        carried = before @ collocation.condition_rows(tables.at_end, vector)
        targets = jnp.where(self.is_initial & (number > 0), carried, window.targets)
        return replace(window, targets=targets)

    def march(self, state: MarchState, vector: Vector) -> Marched:
        equation, settings = self.equation, self.settings
        first = jnp.zeros(len(state.lower))
        if equation.nonlinear is not None:
            first = state.fit @ self.collocation.first_guess(vector)[""].ravel()

        def advance(carry: Any, number: Any) -> Any:
            before, lower = carry
            head = jnp.where(number == 0, first, state.hold @ before) if state.hold.size else first
            guess = self.collocation.jet(head, state.tables.basis.interior)
            window = self.window(state.tables, vector, number, before, guess)
            varies = equation.nonlinear is not None or bool(equation.operator_parameters)
            start = Iterate(head, window.sample(head), lower, (number == 0) & varies)
            end = window.solve(start, settings.solves, max(settings.tolerance, 1e-13))
            size = jnp.linalg.norm(end.sampled.jet[""] / self.units.of("")) + 1e-300
            residual = jnp.sqrt(2 * window.misfit(end.sampled)) / size
            notes = Marched(end.head, end.is_done, residual, end.steps, end.factorisations)
            return (end.head, end.lower), notes

        _, each = jax.lax.scan(advance, (first, state.lower), jnp.arange(self.layout.windows))
        totals = (each.residual.max(), each.steps.sum(), each.factorisations.sum())
        return Marched(each.heads, each.settled.all(), *totals)

    def compute(self, state: MarchState, vector: Vector) -> Computed:
        marched = self.march(state, vector)
        status = first_failure((marched.settled, Status.UNSETTLED))
        return Computed(self.unfolded(state, marched.heads), status, marched.residual)

    def unfolded(self, state: MarchState, heads: Heads) -> Heads:
        """As weights of the body's own features."""
        whole = heads if state.modes is None else heads @ state.modes
        return ridge.backward(state.preconditioner, whole.T).T

    def on_grid(self, state: MarchState, solution: Heads) -> Scored:
        return self.values(solution, state.grid, self.equation.domain.grid)

    def at(self, state: MarchState, solution: Heads, points: Points) -> Scored:
        return self.values(solution, self.table(self.body.features(state.weights), points), points)

    def table(self, features: Features, points: Points) -> BodyTable:
        """Each point's features, in its own window."""
        back = self.window_of(points)[:, None] * self.length * np.eye(points.shape[1])[-1:]
        return features(points - back, [""])[""]

    def values(self, heads: Heads, table: BodyTable, points: Points) -> Scored:
        scored = heads.reshape(len(heads), -1, len(table))[:, self.equation.scored_numbers]
        if len(heads) > 32:
            return jnp.einsum("psf,fp->ps", scored[self.window_of(points)], table).ravel()
        return (scored @ table[None])[self.window_of(points), :, np.arange(len(points))].ravel()

    def window_of(self, points: Points) -> Annotated[jax.Array, "points"]:
        passed = (jnp.asarray(points[:, -1]) - self.equation.axes[-1].low) / self.length
        return jnp.clip(jnp.floor(passed), 0, self.layout.windows - 1).astype(int)


def _triangle(rows: jax.Array, unknowns: int) -> Lower:
    """L with L L' = the Gram matrix and a ridge. Each unknown has a ridge in its own units."""
    longest = jnp.linalg.norm(rows, axis=1).reshape(unknowns, -1).max(axis=1)
    ridges = jnp.diag(RIDGE * jnp.repeat(longest, len(rows) // unknowns))
    return ridge.triangle(jnp.hstack([rows, ridges]))
