"""A few numbers that move whenever a problem's equation or solutions do.

A relative change of 1e-6 moves them by about 1e-6. So unlike a hash, they tell an edit from the
rounding of another machine.
"""

import hashlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.cpu import on_cpu
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats

PROBES = 64
FINEST, COARSEST = 1e-10, 1e-6
"""The least change that counts is the reference's accuracy, kept within these bounds."""


def of_equation(equation: Equation) -> list[float]:
    """From the residual of arbitrary values and the conditions' targets, at fixed points."""
    random, domain = np.random.RandomState(0), equation.domain
    points = random.uniform(domain.low, domain.high, (PROBES, len(domain.axes)))
    jet = {name: random.uniform(0.25, 1.25, PROBES) for name in equation.derivatives}

    def probe(vector: jax.Array) -> jax.Array:
        targets = [equation.target_at(face, points, vector) for face in equation.faces]
        residual = equation.residual(jax.tree.map(jnp.asarray, jet), points, vector)
        return jnp.concatenate([residual, *targets])

    with on_cpu():
        rows = np.asarray(jax.jit(jax.vmap(probe))(equation.space.sample(PROBES, 0)))
    return of_rows(np.where(np.isfinite(rows), rows, 0.0))


def of_rows(rows: Floats) -> list[float]:
    """One number for the rows' sizes and one for their shapes. Small rows count as large ones."""
    random, sizes = np.random.RandomState(0), np.linalg.norm(rows, axis=1) + 1e-300
    shapes = rows @ random.randn(rows.shape[1]) / sizes
    weights = random.uniform(0.5, 1.5, len(rows)) / np.sqrt(len(rows))
    return [float(weights @ np.log(sizes)), float(weights @ shapes)]


def digest(fingerprint: Sequence[float], accuracy: float) -> str:
    steps = [round(number / _least_change(accuracy)) for number in fingerprint]
    return hashlib.sha256(repr(steps).encode()).hexdigest()[:6]


def agree(one: Sequence[float], other: Sequence[float], accuracy: float) -> bool:
    """Rounding can give two machines different digests, but not make this false."""
    return len(one) == len(other) and np.allclose(one, other, 0, _least_change(accuracy))


def _least_change(accuracy: float) -> float:
    return min(max(accuracy, FINEST), COARSEST)
