"""Chebyshev polynomials on an axis."""

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.kernel import Status
from pipbench.methods.numerics.collocation import spaced
from pipbench.problems.geometry.domain import Axis
from pipbench.problems.geometry.polynomials import vandermonde
from pipbench.problems.statement.symbols import Array, Floats

ADVICE = dict.fromkeys(Status, "raise `resolution`, or set it to 0")
LARGEST_TAIL = 1e-2


def nodes(axis: Axis, count: int) -> Floats:
    return spaced(axis, count, "ends")


def polynomials(axis: Axis, count: int, x: Array) -> jax.Array:
    """T_0 ... T_(count-1) at x, as (count, points)."""
    unit = jnp.clip((2 * x - axis.low - axis.high) / axis.length, -1, 1)
    return jnp.cos(np.arange(count)[:, None] * jnp.arccos(unit)[None])


def analysis(axis: Axis, count: int) -> Floats:
    """Maps values at the nodes to coefficients."""
    return np.asarray(np.linalg.inv(vandermonde(axis, count, nodes(axis, count))), dtype=float)


def tail(coefficients: Array) -> jax.Array:
    """The largest of the last two coefficients along any axis, against the largest of all."""
    size = jnp.abs(coefficients)
    tails = [jnp.moveaxis(size, axis, 0)[-2:].max() for axis in range(size.ndim)]
    return jnp.max(jnp.array(tails)) / (size.max() + 1e-300)
