"""Where an equation is enforced, and what a body's features are there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.blocks import Table, for_each_unknown
from pipbench.methods.numerics.body import Features, per_axis
from pipbench.problems.geometry.domain import Axis, tensor_points
from pipbench.problems.statement.equation import Equation, Perturbation
from pipbench.problems.statement.faces import Face, Sites
from pipbench.problems.statement.symbols import Coefficients, Floats, Jet, PerEquation, Vector
from pipbench.problems.statement.terms import derivatives_in

AUTOMATIC_POINTS = {1: 160, 2: 40, 3: 14}

Functions: TypeAlias = Callable[[Any, Sequence[str]], dict[str, jax.Array]]
"""Maps points and names of derivatives to arrays of shape (..., unknowns, points)."""
ConditionRows: TypeAlias = Annotated[jax.Array, "weights sites"]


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
    """A head's features at the collocation points. Every array starts with an axis of weights."""

    interior: dict[str, Table]
    conditions: ConditionRows | list[dict[str, Table]]
    """The conditions' left-hand sides or, if those vary, each face's derivatives."""


def spaced(axis: Axis, count: int, spacing: str) -> Floats:
    s = np.linspace(-1, 1, count)
    unit = {"uniform": s, "ends": np.sin(np.pi * s / 2), "centre": np.sinh(4 * s) / np.sinh(4)}
    return np.asarray(axis.low + axis.length * (unit[spacing] + 1) / 2)


