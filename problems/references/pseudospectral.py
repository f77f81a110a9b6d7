"""The reference for u_t + u u_x - nu u_xx = h, periodic in x: integrating-factor RK4 on modes.

The viscosity, source and initial state come from the equation's statement. Each instance is
solved at rising resolution until its highest modes are negligible at every step.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from pipbench.core.errors import SolveError
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Field, Floats, Named


class Resolution(NamedTuple):
    points: int
    steps: int


LADDER = (
    Resolution(384, 1400),
    Resolution(768, 2400),
    Resolution(1536, 4000),
    Resolution(3072, 6400),
)
NEGLIGIBLE = 2e-9


def periodic_burgers_solution(
    equation: Equation,
    bandwidth: Callable[[Named], int],
    ladder: tuple[Resolution, ...] = LADDER,
) -> Field:
    """`bandwidth(p)` is the highest wavenumber in an instance's source and initial state."""
    space, time = equation.axes

    def solution(at: Named, p: Named) -> Floats:
        vector = equation.space.vector_of(p)
        samples = 2 * max(4, bandwidth(p)) + 2
        for points, steps in ladder:
            if 4 * samples > points:
                continue
            states, tail = _march(equation, points, samples, steps, vector)
            if tail < NEGLIGIBLE:
                break
        else:
            raise SolveError(f"{ladder[-1].points} points do not resolve this instance's shocks.")

        # A part of a step reaches each requested time, so no value is interpolated.
        history, dt = np.asarray(states), time.length / steps
        positions, where = np.unique((at.x - space.low) / space.length, return_inverse=True)
        order = np.argsort(at.t, kind="stable")
        times, starts = np.unique(at.t[order], return_index=True)
        waves = _Waves(positions, points // 2 + 1)
        values = np.empty(len(order))
        for t, rows in zip(times, np.split(order, starts[1:]), strict=True):
            last = min(int((t - time.low) / dt), steps - 1)
            start = time.low + last * dt
            modes = np.asarray(_step(equation, samples, vector, history[last], start, t - start))
            values[rows] = waves.sum(modes, where[rows])
        return values

    return solution


class _Waves:
    """Sums a real Fourier series, sharing the exponentials between times when they are few."""

    def __init__(self, positions: Floats, count: int) -> None:
        self.angles = 2j * np.pi * positions
        self.k = np.arange(count)
        self.table = np.exp(np.outer(self.angles, self.k)) if len(positions) <= 512 else None

    def sum(self, modes: Array, where: NDArray[np.intp]) -> Floats:
        doubled = np.where(self.k > 0, 2, 1) * np.asarray(modes)
        if self.table is not None:
            return np.asarray(np.einsum("ij,j->i", self.table[where], doubled).real)
        series = np.polynomial.polynomial.polyval(np.exp(self.angles[where]), doubled)
        return np.asarray(series.real, dtype=float)


def _low_modes(
    equation: Equation, field: Callable[[Array], Array], samples: int, t: Array, count: int
) -> jax.Array:
    space = equation.axes[0]
    x = space.low + space.length * np.arange(samples) / samples
    modes = jnp.fft.rfft(field(jnp.stack([x, jnp.full(samples, t)], axis=1)), norm="forward")
    return jnp.pad(modes, (0, count - len(modes)))


@partial(jax.jit, static_argnums=(0, 1))
def _step(
    equation: Equation, samples: int, vector: Array, modes: Array, t: Array, dt: Array
) -> jax.Array:
    k = 2 * np.pi / equation.axes[0].length * np.arange(len(modes))
    viscosity = -equation.coefficients(equation.domain.low[None], vector)["xx"]
    half = jnp.exp(-viscosity * k**2 * dt / 2)
    source = partial(equation.source_at, vector=vector)
    start, middle, end = (
        _low_modes(equation, source, samples, t + part * dt, len(k)) for part in (0, 0.5, 1)
    )

    def convection(state: Array) -> jax.Array:
        u = jnp.fft.irfft(state, norm="forward")
        return jnp.fft.rfft(u * u, norm="forward") * (-0.5j * k)

    a = start + convection(modes)
    b = middle + convection(half * (modes + dt / 2 * a))
    c = middle + convection(half * modes + dt / 2 * b)
    d = end + convection(half * (half * modes + dt * c))
    return half * (half * (modes + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d


@partial(jax.jit, static_argnums=(0, 1, 2, 3))
def _march(
    equation: Equation, points: int, samples: int, steps: int, vector: Array
) -> tuple[jax.Array, jax.Array]:
    """The modes before every step, and the share that the highest of them ever reach."""
    time = equation.axes[1]
    face = next(face for face in equation.faces if face.axis == 1)
    initial = partial(equation.target_at, face, vector=vector)
    first = _low_modes(equation, initial, samples, jnp.asarray(time.low), points // 2 + 1)
    dt = time.length / steps

    def advance(modes: jax.Array, t: jax.Array) -> tuple[jax.Array, jax.Array]:
        return _step(equation, samples, vector, modes, t, dt), modes

    _, states = jax.lax.scan(advance, first, time.low + dt * jnp.arange(steps))
    size = jnp.maximum(jnp.abs(states[:, :samples]).max(), 1e-300)
    return states, jnp.abs(states[:, -10:]).max() / size
