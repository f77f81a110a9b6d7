"""Fourier modes and ETDRK4 (Cox and Matthews, 2002) for u_t + u u_x - nu u_xx = h.

It serves a periodic problem, or one whose odd symmetry makes its zero end values periodic. The
products are not dealiased: with the shock resolved there is nothing to alias, and the two-thirds
rule would waste a third of the modes.
"""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.classical import chebyshev
from pipbench.methods.classical.separable import constant_coefficients
from pipbench.methods.compiled import CompiledSolver, Outcome
from pipbench.methods.numerics.activations import sincos
from pipbench.problems.domain import tensor_points
from pipbench.problems.equation import Equation
from pipbench.problems.symbols import Array, Floats

SOURCE_SAMPLES = (32, 16)
"""The source is sampled this coarsely, in x and t, and its interpolant is checked."""
STENCIL = 6


def is_periodic_burgers(equation: Equation) -> bool:
    x = equation.domain.letters[0]
    if (
        equation.domain.letters != x + "t"
        or set(equation.linear_derivatives) != {"t", x + x}
        or set(equation.nonlinear_derivatives) != {"", x}
        or (constant_coefficients(equation) or {}).get("t") != 1
    ):
        return False
    initial = [face for face in equation.faces if face.axis == 1]
    sides = [face for face in equation.faces if face.axis == 0]
    if [(f.coordinate, f.derivative, f.opposite) for f in initial] != [
        (equation.axes[1].low, "", None)
    ]:
        return False
    domain, random = equation.domain, np.random.RandomState(0)
    points, vector = (
        random.uniform(domain.low, domain.high, (16, 2)),
        equation.space.sample(1, 0)[0],
    )
    u, slope = random.randn(2, 16)
    with jax.enable_x64(True):
        term = equation.nonlinear_at({"": jnp.asarray(u), x: jnp.asarray(slope)}, points, vector)
        mirrored = domain.low + domain.high - points
        here, there = (equation.target_at(initial[0], at, vector) for at in (points, mirrored))
        odd = equation.source == 0 and np.allclose(here, -there, rtol=1e-12)
    walls = len(sides) == 2 and all(f.target == 0 and not f.derivative for f in sides)
    periodic = bool(sides) and all(face.opposite is not None for face in sides)
    return np.allclose(term, u * slope, rtol=1e-12) and (periodic or (walls and odd))


def _phi(z: jax.Array) -> list[jax.Array]:
    """exp and the first three phi functions; by their series where the formulas would cancel."""
    small = jnp.abs(z) < 0.5
    safe, result = jnp.where(small, 1.0, z), [jnp.exp(z)]
    direct = result[0]
    for k in (1, 2, 3):
        direct = (direct - 1 / math.factorial(k - 1)) / safe
        series: Any = 0.0
        for j in reversed(range(13)):
            series = series * z + 1 / math.factorial(j + k)
        result.append(jnp.where(small, series, direct))
    return result


