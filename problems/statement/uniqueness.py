"""Whether an equation's conditions determine its solution."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.cpu import on_cpu
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.geometry.polynomials import polynomials
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats

TERMS_ON_AN_AXIS = {1: 24, 2: 13, 3: 5}
NULL = 1e-11


def marching_axis(equation: Equation) -> int | None:
    """The last axis, if it is time or the only one, and all its conditions are initial ones."""
    last = len(equation.axes) - 1
    if (last and equation.axes[last].name != "t") or not equation.orders[:, last].any():
        return None
    own = [face for face in equation.faces if last in face.pins]
    start = {last: equation.domain.low[last]}
    are_initial = all(face.pins == start and face.opposite is None for face in own)
    return last if are_initial and len(own) >= equation.orders[:, last].sum() else None


@lru_cache(maxsize=16)
def indeterminacy(equation: Equation) -> str | None:
    """Why the scored unknowns are not determined, if they are not."""
    with on_cpu():
        cause = _missing_conditions(equation)
        if cause is None and marching_axis(equation) is None:
            vectors = equation.space.sample(2, 0)
            causes = [_free_function(equation, vector) for vector in vectors]
            cause = causes[0] if all(causes) else None
    return cause and f"the solution is not unique: {cause}"


def _missing_conditions(equation: Equation) -> str | None:
    """One unknown needs as many on an axis as its order, unless its leading term vanishes."""
    domain = equation.domain
    if equation.is_system:
        return None
    if domain.region:
        stated = {face.boundary for face in equation.faces}
        bare = [name for name in domain.region.names if name not in stated]
        if bare and equation.orders[0, :2].min() > 1:
            return f"the boundary {bare[0]!r} has no condition"
        return None
    for number, axis in enumerate(equation.axes):
        order = int(equation.orders[0, number])
        count = sum(face.pins.keys() == {number} for face in equation.faces)
        if count < order and _is_regular(equation, axis.name * order):
            return f"it is of order {order} in {axis.name}, but has {count} conditions there"
    return None


def _is_regular(equation: Equation, leading: str) -> bool:
    """At a singular end, such as r = 0, being bounded takes the place of a condition."""
    grid, vector = equation.domain.grid, equation.space.sample(1, 0)[0]
    found = jax.device_get(jax.jit(equation.coefficients)(grid, vector))
    is_finite = all(np.isfinite(values).all() for values in found.values())
    sizes = np.abs(found.get(leading, np.zeros(1)))
    return is_finite and bool(sizes.min() > 1e-12 * sizes.max())


def _free_function(equation: Equation, vector: Floats) -> str | None:
    """Looks for a polynomial that the linearised equation and the conditions all send to zero."""
    domain, count = equation.domain, len(equation.unknowns)
    size = TERMS_ON_AN_AXIS.get(len(equation.axes), 2)
    size = 4 if domain.region else max(2, int(size / count ** (1 / len(equation.axes))))
    unit = np.polynomial.chebyshev.chebpts1(size + (12 if domain.region else 4))
    points = tensor_points([axis.low + axis.length * (unit + 1) / 2 for axis in equation.axes])
    points = points[domain.contains(points)]
    rows = _linearised_rows(equation, vector, points, size)
    if not np.isfinite(rows).all():
        return None
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
    # Each unknown has its own units.
    scales = np.linalg.norm(rows.reshape(len(rows), count, -1), axis=(0, 2)) + 1e-300
    rows /= np.repeat(scales, rows.shape[1] // count)
    _, strengths, directions = np.linalg.svd(rows, full_matrices=False)
    for direction in directions[strengths < NULL * strengths[0]]:
        free = direction.reshape(count, -1)
        for name, amounts in zip(equation.scored_names, free[equation.scored_numbers], strict=True):
            if np.linalg.norm(amounts) > 1e-3:
                is_constant = np.linalg.norm(amounts[1:]) < 1e-6
                what = "any constant" if is_constant else "a solution with no source"
                return f"{what} can be added to {name}. Fix it with a Pin or a Value"
    return None


def _linearised_rows(equation: Equation, vector: Floats, points: Floats, size: int) -> Floats:
    """(conditions and equations at each point, unknowns times polynomials)."""
    terms, domain, random = equation.terms, equation.domain, np.random.RandomState(0)
    sites = [face.sites(domain, points) for face in equation.faces]
    shape, sizes = (terms.count, len(points)), [size] * len(equation.axes)
    jet = {name: jnp.asarray(random.uniform(0.3, 0.9, shape)) for name in equation.derivatives}

    def evaluate() -> tuple[dict[str, jax.Array], list[dict[str, jax.Array]]]:
        pairs = zip(equation.faces, sites, strict=True)
        on_faces = [terms.face_coefficients(face, at, vector) for face, at in pairs]
        return terms.partials(jet, points, vector), on_faces

    inside, on_faces = jax.device_get(jax.jit(evaluate)())
    blocks = [
        sum(
            np.einsum("eup,pf->epuf", table, polynomials(domain.axes, sizes, points, name))
            for name, table in inside.items()
        ).reshape(terms.count * len(points), -1)  # type: ignore[union-attr]
    ]
    for face, at, tables in zip(equation.faces, sites, on_faces, strict=True):
        block = sum(
            sign * np.einsum("up,pf->puf", table, polynomials(domain.axes, sizes, side, name))
            for sign, side in face.sides(at.points)
            for name, table in tables.items()
        )
        blocks.append(np.reshape(block, (len(at.points), blocks[0].shape[1])))
    return np.concatenate(blocks)