@dataclass(frozen=True, eq=False)
class Collocation:
    """Points inside the domain, and sites on each face. The rows are the equations', in turn, at
    every point, and then the conditions'."""

    equation: Equation
    points: Annotated[Any, "points axes"]
    sites: Sequence[Sites]
    nodes: Sequence[Floats] | None = None
    """If the points are a whole tensor grid, its nodes along each axis."""
    will_move: bool = False
    """Whether `later` will be used, so that no condition's term can be worked out beforehand."""

    @classmethod
    def over(cls, equation: Equation, nodes: Sequence[Floats]) -> "Collocation":
        """The part of a tensor grid that lies in the domain."""
        domain, every = equation.domain, tensor_points(nodes)
        points = every[domain.contains(every)]
        sites = [face.sites(domain, points) for face in equation.faces]
        return cls(equation, points, sites, nodes if domain.region is None else None)

    @classmethod
    def of(cls, equation: Equation, settings: CollocationSettings) -> "Collocation":
        return cls.over(equation, settings.nodes(equation))

    @property
    def equation_rows(self) -> int:
        return len(self.equation.unknowns) * len(self.points)

    def row_ends(self) -> list[int]:
        """Where the equations' rows end, and then those of each face."""
        return list(accumulate([self.equation_rows, *(len(at.points) for at in self.sites)]))

    def later(self, seconds: Any) -> "Collocation":
        """Moved along the last axis, but for the initial conditions."""
        last = len(self.equation.axes) - 1
        shift = (seconds * np.eye(last + 1)[last])[None]
        sites = [
            at if last in face.pins else Sites(at.points + shift, at.normals)
            for face, at in self._faces()
        ]
        return replace(self, points=self.points + shift, sites=sites, nodes=None)

    def basis(self, features: Features) -> Basis:
        equation = self.equation
        interior = features(self.points, equation.derivatives)
        tables = {name: for_each_unknown(equation, table) for name, table in interior.items()}
        return Basis(tables, self.condition_tables(features))

    def condition_tables(self, features: Features) -> ConditionRows | list[dict[str, Table]]:
        equation = self.equation
        on_faces = jax.tree.map(lambda t: for_each_unknown(equation, t), self._on_faces(features))
        has_terms = any(face.term for face in equation.faces)
        if has_terms and (equation.operator_parameters or self.will_move):
            return list(on_faces)
        return self.condition_rows(on_faces, equation.space.low)

    def condition_rows(self, tables: Any, vector: Vector) -> ConditionRows:
        """From a basis's `conditions`."""
        if not isinstance(tables, list):
            return jnp.asarray(tables)
        count = len(self.equation.unknowns)
        return self._left_sides(
            jax.tree.map(lambda table: table.reshape(len(table), count, -1), tables), vector
        )

    def conditions(self, functions: Functions, vector: Vector) -> Annotated[jax.Array, "... sites"]:
        """The conditions' left-hand sides for whole solutions."""
        return self._left_sides(self._on_faces(functions), vector)

    def source(self, vector: Vector) -> PerEquation:
        terms = self.equation.terms
        if self.nodes is None:
            return terms.source(self.points, vector)
        return terms.source_over(self.nodes, vector).reshape(terms.count, -1)

    def targets(self, vector: Vector) -> Annotated[jax.Array, "sites"]:
        terms = self.equation.terms
        each = [terms.target(face, at.points, vector) for face, at in self._faces()]
        return jnp.concatenate(each) if each else jnp.zeros(0)

    def right_side(self, vector: Vector) -> Annotated[jax.Array, "rows"]:
        return jnp.concatenate([self.source(vector).ravel(), self.targets(vector)])

    def jet(self, head: Any, tables: dict[str, Table]) -> Jet:
        count = len(self.equation.unknowns)
        return {name: (head @ table).reshape(count, -1) for name, table in tables.items()}

    def first_guess(self, vector: Vector) -> Jet:
        """The initial state held still; without one, the middle of u's interval or its ends."""
        numbers = range(len(self.equation.unknowns))
        values = jnp.stack([self._guess_of(number, vector) for number in numbers])
        zero = jnp.zeros_like(values)
        return dict.fromkeys(self.equation.nonlinear_derivatives, zero) | {"": values}

    def _guess_of(self, unknown: int, vector: Vector) -> Annotated[jax.Array, "points"]:
        equation, zero = self.equation, jnp.zeros(len(self.points))

        def across(face: Face, at: Sites) -> jax.Array:
            if face.boundary:
                return equation.terms.target(face, at.points, vector).mean()
            return equation.terms.target(face, self.points, vector)

        values = [
            (face, at)
            for face, at in self._faces()
            if (face.unknown, face.derivative, face.opposite) == (unknown, "", None)
        ]
        for face, at in reversed(values):
            if face.axis is not None and equation.axes[face.axis].name == "t":
                return across(face, at)
        if isinstance(equation.nonlinear, Perturbation):
            return zero + sum(equation.nonlinear.interval) / 2
        return zero + sum(across(face, at) for face, at in values) / max(len(values), 1)

    def _faces(self) -> list[tuple[Face, Sites]]:
        return list(zip(self.equation.faces, self.sites, strict=True))

    def _on_faces(self, functions: Functions) -> list[dict[str, jax.Array]]:
        """One pass over the sites of every face; each then takes its derivatives and columns."""
        terms, sides = self.equation.terms, [face.sides(at.points) for face, at in self._faces()]
        names = [derivatives_in(terms.face_reads(face)) for face in self.equation.faces]
        every_point = np.concatenate([at for pairs in sides for _, at in pairs])
        jet = functions(every_point, sorted({name for own in names for name in own}))
        start, found = 0, []
        for own, pairs in zip(names, sides, strict=True):
            parts = []
            for sign, at in pairs:
                parts.append({name: sign * jet[name][..., start : start + len(at)] for name in own})
                start += len(at)
            found.append(jax.tree.map(lambda first, *others: sum(others, first), *parts))
        return found

    def _left_sides(self, on_faces: list[dict[str, jax.Array]], vector: Vector) -> jax.Array:
        blocks = []
        for (face, at), jet in zip(self._faces(), on_faces, strict=True):
            if face.derivative is not None:
                blocks.append(jet[face.derivative][..., face.unknown, :])
                continue
            coefficients = self.equation.terms.face_coefficients(face, at, vector)
            parts = [jnp.einsum("...up,up->...p", jet[name], coefficients[name]) for name in jet]
            blocks.append(sum(parts[1:], parts[0]))
        return jnp.concatenate(blocks, axis=-1)


def combine(
    coefficients: Coefficients, tables: dict[str, Table]
) -> Annotated[jax.Array, "weights equations*points"]:
    """An operator applied to every feature: its rows, transposed."""
    parts = []
    for name, blocks in coefficients.items():
        equations, unknowns, points = blocks.shape
        for unknown in range(unknowns):
            own = tables[name][:, unknown * points : (unknown + 1) * points]
            parts.append(blocks[:, unknown].reshape(1, -1) * jnp.tile(own, (1, equations)))
    return sum(parts[1:], parts[0])


def applied(coefficients: Coefficients, jet: Jet) -> PerEquation:
    """An operator applied to one function."""
    parts = [(blocks * jet[name][None]).sum(axis=1) for name, blocks in coefficients.items()]
    return sum(parts[1:], parts[0])
