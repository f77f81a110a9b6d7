"""The types that a problem's statement is written in. An array's annotation names its axes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from pipbench.core.errors import InputError, unknown

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = jax.Array | Floats
Points: TypeAlias = Annotated[Array, "points axes"]
Vector: TypeAlias = Annotated[Array, "parameters"]
"""One instance, as solvers take it."""
Values: TypeAlias = Mapping[str, Any]
"""An instance as users write it: each parameter's name and its number or vector."""
Jet: TypeAlias = dict[str, Annotated[jax.Array, "unknowns points"]]
"""The unknowns' values, under "", and their derivatives, under letters: "x", "xx", "xt"."""
Coefficients: TypeAlias = dict[str, Annotated[jax.Array, "equations unknowns points"]]
"""What multiplies each entry of a jet."""
PerEquation: TypeAlias = Annotated[jax.Array, "equations points"]

NORMAL = "n"


class Named:
    """Values read as attributes: `at.x` for a coordinate, `p.gamma` for a parameter."""

    def __init__(self, kind: str, values: Values) -> None:
        self._kind = kind
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unknown(self._kind, name, [key for key in vars(self) if key != "_kind"])


class Unknown:
    """One unknown at a point: `u.value`, and derivatives such as `u.x`, `u.xx` and `u.xt`.

    In a condition, `u.n` is the derivative along the normal that points out of the domain.
    """

    def __init__(
        self, letters: str, look_up: Callable[[str], Any], normal: Values | None = None
    ) -> None:
        self._letters, self._look_up, self._normal = letters, look_up, normal

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "value":
            return self._look_up("")
        if set(name) <= set(self._letters):
            return self._look_up("".join(sorted(name, key=self._letters.index)))
        if name != NORMAL:
            raise unknown("derivative", name, ["value", *self._letters, self._letters[0] * 2])
        if not self._normal:
            raise InputError("u.n, the normal derivative, exists only in a boundary's condition.")
        return sum(part * self._look_up(letter) for letter, part in self._normal.items())


Term: TypeAlias = Callable[[Any, Named, Named], Any]
"""A function `(u, at, p)` of one point. In a system, `u` has each unknown under its name."""
Field: TypeAlias = Callable[[Named, Named], Any]
"""A known function `(at, p)` of position and parameters."""
Source: TypeAlias = Field | float | Sequence[Field | float]


def frozen(array: Floats) -> Floats:
    """Marks an array that many callers share as read-only."""
    array.flags.writeable = False
    return array
