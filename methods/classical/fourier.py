"""Fourier modes and ETDRK4 (Cox and Matthews, 2002) for u_t + u u_x - nu u_xx = h.

It serves a periodic problem, or one whose odd symmetry makes its zero end values periodic. The
products are not dealiased: with the shock resolved there is nothing to alias, and the two-thirds
rule would waste a third of the modes.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.classical.periodic import Marched, PeriodicKernel
from pipbench.methods.contract.kernel import Status
from pipbench.methods.numerics.chebyshev import ADVICE
from pipbench.problems.schemes.recognition import diffusivity
from pipbench.problems.statement.symbols import Vector

STEPS_CHECKED = 4


def phi_functions(z: jax.Array) -> list[jax.Array]:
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
        dt = self.dt
        z = -diffusivity(self.equation, vector) * self.k**2 * dt
        (half, half_phi, _, _), (whole, phi1, phi2, phi3) = phi_functions(z / 2), phi_functions(z)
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
