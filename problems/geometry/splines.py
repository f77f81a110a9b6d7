"""Values between the points of the scoring grid."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline

from pipbench.problems.geometry.domain import Domain
from pipbench.problems.statement.symbols import Floats


def grid_spline(domain: Domain, values: Floats) -> Callable[[Floats], Floats]:
    """The quintic tensor spline through `values`, of shape (grid points, ...)."""
    coefficients, knots, degrees = values.reshape(*domain.shape, *values.shape[1:]), [], []
    for number, axis in enumerate(domain.axes):
        along = make_interp_spline(axis.nodes, coefficients, min(5, axis.size - 1), axis=number)
        coefficients = np.moveaxis(along.c, 0, number)
        knots.append(along.t)
        degrees.append(along.k)
    spline: Callable[[Floats], Floats] = NdBSpline(tuple(knots), coefficients, tuple(degrees))
    return spline
