"""Offline: solve unlabelled instances on the full head, then find the few modes and rows needed."""

from itertools import pairwise
from typing import Any

import jax
import numpy as np
from scipy.linalg import qr
from scipy.spatial.distance import cdist

from pipbench.core.errors import SolveError
from pipbench.core.progress import progress
from pipbench.methods.contract.solver import Learned
from pipbench.methods.newton.checked import FullSolver
from pipbench.methods.newton.wide import WideBody
from pipbench.problems.statement.symbols import Floats

JACOBIANS = 6
"""Where the matrix varies, rows are chosen to serve it at this many instances."""


def learn_reduction(wide: WideBody, learned: Learned, seed: int) -> Learned:
    solver, settings = FullSolver(wide, learned), wide.settings
    state = solver.prepare()
    vectors, heads = _snapshots(solver, state, solver.polynomial.samples(settings.samples, seed))
    values = heads @ np.asarray(state["basis"].interior[""])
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


def _snapshots(solver: FullSolver, state: Any, vectors: Floats) -> tuple[Floats, Floats]:
    """The instances that the full head solves, and their heads.

    Newton's method works outwards from the middle of the ranges, each instance starting from the
    nearest one already solved.
    """
    if solver.equation.nonlinear is None and solver.head.operator_is_fixed:
        solve_all = jax.jit(jax.vmap(solver.coefficients, in_axes=(None, 0)))
        heads, statuses = map(np.asarray, solve_all(state, vectors))
        solved = statuses == 0
    else:
        units = np.asarray(solver.polynomial.unit(vectors))
        distances, solved = cdist(units, units), np.zeros(len(vectors), bool)
        heads = np.zeros((len(vectors), solver.body.size))
        solve, jet_of = jax.jit(solver.solve_from), jax.jit(solver.jet_of)
        first_guess = jax.jit(solver.head.collocation.first_guess)
        for row in progress(np.argsort(np.linalg.norm(units, axis=1)), "Sampling", len(vectors)):
            nearest = np.argmin(np.where(solved, distances[row], np.inf))
            guess = (
                jet_of(heads[nearest], state["basis"])
                if solved.any()
                else first_guess(vectors[row])
            )
            heads[row], status = solve(state, vectors[row], guess)
            solved[row] = status == 0
    if not solved.any():
        raise SolveError("The full head solves no sample; try another spread, widths or points.")
    return vectors[solved], heads[solved]


def _rows(
    solver: FullSolver,
    state: Any,
    modes: Floats,
    vectors: Floats,
    heads: Floats,
    oversampling: float,
) -> Any:
    """Rows on which the modes' Jacobians stay well conditioned, by pivoted QR."""
    head = solver.head

    @jax.jit
    def jacobian(basis: Any, modes: Any, vector: Any, weights: Any) -> Any:
        linear, jet = head.equation.coefficients(head.points, vector), solver.jet_of(weights, basis)
        coefficients = head.linearised(linear, head.collocation.source(vector), jet, vector)[0]
        return modes @ head.rows(basis, coefficients, solver.lambdas)

    count = 1 if head.operator_is_fixed else min(JACOBIANS, len(vectors))
    picks = np.argsort(vectors[:, 0])[np.linspace(0, len(vectors) - 1, count).astype(int)]
    spans = [
        np.linalg.qr(np.asarray(jacobian(state["basis"], modes, vectors[i], heads[i])).T)[0].T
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
