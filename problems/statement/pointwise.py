"""Calls a user's function of one point, and checks what it gives."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import jax
import jax.numpy as jnp

from pipbench.core.errors import InputError

AS_A_REAL_SYSTEM = (
    "pipbench solves real equations, so state its real and imaginary parts as a system. With "
    'u = a + i b, u_t - i w u = 0 becomes unknowns=("a", "b") and '
    "linear=lambda u, at, p: (u.a.t + p.w * u.b.value, u.b.t - p.w * u.a.value)"
)


def place_of(function: object) -> str:
    """Where a function was written, for an error that is raised after it has returned."""
    code = getattr(function, "__code__", None)
    return f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""


def checked_numbers(
    given: Any, count: int, what: str, function: Callable[..., Any] | None
) -> Annotated[jax.Array, "count"]:
    """One real number for each of `count` equations."""
    parts = list(given) if isinstance(given, Sequence) else [given]
    if given is None:
        raise InputError(f"{what}{place_of(function)} returns nothing.")
    arrays = [jnp.asarray(part) for part in parts]
    if any(map(jnp.iscomplexobj, arrays)):
        raise InputError(f"{what}{place_of(function)} is complex. {AS_A_REAL_SYSTEM}.")
    if len(arrays) == 1 and arrays[0].shape == (count,) and count > 1:
        return arrays[0].astype(float)
    if len(arrays) != count or any(array.shape for array in arrays):
        wanted = "one number" if count == 1 else f"{count} numbers, one for each equation,"
        found = f"shape {arrays[0].shape}" if len(arrays) == 1 else f"{len(arrays)} values"
        raise InputError(f"{what}{place_of(function)} must give {wanted} at a point, not {found}.")
    return jnp.stack([array.astype(float) for array in arrays])
