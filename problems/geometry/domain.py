"""The box on which an equation is posed, and its scoring grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError
from pipbench.problems.statement.symbols import Array, Floats, Named, frozen

MOST_GRID_POINTS = 1_000_000


@dataclass(frozen=True)
class Axis:
    """A coordinate, named by one letter, with `size` uniform scoring points, both ends included."""

    name: str
    low: float
    high: float
    size: int

    def __post_init__(self) -> None:
        if not (len(self.name) == 1 and self.name.isalpha()):
            raise InputError(f"An axis is named by one letter, not {self.name!r}.")
        if not (-np.inf < self.low < self.high < np.inf and self.size >= 2):
            raise InputError(f"Axis {self.name} needs finite low < high and at least 2 points.")

    @property
    def nodes(self) -> Floats:
        return np.linspace(float(self.low), float(self.high), self.size)

    @property
    def length(self) -> float:
        return self.high - self.low


def tensor_points(nodes: Sequence[Floats]) -> Floats:
    """Every combination of the axes' nodes, as (n, d); the last axis varies fastest."""
    return np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, len(nodes))


class Domain:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        self.letters = "".join(axis.name for axis in axes)
        self.shape = tuple(axis.size for axis in axes)
        self.low = frozen(np.array([axis.low for axis in axes], dtype=float))
        self.high = frozen(np.array([axis.high for axis in axes], dtype=float))
        if not axes or len(set(self.letters)) < len(axes) or "t" in self.letters[:-1]:
            raise InputError("An equation needs axes with distinct names, and time, t, last.")
        if np.prod(self.shape, dtype=float) > MOST_GRID_POINTS:
            raise InputError(f"A scoring grid may have at most {MOST_GRID_POINTS:,} points.")

    @cached_property
    def grid(self) -> Floats:
        return frozen(tensor_points([axis.nodes for axis in self.axes]))

    @cached_property
    def midpoints(self) -> Floats:
        """The centres of the grid's cells."""
        return frozen(tensor_points([(a.nodes[1:] + a.nodes[:-1]) / 2 for a in self.axes]))

    def reach(self, derivative: str) -> float:
        """The product of the lengths along which a derivative is taken: its natural unit."""
        return math.prod(self.axes[self.letters.index(letter)].length for letter in derivative)

    def named(self, points: Array) -> Named:
        return Named("axis", {name: points[..., i] for i, name in enumerate(self.letters)})

    def checked(self, points: ArrayLike) -> Floats:
        """A user's points as a new (n, d) array, once they are known to lie in the domain."""
        d = len(self.axes)
        try:
            array = np.array(points, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"Points must be an array of numbers: {error}") from error
        if array.ndim == 1 and d == 1:
            array = array[:, None]
        if array.ndim != 2 or array.shape[1] != d:
            columns = ", ".join(self.letters)
            raise InputError(f"Points need shape (n, {d}), columns {columns}; got {array.shape}.")
        slack = 1e-6 * (self.high - self.low)  # Room for an end point rounded to float32.
        inside = (array >= self.low - slack) & (array <= self.high + slack)
        if not inside.all():
            row, column = np.argwhere(~inside)[0]
            axis = self.axes[column]
            raise InputError(
                f"Point {row} has {axis.name} = {array[row, column]:g}, "
                f"outside the domain's [{axis.low:g}, {axis.high:g}]."
            )
        return np.asarray(np.clip(array, self.low, self.high))
