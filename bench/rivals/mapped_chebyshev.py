"""`burgers-sine` on half of its axis, with Chebyshev nodes drawn to the layer, and ETDRK4."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from bench.rivals.compiling import compiled
from bench.timing import Solve
from pipbench.methods.classical.fourier import phi_functions
from pipbench.problems import Problem

STRETCH = 2.5


def burgers_sine(problem: Problem, nodes: int, steps: int, precision: int = 64) -> Solve:
    """x = sinh(2.5 s) / sinh(2.5). The second derivative's eigenvectors serve every viscosity."""
    unit = chebyshev.chebpts2(nodes)
    s, values = (unit + 1) / 2, chebyshev.chebvander(unit, nodes - 1)
    x, analysis = np.sinh(STRETCH * s) / np.sinh(STRETCH), np.linalg.inv(values)
    slope = values[:, :-1] @ chebyshev.chebder(np.eye(nodes), scl=2) @ analysis
    slope /= (STRETCH * np.cosh(STRETCH * s) / np.sinh(STRETCH))[:, None]
    rates, modes = (part.real for part in np.linalg.eig((slope @ slope)[1:-1, 1:-1]))
    to_modes = np.linalg.inv(modes)
    convection, start = -0.5 * to_modes @ slope[1:-1, 1:-1], to_modes @ -np.sin(np.pi * x[1:-1])
    grid, frames = problem.equation.axes[0].nodes, problem.equation.axes[1].size - 1
    places = 2 * np.arcsinh(np.abs(grid) * np.sinh(STRETCH)) / STRETCH - 1
    to_grid = np.sign(grid)[:, None] * chebyshev.chebvander(places, nodes - 1) @ analysis[:, 1:-1]
    to_grid, dt = to_grid @ modes, 1 / steps

    def one(p: Any) -> jax.Array:
        z = p["gamma"] * dt * rates
        (half, half_phi, *_), (whole, phi1, phi2, phi3) = phi_functions(z / 2), phi_functions(z)
        gain, first = dt / 2 * half_phi, dt * (phi1 - 3 * phi2 + 4 * phi3)
        middle, last = dt * (2 * phi2 - 4 * phi3), dt * (4 * phi3 - phi2)

        def rate(c: jax.Array) -> jax.Array:
            return convection @ (modes @ c) ** 2

        def step(c: jax.Array, _: None) -> Any:
            k1 = rate(c)
            k2 = rate(a := half * c + gain * k1)
            k3 = rate(half * c + gain * k2)
            k4 = rate(half * a + gain * (2 * k3 - k1))
            new = whole * c + first * k1 + middle * (k2 + k3) + last * k4
            return new, new

        later = jax.lax.scan(step, jnp.asarray(start), length=steps)[1]
        kept = later[steps // frames - 1 :: steps // frames]
        return (to_grid @ jnp.vstack([start, kept]).T).ravel()

    return compiled(problem, one, precision)
