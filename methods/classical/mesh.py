"""Meshes that see all of a statement's data, so that no layer or pulse falls between the nodes."""

import warnings
from functools import cache
from typing import Annotated

import numpy as np
from scipy.stats import qmc

from pipbench.methods.classical.pointwise import Pointwise
from pipbench.problems.statement.symbols import Floats

Mesh = list[Floats]
"""The breaks along each axis, as shares of it."""

SAMPLING = {1: (2**16, 1), 2: (2**12, 24), 3: (2**9, 48)}
"""By the number of axes: the samples along a line, and the lines along each axis."""
DEGREE, LEAST_SAMPLES, MISS = 9, 16, 1e-3


def merged(one: Mesh, other: Mesh) -> Mesh:
    return [np.union1d(a, b) for a, b in zip(one, other, strict=True)]


def data_mesh(pointwise: Pointwise, vector: Floats) -> Mesh:
    """Halves each element until a polynomial follows every coefficient, source and target on it."""
    numbers = range(len(pointwise.equation.axes))
    return [_breaks(_data_along(pointwise, vector, number)) for number in numbers]


def _data_along(
    pointwise: Pointwise, vector: Floats, number: int
) -> Annotated[Floats, "curves samples"]:
    """Each is scaled by its largest value on any line, and is NaN outside the domain."""
    equation, domain = pointwise.equation, pointwise.equation.domain
    samples, lines = SAMPLING.get(len(domain.axes), (2**8, 64))
    shares = np.repeat(_line_starts(len(domain.axes), lines)[:, None], samples, axis=1)
    shares[..., number] = (np.arange(samples) + 0.5) / samples
    points = domain.low + shares.reshape(lines * samples, -1) * (domain.high - domain.low)
    jets = np.full((len(pointwise.names), len(equation.unknowns), len(points)), 0.7)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        units = np.array([1 / domain.reach(name) for name in pointwise.names])
        partials = pointwise.partials(vector, 1.0, jets, points.T) * units[:, None, None, None]
        # Over the row's size, a coefficient such as 1 / x is as smooth as its solutions are.
        sizes = np.abs(partials).sum(axis=(0, 1))
        left = [pointwise.residual(vector, 1.0, j, points.T) / sizes for j in (0 * jets, jets)]
        faces = pointwise.faces(vector, points.T, np.ones_like(points.T))
        curves = np.concatenate(
            [x.reshape(-1, len(points)) for x in (partials / sizes, *left, faces)]
        )
        curves = curves[(curves != curves[:, :1]).any(axis=1)]
        curves[~np.isfinite(curves)] = np.nan
        if domain.region:
            curves[:, ~domain.contains(points)] = np.nan
        largest = np.nanmax(np.abs(curves), axis=1, keepdims=True)
    # What is only rounding error, such as sin(pi), would look rough.
    return np.reshape((curves / (largest + 1e-12 * np.nanmax(largest, initial=0))), (-1, samples))


@cache
def _line_starts(axes: int, count: int) -> Floats:
    return np.asarray(qmc.Halton(axes, seed=0).random(count))


def _breaks(curves: Annotated[Floats, "curves samples"]) -> Floats:
    breaks, elements, count = [0.0, 1.0], np.zeros(1, int), 1
    curves = curves[~(curves == curves[:, :1]).all(axis=1)]
    while len(curves) and len(elements) and (size := curves.shape[1] // count) >= 2 * LEAST_SAMPLES:
        pieces, span = curves.reshape(len(curves), count, size)[:, elements], _polynomials(size)
        is_rough = (np.abs(pieces - pieces @ span @ span.T) > MISS).any(axis=(0, 2))
        breaks += list((elements[is_rough] + 0.5) / count)
        elements, count = np.add.outer(2 * elements[is_rough], [0, 1]).ravel(), 2 * count
    return np.sort(breaks)


@cache
def _polynomials(samples: int) -> Annotated[Floats, "samples degree+1"]:
    """Orthonormal over even samples."""
    return np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, samples), DEGREE))[0]
