"""Activations with their derivatives."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.schemes.trigonometry import sincos


def sine_derivatives(z: jax.Array, order: int) -> list[jax.Array]:
    sine, cosine = sincos(z)
    return [(sine, cosine, -sine, -cosine)[k % 4] for k in range(order + 1)]


def tanh_derivatives(z: jax.Array, order: int) -> list[jax.Array]:
    """Each derivative of tanh is a polynomial in tanh itself."""
    value, polynomial = jnp.tanh(z), np.array([1.0, 0.0])
    result = [value]
    for _ in range(order):
        polynomial = np.polymul(np.polyder(polynomial), [-1.0, 0.0, 1.0])
        total: Any = 0.0
        for coefficient in polynomial.tolist():
            total = total * value + coefficient
        result.append(total)
    return result


ACTIVATIONS = {"sine": sine_derivatives, "tanh": tanh_derivatives}
