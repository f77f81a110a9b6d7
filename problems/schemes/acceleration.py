"""Anderson's acceleration of a fixed-point iteration (Walker and Ni, 2011)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


class _Carry(NamedTuple):
    steps: Any
    guess: jax.Array
    last: jax.Array
    """The last correction, and the last corrected guess."""
    changes: jax.Array
    """How those two changed in earlier steps, with the corrections' changes orthonormal."""
    is_done: Any


def accelerated(
    correction: Callable[[jax.Array], jax.Array],
    start: jax.Array,
    tolerance: float,
    *,
    memory: int,
    most_steps: int,
) -> tuple[jax.Array, jax.Array]:
    """Where `correction` vanishes, and whether it fell to `tolerance` times the answer's size.

    The least-squares problem is kept orthogonal as it grows, so a step needs no factorisation.
    After `memory` steps it starts afresh, since old steps mislead on a nonlinear problem.
    """
    size = start.size

    def step(carry: _Carry) -> _Carry:
        miss = correction(carry.guess.reshape(start.shape)).ravel()
        now = jnp.concatenate([miss, carry.guess + miss])
        row = carry.steps % memory
        in_use = (jnp.arange(memory) < row).astype(start.dtype)
        change = now - carry.last
        change -= (in_use * (carry.changes[:, :size] @ change[:size])) @ carry.changes
        length = jnp.linalg.norm(change[:size])
        change *= jnp.where((carry.steps > 0) & (length > 0), 1 / length, 0)
        changes = carry.changes.at[row].set(change)
        amounts = (jnp.arange(memory) <= row) * (changes[:, :size] @ miss)
        guess = now[size:] - amounts @ changes[:, size:]
        is_done = miss @ miss <= tolerance**2 * (guess @ guess)
        return _Carry(carry.steps + 1, guess, now, changes, is_done)

    nothing = jnp.zeros((memory, 2 * size), start.dtype)
    end = jax.lax.while_loop(
        lambda carry: (carry.steps < most_steps) & ~carry.is_done,
        step,
        _Carry(0, start.ravel(), nothing[0], nothing, jnp.array(False)),
    )
    return end.guess.reshape(start.shape), end.is_done
