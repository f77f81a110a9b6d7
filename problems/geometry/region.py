"""A part of the plane of the first two axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError
from pipbench.problems.geometry.shapes import Outline, Plane, Shape
from pipbench.problems.statement.symbols import Floats


@dataclass(frozen=True)
class Region:
    """The shape `outer`, or with None the axes' own box, less `holes`."""

    outer: Shape | None = None
    holes: Sequence[Shape] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.holes, Sequence) or not all(
            isinstance(s, Shape) for s in self.shapes
        ):
            raise InputError(
                "A Region takes a Disc, Box or Polygon, and a list of them as `holes`."
            )

    @property
    def shapes(self) -> list[Shape]:
        return [self.outer, *self.holes] if self.outer else list(self.holes)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for shape in self.shapes for name in shape.names))

    def distance(self, points: Plane) -> Floats:
        """Negative inside."""
        distances = [-hole.distance(points) for hole in self.holes]
        outer = self.outer.distance(points) if self.outer else np.full(len(points), -np.inf)
        return np.asarray(np.max([outer, *distances], axis=0))

    def gap(self, name: str, x: Any, y: Any) -> Any:
        """Under JAX, the distance from a point to the boundary of that name."""
        return jnp.min(jnp.stack([s.gap(name, x, y) for s in self.shapes if name in s.names]), 0)

    def outline(self, name: str, spacing: float) -> Outline:
        """Of every shape with a boundary of that name, with normals out of the region."""
        points, normals = [], []
        for shape in (shape for shape in self.shapes if name in shape.names):
            own = shape.outline(name, spacing)
            points.append(own.points)
            normals.append(own.normals if shape is self.outer else -own.normals)
        return Outline(np.concatenate(points), np.concatenate(normals))
