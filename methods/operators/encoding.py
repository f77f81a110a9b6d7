"""What an operator network is told of an instance: its input functions, and its parameters."""

from collections.abc import Callable
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.compiled import equal_blocks
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Floats, Points

BLOCK = 128
SAMPLES = 256
"""The unlabelled instances from which the inputs' sizes are taken."""


def told_parameters(equation: Equation) -> Annotated[Any, "told"]:
    """The columns of every number, and of each vector that no input function depends on.

    A vector of amplitudes and phases says nothing that its function does not say better.
    """
    space = equation.space
    places = space.unpack(np.arange(space.size, dtype=float))
    vectors = [place for place in places.values() if np.ndim(place)]
    if not (vectors and equation.input_functions):
        return np.arange(space.size)
    first, second = space.sample(2, 0)
    changed = [np.where(np.isin(np.arange(space.size), own), second, first) for own in vectors]
    values = functions_at(equation, np.array([first, *changed]), equation.domain.grid)
    shown = [
        own for own, rows in zip(vectors, values[1:], strict=True) if (rows != values[0]).any()
    ]
    return np.setdiff1d(np.arange(space.size), np.concatenate([[], *shown]))


def scaled_parameters(equation: Equation, told: Any, vectors: Array) -> jax.Array:
    """On [-1, 1]. A positive range that spans a decade or more is taken in logarithms."""
    space = equation.space
    is_wide = (space.low > 0) & (space.high >= 10 * space.low)
    return jnp.asarray(space.normalised(vectors, is_wide, jnp))[:, told]


def stacked_functions(
    equation: Equation, vectors: Array, points: Points
) -> Annotated[jax.Array, "instances points functions"]:
    each = list(equation.inputs_at(vectors, points).values())
    return jnp.stack(each, axis=-1) if each else jnp.zeros((len(vectors), len(points), 0))


def functions_at(equation: Equation, vectors: Floats, points: Floats) -> Floats:
    return np.asarray(in_blocks(lambda rows: stacked_functions(equation, rows, points), vectors))


def in_blocks(function: Callable[[Array], Any], vectors: Floats) -> Any:
    """A function of a batch, compiled once, over however many instances in bounded memory."""
    blocks, compiled = equal_blocks(vectors, min(len(vectors), BLOCK)), jax.jit(function)
    parts = [jax.device_get(compiled(block)) for block in blocks]
    return jax.tree.map(lambda *own: np.concatenate(own)[: len(vectors)], *parts)


def sampled_functions(equation: Equation, points: Floats, count: int = SAMPLES) -> Floats:
    return functions_at(equation, equation.space.sample(count, 0), points)


def positive(sizes: Any) -> Any:
    return np.where(sizes > 0, sizes, 1.0)
