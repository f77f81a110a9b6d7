"""Offline: solve unlabelled instances on the full head, then find the few modes and rows needed."""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import numpy as np
from scipy.linalg import qr
from scipy.spatial.distance import cdist

from pipbench.core.errors import SolveError
from pipbench.core.progress import progress
from pipbench.methods.contract.solver import Learned
from pipbench.methods.newton.checked import FullKernel, FullState, carried_tables
from pipbench.methods.newton.wide import WideBody
from pipbench.methods.numerics.collocation import Basis
from pipbench.methods.numerics.head import Head
from pipbench.problems.statement.symbols import Floats, Jet

JACOBIANS = 6
"""Where the matrix varies, rows are chosen to serve it at this many instances."""


def learn_reduction(wide: WideBody, learned: Learned, seed: int) -> Learned:
    solver, settings = FullKernel(wide, learned), wide.settings
    state = solver.init()
    vectors, heads = _snapshots(solver, state, solver.polynomial.samples(settings.samples, seed))
    values = heads @ np.asarray(state.basis.interior[""])
    left, strengths, _ = np.linalg.svd(values, full_matrices=False)
    kept = strengths >= settings.cut * strengths[0]
    modes, amounts = (left[:, kept] / strengths[kept]).T @ heads, left[:, kept] * strengths[kept]
    result = {
        "modes": modes,
        "strengths": strengths[kept],
        "rows": _rows(solver, state, modes, vectors, heads, settings.oversampling),
    }
    if wide.equation.nonlinear is None:
        return result
    terms = np.asarray(jax.jit(jax.vmap(solver.polynomial.terms))(vectors))
    return result | {"guess": np.linalg.lstsq(terms, amounts, rcond=None)[0]}


def _jet_of(head: Head, weights: Any, basis: Basis) -> Jet:
    return {name: row[None] for name, row in carried_tables(head, basis, weights).items()}


def _snapshots(solver: FullKernel, state: FullState, vectors: Floats) -> tuple[Floats, Floats]:
    """The instances that the full head solves, and their heads.

    Newton's method works outwards from the middle of the ranges, each instance starting from the
    nearest one already solved.
    """
    if solver.equation.nonlinear is None and solver.wide.head.operator_is_fixed:
        solve_all = jax.jit(jax.vmap(solver.compute, in_axes=(None, 0)))
        heads, statuses, _ = map(np.asarray, solve_all(state, vectors))
        solved = statuses == 0
    else:
        units = np.asarray(solver.polynomial.unit(vectors))
        distances, solved = cdist(units, units), np.zeros(len(vectors), bool)
        heads = np.zeros((len(vectors), solver.wide.body.size))
        solve, jet_of = jax.jit(solver.from_guess), jax.jit(partial(_jet_of, solver.wide.head))
        first_guess = jax.jit(solver.wide.head.collocation.first_guess)
        for row in progress(np.argsort(np.linalg.norm(units, axis=1)), "Sampling", len(vectors)):
            nearest = np.argmin(np.where(solved, distances[row], np.inf))
            guess = (
                jet_of(heads[nearest], state.basis) if solved.any() else first_guess(vectors[row])
            )
            heads[row], status, _ = solve(state, vectors[row], guess)
            solved[row] = status == 0
    if not solved.any():
        raise SolveError(
            "The full head solves no sample; raise `widths`, `points` and `spread`, "
            "or set all three to 0."
        )
    return vectors[solved], heads[solved]


def _rows(
    solver: FullKernel,
    state: FullState,
    modes: Floats,
    vectors: Floats,
    heads: Floats,
    oversampling: float,
) -> Any:
    """Rows on which the modes' Jacobians stay well conditioned, by pivoted QR."""
    head = solver.wide.head

    @jax.jit
    def jacobian(basis: Any, modes: Any, vector: Any, weights: Any) -> Any:
        linear, jet = head.terms.coefficients(head.points, vector), _jet_of(head, weights, basis)
        coefficients = head.linearised(linear, head.collocation.source(vector), jet, vector)[0]
        return modes @ head.rows(basis, coefficients, solver.wide.lambdas, vector)

    count = 1 if head.operator_is_fixed else min(JACOBIANS, len(vectors))
    picks = np.argsort(vectors[:, 0])[np.linspace(0, len(vectors) - 1, count).astype(int)]
    spans = [
        np.linalg.qr(np.asarray(jacobian(state.basis, modes, vectors[i], heads[i])).T)[0].T
        for i in picks
    ]
    stacked, wanted = np.vstack(spans), int(np.ceil(oversampling * len(modes))) + 4
    chosen = qr(stacked, mode="r", pivoting=True)[1][: min(len(stacked), wanted)]
    # The rest are drawn by leverage. Pivoting again would take the mirror images of the same rows
    # on a symmetric problem, and those check nothing.
    leverage = (stacked**2).sum(axis=0)
    waits = np.random.RandomState(0).exponential(size=len(leverage)) / (leverage + 1e-300)
    waits[chosen] = -1
    chosen = np.argsort(waits)[:wanted]
    # Each condition keeps its most telling row, so that none goes unchecked.
    faces = pairwise(head.collocation.row_ends())
    return np.union1d(chosen, [a + np.argmax(leverage[a:b]) for a, b in faces])
