"""Shapes in the plane of the first two axes, each with named boundaries."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError
from pipbench.problems.statement.symbols import Floats

Plane = Annotated[Floats, "points 2"]
LEAST_POINTS_ON_A_CIRCLE, LEAST_POINTS_ON_AN_EDGE = 32, 6
MOST_CORNERS = 1000


class Outline(NamedTuple):
    """Points along a boundary, and the unit normals there, which point out of the shape."""

    points: Plane
    normals: Plane


class Shape(ABC):
    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of its boundaries."""

    @property
    @abstractmethod
    def bounds(self) -> Annotated[Floats, "low_and_high 2"]: ...

    @abstractmethod
    def distance(self, points: Plane) -> Annotated[Floats, "points"]:
        """To its boundary; negative inside."""

    @abstractmethod
    def gap(self, name: str, x: Any, y: Any) -> Any:
        """Under JAX, the distance to one of its boundaries."""

    @abstractmethod
    def outline(self, name: str, spacing: float) -> Outline: ...


@dataclass(frozen=True)
class Disc(Shape):
    centre: tuple[float, float]
    radius: float
    name: str = "circle"

    def __post_init__(self) -> None:
        _plane([self.centre], "A disc's centre")
        if not 0 < self.radius < np.inf:
            raise InputError(f"A disc needs a positive radius, not {self.radius}.")

    @property
    def names(self) -> list[str]:
        return [self.name]

    @property
    def bounds(self) -> Floats:
        return np.add.outer([-self.radius, self.radius], self.centre)

    def distance(self, points: Plane) -> Floats:
        return np.asarray(np.linalg.norm(points - self.centre, axis=1) - self.radius)

    def gap(self, name: str, x: Any, y: Any) -> Any:
        return jnp.abs(jnp.hypot(x - self.centre[0], y - self.centre[1]) - self.radius)

    def outline(self, name: str, spacing: float) -> Outline:
        count = max(LEAST_POINTS_ON_A_CIRCLE, int(np.ceil(2 * np.pi * self.radius / spacing)))
        angles = 2 * np.pi * (np.arange(count) + 0.5) / count
        normals = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        return Outline(self.centre + self.radius * normals, normals)


class Polygon(Shape):
    """`corners` go round it, either way. `name` is one for all its edges, or one for each."""

    def __init__(
        self, corners: Sequence[Sequence[float]], name: str | Sequence[str] = "edges"
    ) -> None:
        self.corners = _plane(corners, "A polygon's corners")
        if len(self.corners) > 1 and (self.corners[0] == self.corners[-1]).all():
            self.corners = self.corners[:-1]
        if not 3 <= len(self.corners) <= MOST_CORNERS:
            raise InputError(f"A polygon has 3 to {MOST_CORNERS:,} corners.")
        self.edges = np.roll(self.corners, -1, axis=0) - self.corners
        self.edge_names = [name] * len(self.edges) if isinstance(name, str) else list(name)
        if len(self.edge_names) != len(self.edges):
            raise InputError(
                f"This polygon takes one name, or {len(self.edges)}: one for each edge."
            )
        self.turn = np.sign(_cross(self.corners, self.edges).sum())
        if not self.turn or not self.edges.any(axis=1).all() or self._crosses_itself():
            raise InputError("A polygon's corners must differ, and go round it without crossing.")

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.edge_names))

    @property
    def bounds(self) -> Floats:
        return np.array([self.corners.min(axis=0), self.corners.max(axis=0)])

    def distance(self, points: Plane) -> Floats:
        nearest, inside = np.full(len(points), np.inf), np.zeros(len(points), bool)
        for corner, edge in zip(self.corners, self.edges, strict=True):
            offsets = points - corner
            along = np.clip(offsets @ edge / (edge @ edge), 0, 1)
            nearest = np.minimum(nearest, np.linalg.norm(offsets - np.outer(along, edge), axis=1))
            # A ray towards +x from a point inside crosses the edges an odd number of times.
            level = (offsets[:, 1] >= 0) != (offsets[:, 1] >= edge[1])
            inside ^= level & (_cross(edge, offsets) * edge[1] > 0)
        return np.where(inside, -nearest, nearest)

    def gap(self, name: str, x: Any, y: Any) -> Any:
        def to_edge(corner: Any, edge: Any) -> Any:
            right, up = x - corner[0], y - corner[1]
            along = jnp.clip((right * edge[0] + up * edge[1]) / (edge @ edge), 0, 1)
            return jnp.hypot(right - along * edge[0], up - along * edge[1])

        own = np.array(self.edge_names) == name
        return jax.vmap(to_edge)(self.corners[own], self.edges[own]).min(axis=0)

    def outline(self, name: str, spacing: float) -> Outline:
        points, normals = [], []
        for corner, edge, own in zip(self.corners, self.edges, self.edge_names, strict=True):
            if own == name:
                length = np.linalg.norm(edge)
                count = max(LEAST_POINTS_ON_AN_EDGE, int(np.ceil(length / spacing)))
                points.append(corner + np.outer((np.arange(count) + 0.5) / count, edge))
                normals += [self.turn * np.array([edge[1], -edge[0]]) / length] * count
        return Outline(np.concatenate(points), np.array(normals))

    def _crosses_itself(self) -> bool:
        starts = self.corners[None] - self.corners[:, None]
        sides = [_cross(self.edges[:, None], ends) for ends in (starts, starts + self.edges[None])]
        straddles = sides[0] * sides[1] < -1e-12 * np.abs(self.edges).max() ** 4
        return bool((straddles & straddles.T).any())


class Box(Polygon):
    """A rectangle. Four names are those of its bottom, right, top and left."""

    def __init__(
        self, low: Sequence[float], high: Sequence[float], name: str | Sequence[str] = "box"
    ) -> None:
        (left, bottom), (right, top) = np.sort(_plane([low, high], "A box's corners"), axis=0)
        super().__init__([(left, bottom), (right, bottom), (right, top), (left, top)], name)


def _cross(one: Floats, other: Floats) -> Floats:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def _plane(points: Sequence[Sequence[float]], what: str) -> Plane:
    try:
        array = np.array(points, dtype=float)
    except (TypeError, ValueError):
        array = np.empty((0, 0))
    if array.shape[1:] != (2,) or not np.isfinite(array).all():
        raise InputError(f"{what} must be given as finite (x, y), not {points!r}.")
    return array
