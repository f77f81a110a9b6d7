"""Modes on a two-axis grid as a small core between a basis for each axis, where that is cheaper."""

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.symbols import Array, Floats

Table = tuple[Array, ...]
"""The modes themselves; or a core, the first axis's basis and the second's."""


def compressed(modes: Floats, shape: tuple[int, ...], strengths: Floats, cut: float) -> Table:
    """`strengths` is the size that each mode's coefficient has, and `cut` the error allowed."""
    if len(shape) != 2:
        return (modes,)
    fields, bases = modes.reshape(-1, *shape), []
    for axis in (1, 2):
        unfolded = np.moveaxis(fields * strengths[:, None, None], axis, -1).reshape(
            -1, shape[axis - 1]
        )
        _, sizes, directions = np.linalg.svd(unfolded, full_matrices=False)
        bases.append(directions[sizes >= cut * sizes[0]])
    core = (bases[0] @ fields @ bases[1].T).reshape(len(modes), -1)
    work = core.size + len(bases[0]) * (bases[1].size + modes.shape[1])
    return (core, *bases) if 2 * work < modes.size else (modes,)


def expanded(table: Table, coefficients: jax.Array) -> jax.Array:
    values = coefficients.astype(table[0].dtype) @ table[0]
    if len(table) == 1:
        return values
    return jnp.ravel(table[1].T @ values.reshape(len(table[1]), -1) @ table[2])
