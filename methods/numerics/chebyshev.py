"""Chebyshev polynomials on an axis."""

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from pipbench.methods.contract.compiled import Outcome
from pipbench.methods.numerics.collocation import spaced
from pipbench.problems.geometry.domain import Axis
from pipbench.problems.statement.symbols import Array, Floats

UNRESOLVED = Outcome("the resolution is too low for this instance")
LARGEST_TAIL = 1e-2


def nodes(axis: Axis, count: int) -> Floats:
    return spaced(axis, count, "ends")


def polynomials(axis: Axis, count: int, x: Array) -> jax.Array:
    """T_0 ... T_(count-1) at x, as (count, points)."""
    unit = jnp.clip((2 * x - axis.low - axis.high) / axis.length, -1, 1)
    return jnp.cos(np.arange(count)[:, None] * jnp.arccos(unit))


def vandermonde(axis: Axis, count: int, x: Floats) -> Floats:
    """The same, as (points, count), for points known before compilation."""
    return np.asarray(chebyshev.chebvander((2 * x - axis.low - axis.high) / axis.length, count - 1))


def analysis(axis: Axis, count: int) -> Floats:
    """Maps values at the nodes to coefficients."""
    return np.asarray(np.linalg.inv(vandermonde(axis, count, nodes(axis, count))), dtype=float)


def differentiation(axis: Axis, count: int, order: int) -> Floats:
    """Maps coefficients to those of a derivative."""
    matrix = chebyshev.chebder(np.eye(count), order, 2 / axis.length)
    return np.pad(matrix, ((0, count - len(matrix)), (0, 0)))


def resolved(coefficients: Array) -> jax.Array:
    """Whether the last two coefficients along every axis are small."""
    size = jnp.abs(coefficients)
    tails = [jnp.moveaxis(size, axis, 0)[-2:].max() for axis in range(size.ndim)]
    return jnp.max(jnp.array(tails)) <= LARGEST_TAIL * size.max()
