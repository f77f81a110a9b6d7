"""The types that a problem's statement is written in."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from pipbench.core.errors import unknown

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = jax.Array | Floats
Values: TypeAlias = Mapping[str, Any]
"""An instance as users write it: each parameter's name and its number or vector."""
Jet: TypeAlias = dict[str, jax.Array]
"""A function's value, under "", and derivatives, under the axes' letters: "x", "xx", "xt"."""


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
    """The solution at a point: `u.value`, and derivatives such as `u.x`, `u.xx` and `u.xt`."""

    def __init__(self, letters: str, look_up: Callable[[str], Any]) -> None:
        self._letters = letters
        self._look_up = look_up

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "value":
            return self._look_up("")
        if not set(name) <= set(self._letters):
            raise unknown("derivative", name, ["value", *self._letters, self._letters[0] * 2])
        return self._look_up("".join(sorted(name, key=self._letters.index)))


Term: TypeAlias = Callable[[Unknown, Named, Named], Any]
"""A part of an equation, as a function `(u, at, p)` of one point."""
Field: TypeAlias = Callable[[Named, Named], Any]
"""A known function `(at, p)` of position and parameters."""


def frozen(array: Floats) -> Floats:
    """Marks an array that many callers share as read-only."""
    array.flags.writeable = False
    return array
