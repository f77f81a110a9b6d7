"""A few numbers that move whenever a problem's equation or solutions do.

A relative change of 1e-6 moves them by about 1e-6. So unlike a hash, they tell an edit from the
rounding of another machine.
"""

import hashlib
from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.cpu import on_cpu
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Jet
from pipbench.problems.statement.terms import derivatives_in

PROBES = 64
FINEST, COARSEST = 1e-10, 1e-6
"""The least change that counts is the reference's accuracy, kept within these bounds."""


def of_equation(equation: Equation) -> list[float]:
    """From what arbitrary values leave of the equation and the conditions, at fixed points."""
    random, domain, terms = np.random.RandomState(0), equation.domain, equation.terms
    points = random.uniform(domain.low, domain.high, (PROBES, len(domain.axes)))
    sites = [face.sites(domain, points) for face in equation.faces]

    def arbitrary(names: Iterable[str], count: int) -> Jet:
        return {n: jnp.asarray(random.uniform(0.25, 1.25, (terms.count, count))) for n in names}

    def probe(vector: jax.Array) -> jax.Array:
        parts = [terms.residual(arbitrary(equation.derivatives, PROBES), points, vector).ravel()]
        for face, at in zip(equation.faces, sites, strict=True):
            jet = arbitrary(derivatives_in(terms.face_reads(face)), len(at.points))
            left = terms.condition(face, jet, at, vector)
            parts.append(left - terms.target(face, at.points, vector))
        parts += [terms.known(f, "An input", points, vector) for f in equation.inputs.values()]
        return jnp.concatenate(parts)

    with on_cpu():
        rows = np.asarray(jax.jit(jax.vmap(probe))(equation.space.sample(PROBES, 0)))
    return of_rows(np.where(np.isfinite(rows), rows, 0.0))


def of_rows(rows: Iterable[Floats]) -> list[float]:
    """One number for the rows' sizes and one for their shapes. Small rows count as large ones."""
    random, direction, sizes, shapes = np.random.RandomState(0), None, [], []
    for row in rows:
        direction = random.randn(row.size) if direction is None else direction
        sizes.append(np.linalg.norm(row.ravel()) + 1e-300)
        shapes.append(row.ravel() @ direction / sizes[-1])
    weights = random.uniform(0.5, 1.5, len(sizes)) / np.sqrt(len(sizes))
    return [float(weights @ np.log(sizes)), float(weights @ shapes)]


def digest(fingerprint: Sequence[float], accuracy: float) -> str:
    steps = [round(number / _least_change(accuracy)) for number in fingerprint]
    return hashlib.sha256(repr(steps).encode()).hexdigest()[:6]


def agree(one: Sequence[float], other: Sequence[float], accuracy: float) -> bool:
    """Rounding can give two machines different digests, but not make this false."""
    return len(one) == len(other) and np.allclose(one, other, 0, _least_change(accuracy))


def _least_change(accuracy: float) -> float:
    return min(max(accuracy, FINEST), COARSEST)
