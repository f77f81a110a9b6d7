"""A Chebyshev surrogate of N(u), and its expansion in epsilon along u = sum of epsilon^j u_j."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np


class Surrogate(NamedTuple):
    """N(u) ~ sum of coefficients[l] T_l((u - centre) / radius)."""

    coefficients: jax.Array
    centre: Any
    radius: Any


def surrogate_of(function: Callable[[Any], Any], low: Any, high: Any, degree: int) -> Surrogate:
    """The Chebyshev projection of `function`, by Gauss-Chebyshev quadrature."""
    count = 4 * (degree + 1)
    angles = np.pi * (np.arange(count) + 0.5) / count
    centre, radius = (high + low) / 2, (high - low) / 2
    values = jax.vmap(function)(jnp.asarray(centre + radius * np.cos(angles)))
    weights = np.cos(np.outer(np.arange(degree + 1), angles)) * 2 / count
    weights[0] /= 2
    coefficients = weights @ values
    # High orders differentiate the surrogate many times, which would amplify rounding noise.
    noise = jnp.abs(coefficients) < 2e-15 * jnp.abs(coefficients).max()
    return Surrogate(jnp.where(noise, 0.0, coefficients), centre, radius)


class Expansion(NamedTuple):
    """Power series in epsilon, known up to some order and zero beyond it."""

    xi: jax.Array
    """The scaled u: (orders, points)."""
    chebyshev: jax.Array
    """T_l(xi) for l below the degree: (orders, degree, points)."""

    @classmethod
    def empty(cls, orders: int, degree: int, points: int) -> "Expansion":
        return cls(jnp.zeros((orders, points)), jnp.zeros((orders, degree, points)))


def extend(
    expansion: Expansion, surrogate: Surrogate, j: Any, u_j: jax.Array
) -> tuple[Expansion, jax.Array]:
    """Takes in u_j, and gives the coefficient of epsilon^j in the surrogate of N(u).

    This is order j of T_(l+1) = 2 xi T_l - T_(l-1), where the product is one of series.
    """
    xi_j = (u_j - jnp.where(j == 0, surrogate.centre, 0.0)) / surrogate.radius
    xi = expansion.xi.at[j].set(xi_j)

    def add_order(i: jax.Array, total: jax.Array) -> jax.Array:
        return total + xi[j - i][None] * expansion.chebyshev[i]

    earlier = jax.lax.fori_loop(0, j, add_order, jnp.zeros_like(expansion.chebyshev[0]))

    def raise_degree(pair: Any, from_earlier: jax.Array) -> Any:
        below, current = pair
        return (current, 2 * (xi[0] * current + from_earlier) - below), current

    one = jnp.where(j == 0, jnp.ones_like(u_j), 0.0)
    (_, last), terms = jax.lax.scan(raise_degree, (xi_j, one), earlier)  # T_(-1) is T_1.
    value = surrogate.coefficients[:-1] @ terms + surrogate.coefficients[-1] * last
    return Expansion(xi, expansion.chebyshev.at[j].set(terms)), value
