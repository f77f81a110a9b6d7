"""Products of Chebyshev polynomials over the axes, in NumPy."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.polynomial import chebyshev

from pipbench.problems.geometry.domain import Axis
from pipbench.problems.statement.symbols import Floats


def vandermonde(axis: Axis, count: int, x: Floats) -> Annotated[Floats, "points count"]:
    return np.asarray(chebyshev.chebvander((2 * x - axis.low - axis.high) / axis.length, count - 1))


def differentiation(axis: Axis, count: int, order: int) -> Annotated[Floats, "count count"]:
    """Maps coefficients to those of a derivative."""
    matrix = chebyshev.chebder(np.eye(count), order, 2 / axis.length)
    return np.pad(matrix, ((0, count - len(matrix)), (0, 0)))


def polynomials(
    axes: Sequence[Axis], counts: Sequence[int], points: Floats, derivative: str
) -> Annotated[Floats, "points products"]:
    products = np.ones((len(points), 1))
    for number, (axis, count) in enumerate(zip(axes, counts, strict=True)):
        slope = differentiation(axis, count, derivative.count(axis.name))
        along = vandermonde(axis, count, points[:, number]) @ slope
        products = (products[:, :, None] * along[:, None]).reshape(len(points), -1)
    return products