class FourierSolver(CompiledSolver):
    outcomes: ClassVar = {
        1: chebyshev.UNRESOLVED,
        2: Outcome("the source varies too fast for its samples"),
    }

    def __init__(self, equation: Equation, points: int, steps: int) -> None:
        super().__init__(equation)
        self.space, self.time = equation.axes
        self.points, self.steps, self.dt = points, steps, self.time.length / steps
        self.k = 2 * np.pi / self.space.length * np.arange(points // 2 + 1)
        self.bytes_per_instance = 2.0 * points * steps

    def prepare(self) -> Any:
        return jax.jit(lambda: (self._waves(self.space.nodes), self._stencils(self.time.nodes)))()

    def _positions(self, count: int) -> Floats:
        return self.space.low + self.space.length * np.arange(count) / count

    def _waves(self, x: Array) -> jax.Array:
        """Maps the real parts of the modes, then their imaginary parts, to values at x."""
        sine, cosine = sincos(jnp.outer(jnp.asarray(self.k), jnp.asarray(x) - self.space.low))
        once = (self.k == 0) | (2 * np.arange(len(self.k)) == self.points)
        weight = np.where(once, 1.0, 2.0)[:, None]
        return jnp.vstack([weight * cosine, -weight * sine])

    def _stencils(self, t: Array) -> tuple[jax.Array, jax.Array]:
        """For each time, the nearest steps and their Lagrange weights."""
        place = (jnp.asarray(t) - self.time.low) / self.dt
        first = jnp.clip(jnp.floor(place) - STENCIL // 2 + 1, 0, self.steps + 1 - STENCIL)
        weights = [
            math.prod((place - first - j) / (i - j) for j in range(STENCIL) if j != i)
            for i in range(STENCIL)
        ]
        return first.astype(int)[:, None] + np.arange(STENCIL), jnp.stack(weights, axis=1)

    def _forcing(self, vector: jax.Array) -> tuple[Any, Any]:
        """The source's low modes at every half step, and whether its samples caught all of it."""
        if self.equation.source == 0:
            return jnp.zeros((2 * self.steps + 1, 0)), True
        across, along = min(SOURCE_SAMPLES[0], self.points), SOURCE_SAMPLES[1]
        nodes = [self._positions(across), chebyshev.nodes(self.time, along)]
        samples = self.equation.source_over(nodes, vector)
        modes = jnp.fft.rfft((samples @ chebyshev.analysis(self.time, along).T).T, norm="forward")
        times = np.linspace(self.time.low, self.time.high, 2 * self.steps + 1)
        domain = self.equation.domain
        probes = np.random.RandomState(0).uniform(domain.low, domain.high, (8, 2))
        waves = np.exp(1j * np.outer(probes[:, 0] - self.space.low, self.k[: modes.shape[1]]))
        waves[:, 1:] *= 2
        guess = (chebyshev.vandermonde(self.time, along, probes[:, 1]) @ modes * waves).real.sum(1)
        miss = jnp.abs(guess - self.equation.source_at(probes, vector)).max()
        return chebyshev.vandermonde(self.time, along, times) @ modes, miss <= 1e-6 * jnp.abs(
            samples
        ).max()

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        equation, dt = self.equation, self.dt
        viscosity = -equation.coefficients(equation.domain.low[None], vector)[self.space.name * 2]
        z = -viscosity * self.k**2 * dt
        (half, half_phi, _, _), (whole, phi1, phi2, phi3) = _phi(z / 2), _phi(z)
        gain = dt / 2 * half_phi
        mix = [
            dt * (phi1 - 3 * phi2 + 4 * phi3),
            dt * (2 * phi2 - 4 * phi3),
            dt * (4 * phi3 - phi2),
        ]
        forcing, caught = self._forcing(vector)

        def rate(modes: jax.Array, source: jax.Array) -> jax.Array:
            u = jnp.fft.irfft(modes, self.points)
            flux = jnp.fft.rfft(u * u) * (self.k * self.points / 2)
            return jax.lax.complex(flux.imag, -flux.real) + jnp.pad(
                source, (0, len(flux) - len(source))
            )

        def step(modes: jax.Array, sources: Any) -> Any:
            start, middle, end = sources
            first = rate(modes, start)
            a = half * modes + gain * first
            second = rate(a, middle)
            third = rate(half * modes + gain * second, middle)
            fourth = rate(half * a + gain * (2 * third - first), end)
            new = whole * modes + mix[0] * first + mix[1] * (second + third) + mix[2] * fourth
            return new, new

        face = next(face for face in equation.faces if face.axis == 1)
        line = tensor_points([self._positions(self.points), np.zeros(1)])
        start = jnp.fft.rfft(equation.target_at(face, line, vector), norm="forward")
        _, later = jax.lax.scan(step, start, (forcing[:-1:2], forcing[1::2], forcing[2::2]))
        modes = jnp.vstack([start, later])
        size = jnp.abs(modes[:: max(1, self.steps // 16)])
        resolved = size[:, -4:].max() <= 3 * chebyshev.LARGEST_TAIL * size.max()
        return modes, jnp.where(caught, jnp.where(resolved, 0, 1), 2)

    def on_grid(self, state: Any, coefficients: jax.Array) -> jax.Array:
        waves, (steps, weights) = state
        frames = (coefficients[steps] * weights[..., None]).sum(axis=1)
        return jnp.ravel((jnp.hstack([frames.real, frames.imag]) @ waves).T)

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        steps, weights = self._stencils(points[:, 1])
        every_step = jnp.hstack([coefficients.real, coefficients.imag]) @ self._waves(points[:, 0])
        return (every_step[steps, np.arange(len(points))[:, None]] * weights).sum(axis=1)
