"""Fourier modes and ETDRK4 (Cox and Matthews, 2002) for u_t + u u_x - nu u_xx = h.

It serves a periodic problem, or one whose odd symmetry makes its zero end values periodic. The
products are not dealiased: with the shock resolved there is nothing to alias, and the two-thirds
rule would waste a third of the modes.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.kernel import Status
from pipbench.methods.numerics.chebyshev import ADVICE
from pipbench.methods.numerics.periodic import Marched, PeriodicKernel
from pipbench.methods.numerics.structure import is_evolution, is_periodic
from pipbench.problems.schemes.recognition import probes
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Vector

STEPS_CHECKED = 4


@lru_cache(maxsize=16)
def is_periodic_burgers(equation: Equation) -> bool:
    x = equation.domain.letters[0]
    terms = (set(equation.linear_derivatives), set(equation.nonlinear_derivatives))
    if terms != ({"t", x + x}, {"", x}) or not is_evolution(equation):
        return False
    initial = [face for face in equation.faces if face.axis == 1]
    sides = [face for face in equation.faces if face.axis == 0]
    domain, random = equation.domain, np.random.RandomState(0)
    points, (u, slope) = random.uniform(domain.low, domain.high, (64, 2)), random.randn(2, 64)

    def probe(vector: jax.Array) -> Any:
        term = equation.nonlinear_at({"": jnp.asarray(u), x: jnp.asarray(slope)}, points, vector)
        mirrored = domain.low + domain.high - points
        return term, *(equation.target_at(initial[0], at, vector) for at in (points, mirrored))

    with jax.enable_x64(True):
        term, here, there = jax.device_get(jax.jit(jax.vmap(probe))(probes(equation)))
    odd = equation.source == 0 and np.abs(here + there).max() <= 1e-12 * np.abs(here).max()
    walls = len(sides) == 2 and all(f.target == 0 and not f.derivative for f in sides)
    return np.allclose(term, u * slope, 1e-12, 0) and (is_periodic(equation) or (walls and odd))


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


class FourierKernel(PeriodicKernel):
    stages: ClassVar = (0.0, 0.5, 1.0)

    @property
    def advice(self) -> Mapping[Status, str]:
        return ADVICE

    def march(self, start: jax.Array, forcing: jax.Array, vector: Vector) -> Marched:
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

        def rate(modes: jax.Array, source: jax.Array) -> jax.Array:
            u = jnp.fft.irfft(modes, self.points)
            flux = jnp.fft.rfft(u * u) * (self.slopes(1).imag * self.points / 2)
            return jax.lax.complex(flux.imag, -flux.real) + jnp.pad(
                source, (0, len(flux) - len(source))
            )

        def stages(modes: jax.Array, sources: Any) -> tuple[jax.Array, jax.Array]:
            start, middle, end = sources
            first = rate(modes, start)
            a = half * modes + gain * first
            second = rate(a, middle)
            third = rate(half * modes + gain * second, middle)
            fourth = rate(half * a + gain * (2 * third - first), end)
            new = whole * modes + mix[0] * first + mix[1] * (second + third) + mix[2] * fourth
            return new, fourth

        def step(modes: jax.Array, sources: Any) -> tuple[jax.Array, jax.Array]:
            new = stages(modes, sources)[0]
            return new, new

        def local_error(modes: jax.Array, sources: Any) -> jax.Array:
            """With the last rate taken at the step's own result, the step is of third order."""
            new, fourth = stages(modes, sources)
            return jnp.asarray(jnp.linalg.norm(mix[2] * (rate(new, sources[2]) - fourth)))

        history = jax.lax.scan(step, start, forcing)[1]
        picks = np.linspace(1, self.steps - 1, STEPS_CHECKED + 1)[1:].astype(int)
        errors = jax.vmap(local_error)(history[picks - 1], forcing[picks])
        return Marched(history, step_error=self.steps * errors.mean())
