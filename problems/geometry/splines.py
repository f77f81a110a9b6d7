"""Values between the points of the scoring grid."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from pipbench.problems.geometry.domain import Domain
from pipbench.problems.statement.symbols import Floats

NEIGHBOURS, DEGREE = 48, 4


def grid_spline(domain: Domain, values: Floats) -> Callable[[Floats], Floats]:
    """Through `values`, of shape (grid points, ...): on a box, the quintic tensor spline."""
    if domain.region is not None:
        return _local_fits(domain, values)
    coefficients, knots, degrees = values.reshape(*domain.shape, *values.shape[1:]), [], []
    for number, axis in enumerate(domain.axes):
        along = make_interp_spline(axis.nodes, coefficients, min(5, axis.size - 1), axis=number)
        coefficients = np.moveaxis(along.c, 0, number)
        knots.append(along.t)
        degrees.append(along.k)
    spline: Callable[[Floats], Floats] = NdBSpline(tuple(knots), coefficients, tuple(degrees))
    return spline


def between_nodes(domain: Domain, answers: Floats, points: Floats) -> Floats:
    """Answers on the grid, one to a row, at other points. One that is not finite stays so."""
    is_finite = np.isfinite(answers.reshape(len(answers), -1)).all(axis=1)
    values = np.full((len(answers), len(points), *answers.shape[2:]), np.nan)
    if is_finite.any():
        columns = np.moveaxis(answers[is_finite].astype(float), 0, 1)
        values[is_finite] = np.moveaxis(grid_spline(domain, columns)(points), 1, 0)
    return values


def _local_fits(domain: Domain, values: Floats) -> Callable[[Floats], Floats]:
    """In a region, each point's value is that of a quartic fitted to its nearest nodes."""
    spacing, dimensions = domain.spacing, len(domain.axes)
    nodes = domain.grid / spacing
    tree, count = KDTree(nodes), min(len(nodes), NEIGHBOURS * 3 ** (dimensions - 2))
    powers = np.array(
        [p for p in product(range(DEGREE + 1), repeat=dimensions) if sum(p) <= DEGREE]
    )

    def at(points: Floats) -> Floats:
        distances, near = tree.query(points / spacing, list(range(1, count + 1)))
        offsets = (nodes[near] - (points / spacing)[:, None]) / 4
        weights = 1 / (distances**2 + 1e-6)[..., None]
        terms = weights * np.prod(offsets[:, :, None] ** powers, axis=-1)
        shares = np.linalg.pinv(terms, 1e-13)[:, 0] * weights[..., 0]
        rows = np.repeat(np.arange(len(points)), count)
        matrix = csr_array((shares.ravel(), (rows, near.ravel())), (len(points), len(nodes)))
        return np.reshape(matrix @ values.reshape(len(nodes), -1), (len(points), *values.shape[1:]))

    return lambda points: np.concatenate(
        list(map(at, np.array_split(points, len(points) // 2048 + 1)))
    )
