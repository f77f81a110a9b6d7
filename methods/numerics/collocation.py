"""Where an equation is enforced, and what a body's features are there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.body import Features, per_axis
from pipbench.problems.geometry.domain import Axis, tensor_points
from pipbench.problems.statement.equation import Equation, Perturbation
from pipbench.problems.statement.symbols import Array, Floats, Jet

AUTOMATIC_POINTS = {1: 160, 2: 40, 3: 14}


@dataclass(frozen=True, kw_only=True)
class CollocationSettings:
    points: tuple[int, ...] = setting(
        (0,), 0, 1e6, help="Collocation points; one count, or one per axis; 0 picks by dimension"
    )
    spacing: tuple[Literal["ends", "uniform", "centre"], ...] = setting(
        ("ends",), help="Where points crowd: ends (Chebyshev), uniform or centre; one, or per axis"
    )

    def counts(self, equation: Equation) -> list[int]:
        automatic = AUTOMATIC_POINTS.get(len(equation.axes), 7)
        per_axis("spacing", self.spacing, equation)
        if 1 in self.points:
            raise InputError("Setting 'points' needs at least 2 on each axis.")
        return [count or automatic for count in per_axis("points", self.points, equation)]

    def nodes(self, equation: Equation) -> list[Floats]:
        spacing = per_axis("spacing", self.spacing, equation)
        nodes = list(map(spaced, equation.axes, self.counts(equation), spacing))
        if equation.is_singular_on_grid:  # Such as u_r / r at r = 0: keep off the faces.
            for axis in nodes:
                axis[[0, -1]] += (axis[[1, -2]] - axis[[0, -1]]) / 4
        return nodes

    def count(self, equation: Equation) -> int:
        return math.prod(self.counts(equation))


class Basis(NamedTuple):
    """Features at the collocation points, each array (features, points)."""

    interior: Jet
    conditions: jax.Array
    """The left-hand sides of all conditions."""


def spaced(axis: Axis, count: int, spacing: str) -> Floats:
    s = np.linspace(-1, 1, count)
    unit = {"uniform": s, "ends": np.sin(np.pi * s / 2), "centre": np.sinh(4 * s) / np.sinh(4)}
    return np.asarray(axis.low + axis.length * (unit[spacing] + 1) / 2)


class Collocation:
    """Points inside the domain, and points on each face that has a condition."""

    def __init__(
        self,
        equation: Equation,
        points: Floats,
        face_points: Sequence[Floats],
        nodes: Sequence[Floats] | None = None,
    ) -> None:
        self.equation, self.nodes = equation, nodes
        self.points, self.face_points = points, face_points

    @classmethod
    def over(cls, equation: Equation, nodes: Sequence[Floats]) -> "Collocation":
        """A tensor grid, and the points across from it on each face."""
        points = tensor_points(nodes)
        return cls(equation, points, [face.project(points) for face in equation.faces], nodes)

    @classmethod
    def of(cls, equation: Equation, settings: CollocationSettings) -> "Collocation":
        return cls.over(equation, settings.nodes(equation))

    def source(self, vector: Array) -> jax.Array:
        if self.nodes is None:
            return self.equation.source_at(self.points, vector)
        return self.equation.source_over(self.nodes, vector).ravel()

    def basis(self, features: Features) -> Basis:
        return Basis(features(self.points, self.equation.derivatives), self.conditions(features))

    def conditions(self, features: Features) -> jax.Array:
        """One pass over the points of every face, then each condition takes its own columns."""
        faces = self.equation.faces
        sides = [face.sides(at) for face, at in zip(faces, self.face_points, strict=True)]
        every_point = np.concatenate([at for pairs in sides for _, at in pairs])
        jet = features(every_point, sorted({face.derivative for face in faces}))
        start, blocks = 0, []
        for face, pairs in zip(faces, sides, strict=True):
            terms = []
            for sign, at in pairs:
                terms.append(sign * jet[face.derivative][..., start : start + len(at)])
                start += len(at)
            blocks.append(sum(terms[1:], terms[0]))
        return jnp.concatenate(blocks, axis=-1)

    def targets(self, vector: Array) -> jax.Array:
        """The right-hand sides of all conditions."""
        pairs = zip(self.equation.faces, self.face_points, strict=True)
        return jnp.concatenate([self.equation.target_at(face, at, vector) for face, at in pairs])

    def right_side(self, vector: Array) -> jax.Array:
        """The source, then the conditions' targets: one entry for each row."""
        return jnp.concatenate([self.source(vector), self.targets(vector)])

    def row_ends(self) -> list[int]:
        """Where the equation's rows end, and then those of each face."""
        return list(accumulate(map(len, [self.points, *self.face_points])))

    def first_guess(self, vector: Array) -> Jet:
        """The initial state held still; without one, the middle of u's interval or its ends."""
        equation, zero = self.equation, jnp.zeros(len(self.points))
        value = zero
        if isinstance(equation.nonlinear, Perturbation):
            value = zero + sum(equation.nonlinear.interval) / 2
        elif ends := [f for f in equation.faces if not f.derivative and f.opposite is None]:
            value = zero + sum(equation.target_at(f, self.points, vector) for f in ends) / len(ends)
        for face in equation.faces:
            if (
                equation.axes[face.axis].name == "t"
                and not face.derivative
                and face.opposite is None
            ):
                value = equation.target_at(face, self.points, vector)
        return dict.fromkeys(equation.nonlinear_derivatives, zero) | {"": value}


def combine(coefficients: Jet, features: Jet) -> jax.Array:
    """An operator applied to every feature: its rows, as (features, points)."""
    terms = [coefficients[name] * features[name] for name in coefficients]
    return sum(terms[1:], terms[0])
