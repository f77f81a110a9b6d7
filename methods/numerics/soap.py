"""SOAP (Vyas et al., arXiv:2409.11321): Adam in the eigenbases of each weight matrix's gradients.

A network that fits smooth fields is badly conditioned, and in equal time this often gains an
order of magnitude on Adam. Arrays that are not small matrices get plain Adam.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH_STEPS = 40
LONGEST_SIDE = 512
FLOOR = 1e-4
"""Of a matrix's typical gradient. Below it lies rounding error, which must not be amplified."""


class Moments(NamedTuple):
    """Of one array. The last two have a matrix for its rows and one for its columns, or nothing."""

    first: jax.Array
    second: jax.Array
    """In the bases."""
    covariances: tuple[jax.Array, ...]
    bases: tuple[jax.Array, ...]


def scale_by_soap() -> optax.GradientTransformation:
    def init(weights: Any) -> Any:
        return jnp.zeros((), int), [_at_rest(array) for array in jax.tree.leaves(weights)]

    def update(gradients: Any, state: Any, weights: Any = None) -> Any:
        count, (arrays, structure) = state[0] + 1, jax.tree.flatten(gradients)
        moments = list(map(_with_covariances, state[1], arrays))
        is_due = (count == 1) | (count % REFRESH_STEPS == 0)
        refreshed = jax.lax.cond(
            is_due,
            lambda: [_refreshed(own) for own in moments if own.bases],
            lambda: [(own.second, own.bases) for own in moments if own.bases],
        )
        steps = []
        for number, (own, gradient) in enumerate(zip(moments, arrays, strict=True)):
            if own.bases:
                second, bases = refreshed.pop(0)
                own = own._replace(second=second, bases=bases)
            step, moments[number] = _adam_step(own, gradient, count)
            steps.append(step)
        return jax.tree.unflatten(structure, steps), (count, moments)

    return optax.GradientTransformation(init, update)


def _at_rest(array: jax.Array) -> Moments:
    is_rotated = array.ndim == 2 and max(array.shape) <= LONGEST_SIDE
    bases = tuple(jnp.eye(side, dtype=array.dtype) for side in array.shape) if is_rotated else ()
    zero = jnp.zeros_like(array)
    return Moments(zero, zero, tuple(map(jnp.zeros_like, bases)), bases)


def _with_covariances(own: Moments, gradient: jax.Array) -> Moments:
    if not own.bases:
        return own
    rows, columns = own.covariances
    new = (MEMORY * rows + gradient @ gradient.T, MEMORY * columns + gradient.T @ gradient)
    return own._replace(covariances=new)


def _refreshed(own: Moments) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    """New bases, and the second moments carried over to them."""
    bases = tuple(jnp.linalg.eigh(covariance)[1] for covariance in own.covariances)
    rows, columns = ((new.T @ old) ** 2 for new, old in zip(bases, own.bases, strict=True))
    return rows @ own.second @ columns.T, bases


def _adam_step(own: Moments, gradient: jax.Array, count: jax.Array) -> tuple[jax.Array, Moments]:
    def rotated(array: jax.Array) -> jax.Array:
        return own.bases[0].T @ array @ own.bases[1] if own.bases else array

    first = MOMENTUM * own.first + (1 - MOMENTUM) * gradient
    second = MEMORY * own.second + (1 - MEMORY) * rotated(gradient) ** 2
    floor = FLOOR**2 * second.mean() if own.bases else 0.0
    unbiased = (jnp.sqrt(1 - MEMORY**count) / (1 - MOMENTUM**count)).astype(gradient.dtype)
    step = unbiased * rotated(first) * jax.lax.rsqrt(second + floor + 1e-30)
    if own.bases:
        step = own.bases[0] @ step @ own.bases[1].T
    return step, own._replace(first=first, second=second)
