"""Nodes, and the matrices that read a function between them. `xp` is np or jnp."""

import math
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import legendre
from scipy.special import roots_jacobi

from pipbench.problems.geometry.domain import Axis
from pipbench.problems.geometry.polynomials import differentiation, vandermonde
from pipbench.problems.schemes.trigonometry import sincos
from pipbench.problems.statement.symbols import Floats

Reader = Annotated[Any, "coordinates modes"]


def chebyshev(axis: Axis, count: int, x: Any, xp: Any = np) -> Reader:
    unit = xp.clip((2 * x - axis.low - axis.high) / axis.length, -1, 1)
    return xp.cos(xp.arccos(unit)[:, None] * np.arange(count)[None])


class Polynomials:
    """Those of the least degree through values at `nodes`, which have quadrature `weights`."""

    def __init__(self, axis: Axis, unit_nodes: Floats, unit_weights: Floats) -> None:
        self.axis, count = axis, len(unit_nodes)
        self.nodes = axis.low + axis.length * (unit_nodes + 1) / 2
        self.weights = unit_weights * axis.length / 2
        synthesis = vandermonde(axis, count, self.nodes)
        self.analysis = np.linalg.inv(synthesis)
        self.slope = synthesis @ differentiation(axis, count, 1) @ self.analysis

    @classmethod
    def gauss(cls, axis: Axis, count: int) -> "Polynomials":
        return cls(axis, *legendre.leggauss(count))

    @classmethod
    def lobatto(cls, axis: Axis, count: int) -> "Polynomials":
        nodes = np.concatenate([[-1], roots_jacobi(count - 2, 1, 1)[0], [1]])
        highest = legendre.legval(nodes, np.eye(count)[-1])
        return cls(axis, nodes, 2 / (count * (count - 1) * highest**2))

    @property
    def stiffness(self) -> Floats:
        return np.asarray(self.slope.T * self.weights @ self.slope)

    def reader(self, x: Any, xp: Any = np) -> Reader:
        return chebyshev(self.axis, len(self.nodes), x, xp) @ self.analysis


class Waves:
    """1, cos, sin, cos, sin, ... over a period, sampled at `count` even nodes.

    With `modes` = `count`, and that even, the last is a cosine that has no sine.
    """

    def __init__(self, axis: Axis, count: int, modes: int | None = None) -> None:
        self.axis, numbers = axis, np.arange(modes or count)
        self.nodes = axis.low + axis.length * np.arange(count) / count
        self.wavenumbers = 2 * np.pi / axis.length * ((numbers + 1) // 2)
        self._phases = np.where((numbers > 0) & (numbers % 2 == 0), -np.pi / 2, 0.0)
        self.synthesis = self.reader(self.nodes)
        self.analysis = self.synthesis.T / np.sum(self.synthesis**2, axis=0)[:, None]

    def reader(self, x: Any, xp: Any = np, derivative: int = 0) -> Reader:
        """A `derivative` of -1 is the integral, which leaves the constant out."""
        angles = (x[:, None] - self.axis.low) * self.wavenumbers[None] + self._phases[None]
        gains = np.where(self.wavenumbers > 0, self.wavenumbers, 1.0) ** derivative
        gains[0] = derivative == 0
        return xp.cos(angles + derivative * np.pi / 2) * gains[None]

    def sum(self, amounts: jax.Array, x: jax.Array, derivative: int = 0) -> Any:
        """As `reader(x) @ amounts`, for x of any shape, with one sine and cosine for each."""
        sine, cosine = sincos((x - self.axis.low) * (2 * np.pi / self.axis.length))
        whole = jnp.pad(amounts, (0, 1 - len(amounts) % 2))
        factors = (1j * self.wavenumbers[1::2]) ** derivative
        terms = jnp.append((factors * (whole[1::2] - 1j * whole[2::2]))[::-1], 0)
        return jnp.polyval(terms, cosine + 1j * sine).real + (derivative == 0) * amounts[0]


def convolved(values: jax.Array, taps: jax.Array) -> Any:
    """At each node of a periodic line, the sum of the taps times the values around it."""
    width, count = len(taps) // 2, len(values)
    # Without the barrier, XLA computes the values anew for every tap.
    wide = jax.lax.optimization_barrier(jnp.concatenate([values[-width:], values, values[:width]]))
    return sum(tap * wide[start : start + count] for start, tap in enumerate(taps))


def nearest_steps(time: Axis, steps: int, t: Any, size: int, xp: Any = np) -> tuple[Any, Any]:
    """For each time, the `size` nearest of the equal steps, and their Lagrange weights."""
    place = (t - time.low) / time.length * steps
    first = xp.clip(xp.floor(place) - size // 2 + 1, 0, steps + 1 - size)
    weights = [
        math.prod((place - first - j) / (i - j) for j in range(size) if j != i) for i in range(size)
    ]
    return first.astype(int)[:, None] + np.arange(size)[None], xp.stack(weights, axis=1)


def history_reader(time: Axis, steps: int, t: Any, xp: Any = np) -> Reader:
    """From the states before the first step and after each."""
    near, weights = nearest_steps(time, steps, t, min(8, steps + 1), xp)
    return ((near[..., None] == np.arange(steps + 1)[None, None]) * weights[..., None]).sum(axis=1)


def share(part: Any, whole: Any, xp: Any) -> Any:
    """The largest entry of one array against that of another, which may be zero."""
    return xp.abs(part).max() / (xp.abs(whole).max() + 1e-30)
