"""Boundary and initial conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import choose
from pipbench.problems.geometry.domain import Domain
from pipbench.problems.statement.symbols import Field, Floats, Named


@dataclass(frozen=True)
class Value:
    """u = target at an end of an axis. An initial condition is one at the low end of t."""

    axis: str
    end: Literal["low", "high", "both"]
    target: Field | float = 0.0
    order: ClassVar[int] = 0


@dataclass(frozen=True)
class Derivative(Value):
    """The derivative along an axis (not the outward normal) equals target at an end of it."""

    order: ClassVar[int] = 1


@dataclass(frozen=True)
class Periodic:
    """u, and its derivatives along the axis below the equation's order, agree at both ends."""

    axis: str


@dataclass(frozen=True)
class Face:
    """One condition on one face of the domain, in the form that solvers use.

    `derivative` of u equals `target` where axis number `axis` is at `coordinate`. On a periodic
    face, the same derivative at `opposite` is subtracted first, and the target is zero.
    """

    axis: int
    coordinate: float
    derivative: str
    target: Field | float = 0.0
    opposite: float | None = None

    def project(self, points: Floats) -> Floats:
        """The distinct points on the face that lie across from `points`."""
        return np.unique(_pinned(points, self.axis, self.coordinate), axis=0)

    def sides(self, points: Floats) -> list[tuple[float, Floats]]:
        """The condition's left-hand side is the sum of `sign * derivative(at)` over these pairs."""
        ends = [(1.0, self.coordinate), (-1.0, self.opposite)]
        return [(sign, _pinned(points, self.axis, end)) for sign, end in ends if end is not None]


def _pinned(points: Floats, axis: int, coordinate: float) -> Floats:
    return np.where(np.arange(points.shape[1]) == axis, coordinate, points)


def on_boundary_only(condition: Value | Periodic, domain: Domain) -> Value | Periodic:
    """The same condition, whose target gives a point inside the value on the nearest of its faces.

    A target is often written as the solution itself, which holds everywhere.
    """
    if isinstance(condition, Periodic) or not callable(target := condition.target):
        return condition
    faces = list(faces_of(condition, domain, ()))
    name, low, high = domain.letters[faces[0].axis], faces[0].coordinate, faces[-1].coordinate

    def on_face(at: Named, p: Named) -> Any:
        coordinates = {letter: getattr(at, letter) for letter in domain.letters}
        coordinates[name] = jnp.where(2 * coordinates[name] <= low + high, low, high).astype(float)
        return target(Named("axis", coordinates), p)

    return replace(condition, target=on_face)


def faces_of(
    condition: Value | Periodic, domain: Domain, derivatives: Sequence[str]
) -> Iterator[Face]:
    name = choose("axis", condition.axis, domain.letters)
    index = domain.letters.index(name)
    axis = domain.axes[index]
    if isinstance(condition, Periodic):
        for order in range(max(1, *(derivative.count(name) for derivative in derivatives))):
            yield Face(index, axis.low, name * order, opposite=axis.high)
        return
    ends = {"low": [axis.low], "high": [axis.high], "both": [axis.low, axis.high]}
    for coordinate in ends[choose("end", condition.end, ends)]:
        yield Face(index, coordinate, name * condition.order, condition.target)
