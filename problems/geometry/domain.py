"""The box or region on which an equation is posed, and its scoring grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError, choose
from pipbench.problems.geometry.region import Region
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
    def __init__(self, axes: Sequence[Axis], region: Region | None = None) -> None:
        self.axes, self.region = tuple(axes), region
        self.letters = "".join(axis.name for axis in axes)
        self.shape = tuple(axis.size for axis in axes)
        self.low = frozen(np.array([axis.low for axis in axes], dtype=float))
        self.high = frozen(np.array([axis.high for axis in axes], dtype=float))
        if not axes or len(set(self.letters)) < len(axes) or "t" in self.letters[:-1]:
            raise InputError("An equation needs axes with distinct names, and time, t, last.")
        if np.prod(self.shape, dtype=float) > MOST_GRID_POINTS:
            raise InputError(f"A scoring grid may have at most {MOST_GRID_POINTS:,} points.")
        if region is not None:
            self._check_region(region)

    def _check_region(self, region: Region) -> None:
        if not isinstance(region, Region):
            raise InputError("`region` takes a Region, as in Region(Disc((0, 0), 1)).")
        if len(self.letters.removesuffix("t")) < 2:
            raise InputError("A region lies in the plane of the first two axes, and neither is t.")
        if clash := set(region.names) & set(self.letters):
            raise InputError(f"A boundary cannot have the name of the axis {clash.pop()}.")
        if region.outer is not None:
            low, high = region.outer.bounds
            if (np.maximum(self.low[:2] - low, high - self.high[:2]) > self.slack).any():
                raise InputError(f"The region spans {low} to {high}, beyond its first two axes.")
        if not len(self.grid):
            raise InputError("No point of the grid lies in the region.")

    @property
    def spacing(self) -> Annotated[Floats, "axes"]:
        """Between the grid's nodes."""
        return np.array([axis.length / (axis.size - 1) for axis in self.axes])

    @property
    def slack(self) -> float:
        """A point this near a region counts as on its boundary."""
        return 1e-9 * float(np.max(self.high[:2] - self.low[:2]))

    @property
    def area(self) -> float:
        """Roughly, in the plane of the first two axes."""
        return float(np.prod(self.high[:2] - self.low[:2]) * self.grid_mask.mean())

    def contains(self, points: Floats, tolerance: float = 1e-9) -> Annotated[Any, "points"]:
        room = tolerance * (self.high - self.low)
        inside = ((points >= self.low - room) & (points <= self.high + room)).all(axis=1)
        if self.region is None:
            return inside
        return inside & (self.region.distance(points[:, :2]) <= room[:2].max())

    @cached_property
    def grid_mask(self) -> Annotated[Any, "*shape"]:
        """Which nodes of the axes' whole grid are in `grid`."""
        return self.contains(tensor_points([axis.nodes for axis in self.axes])).reshape(self.shape)

    @cached_property
    def grid(self) -> Annotated[Floats, "points axes"]:
        return frozen(tensor_points([axis.nodes for axis in self.axes])[self.grid_mask.ravel()])

    @cached_property
    def midpoint_mask(self) -> Annotated[Any, "*cells"]:
        return self.contains(self._centres()).reshape([size - 1 for size in self.shape])

    @cached_property
    def midpoints(self) -> Annotated[Floats, "points axes"]:
        """The centres of the grid's cells."""
        return frozen(self._centres()[self.midpoint_mask.ravel()])

    def _centres(self) -> Floats:
        return tensor_points([(axis.nodes[1:] + axis.nodes[:-1]) / 2 for axis in self.axes])

    def number_of(self, letter: str) -> int:
        exact = letter if letter in set(self.letters) else choose("axis", letter, self.letters)
        return self.letters.index(exact)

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
        if self.region and not (inside := self.contains(array, 1e-6)).all():
            first = np.argmin(inside)
            raise InputError(f"Point {first}, {array[first].tolist()}, lies outside the region.")
        return np.asarray(np.clip(array, self.low, self.high))
