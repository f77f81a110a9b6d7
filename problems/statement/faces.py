"""Conditions in the one form that solvers use: a linear term, a target, and where they hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError, choose
from pipbench.problems.geometry.domain import Domain
from pipbench.problems.statement.conditions import (
    AnyCondition,
    Condition,
    Derivative,
    Periodic,
    Pin,
)
from pipbench.problems.statement.symbols import NORMAL, Field, Floats, Named, Term

MOST_LAYERS = 64
"""Along time, a named boundary is repeated at most this often."""


class Sites(NamedTuple):
    """Points on a face, and the outward normals there."""

    points: Annotated[Floats, "sites axes"]
    normals: Annotated[Floats, "sites axes"]


@dataclass(frozen=True, kw_only=True)
class Face:
    """One condition in one place. On a periodic face the term at `opposite` is subtracted."""

    label: str
    pins: Mapping[int, float] = field(default_factory=dict)
    """The axes that it fixes, by number, and their coordinates."""
    boundary: str | None = None
    """In the place of pins, a region's boundary."""
    outward: float = 0.0
    """At an end of an axis, the direction of the normal along it."""
    opposite: float | None = None
    derivative: str | None = None
    """If the term is just one derivative of the unknown numbered `unknown`."""
    unknown: int = 0
    term: Term | None = None
    """Any other term."""
    target: Field | float = 0.0

    @property
    def axis(self) -> int | None:
        """The axis at whose end it lies, if it does."""
        return next(iter(self.pins)) if self.outward else None

    @property
    def coordinate(self) -> float:
        return next(iter(self.pins.values()))

    def project(self, points: Floats) -> Floats:
        """The distinct points that lie across from `points`, where its pins are."""
        return np.unique(self.pinned(points), axis=0)

    def pinned(self, points: Any, xp: Any = np) -> Any:
        numbers = range(points.shape[1])
        is_pinned = np.array([[number in self.pins for number in numbers]])
        return xp.where(is_pinned, np.array([[self.pins.get(n, 0.0) for n in numbers]]), points)

    def sides(self, points: Floats) -> list[tuple[float, Floats]]:
        """The condition's left-hand side is the sum of `sign * term(at)` over these pairs."""
        here = self.pinned(points)
        if self.opposite is None:
            return [(1.0, here)]
        is_along = np.arange(points.shape[1]) == self.axis
        return [(1.0, here), (-1.0, np.where(is_along, self.opposite, points))]

    def sites(self, domain: Domain, points: Floats) -> Sites:
        """Points on the face, about as dense as `points` are inside the domain."""
        if self.boundary is None:
            at = self.project(points)
            normals = self.outward * (np.arange(at.shape[1]) == self.axis) * np.ones_like(at)
        else:
            at, normals = self._along_boundary(domain, points)
        kept = domain.contains(at)
        return Sites(at[kept], normals[kept])

    def _along_boundary(self, domain: Domain, points: Floats) -> Sites:
        assert domain.region
        assert self.boundary
        across = len(np.unique(points[:, :2], axis=0))
        outline = domain.region.outline(self.boundary, 0.5 * np.sqrt(domain.area / max(across, 1)))
        layers = np.unique(points[:, 2:], axis=0)
        layers = layers[:: len(layers) // MOST_LAYERS + 1]
        rest = np.tile(layers, (len(outline.points), 1))
        at, normals = (np.repeat(part, len(layers), axis=0) for part in outline)
        return Sites(np.hstack([at, rest]), np.hstack([normals, np.zeros_like(rest)]))


def faces_of(
    condition: AnyCondition, domain: Domain, orders: Mapping[str, Sequence[int]]
) -> Iterator[Face]:
    """`orders` has, for each unknown by name, its highest derivative along each axis."""
    if isinstance(condition, Periodic):
        yield from _periodic(condition, domain, orders)
        return
    if not isinstance(condition, AnyCondition):
        raise InputError(f"{condition!r} is no Value, Derivative, Condition, Periodic or Pin.")
    for place in _places(condition, domain):
        if isinstance(condition, Condition):
            if not callable(condition.term):
                raise InputError("A Condition needs a term, such as lambda u, at, p: u.xx.")
            what: dict[str, Any] = {"term": condition.term}
            label = "the condition"
        else:
            name = _unknown_named(condition.of, list(orders))
            letter = _letter(place, domain) if isinstance(condition, Derivative) else ""
            what = {"unknown": list(orders).index(name), "derivative": letter}
            if letter and place.boundary:
                what = {"term": _normal_derivative(name if len(orders) > 1 else None)}
            label = f"the condition on {with_derivative(name, letter)}"
        yield replace(place, label=f"{label} {place.label}", target=condition.target, **what)


def on_boundary_only(condition: AnyCondition, domain: Domain) -> AnyCondition:
    """The same condition, whose target gives a point inside nothing but boundary data.

    A target is often written as the solution itself, which holds everywhere. Off a named
    boundary it becomes NaN, and elsewhere the value across from the point on the nearest face.
    """
    if isinstance(condition, Periodic) or not callable(target := condition.target):
        return condition
    places = list(_places(condition, domain))
    first, last = places[0], places[-1]

    def on_face(at: Named, p: Named) -> Any:
        coordinates = {letter: getattr(at, letter) for letter in domain.letters}
        if first.boundary:
            assert domain.region
            x, y, *_ = coordinates.values()
            is_on = domain.region.gap(first.boundary, x, y) <= domain.slack
            return jnp.where(is_on, target(at, p), jnp.nan)
        for number, low in first.pins.items():
            letter, high = domain.letters[number], last.pins[number]
            coordinates[letter] = jnp.where(2 * coordinates[letter] <= low + high, low, high)
        return target(Named("axis", coordinates), p)

    return replace(condition, target=on_face)


def _places(condition: AnyCondition, domain: Domain) -> Iterator[Face]:
    """Faces that say only where the condition holds."""
    assert not isinstance(condition, Periodic)
    if isinstance(condition, Pin):
        pins = {domain.number_of(letter): float(value) for letter, value in condition.at.items()}
        if not pins:
            raise InputError('A Pin needs coordinates, such as {"x": 0, "y": 0}.')
        where = ", ".join(f"{letter} = {value:g}" for letter, value in condition.at.items())
        yield Face(label=f"at {where}", pins=pins)
        return
    names = domain.region.names if domain.region else []
    if condition.axis in names:
        if condition.end is not None:
            raise InputError(
                f"The boundary {condition.axis!r} has no ends: give `target=` and `term=` by name."
            )
        yield Face(label=f"on {condition.axis}", boundary=condition.axis)
        return
    name = choose(
        "axis or boundary" if names else "axis", condition.axis, [*domain.letters, *names]
    )
    if name in names:
        yield from _places(replace(condition, axis=name), domain)
        return
    number = domain.letters.index(name)
    low, high = (-1.0, float(domain.low[number])), (1.0, float(domain.high[number]))
    ends = {"low": [low], "high": [high], "both": [low, high]}
    for outward, coordinate in ends[choose("end", str(condition.end), ends)]:
        yield Face(label=f"at {name} = {coordinate:g}", pins={number: coordinate}, outward=outward)


def _periodic(
    condition: Periodic, domain: Domain, orders: Mapping[str, Sequence[int]]
) -> Iterator[Face]:
    number = domain.number_of(condition.axis)
    letter, least = domain.letters[number], 1 if len(orders) == 1 else 0
    for unknown, (name, along) in enumerate(orders.items()):
        for order in range(max(least, along[number])):
            yield Face(
                label=f"that {with_derivative(name, letter * order)} is periodic in {letter}",
                pins={number: float(domain.low[number])},
                outward=-1.0,
                opposite=float(domain.high[number]),
                derivative=letter * order,
                unknown=unknown,
            )


def _unknown_named(name: str | None, unknowns: list[str]) -> str:
    if name is None and len(unknowns) > 1:
        raise InputError(f"In a system, a condition names its unknown, as in of={unknowns[0]!r}.")
    return name if name in unknowns else choose("unknown", name or unknowns[0], unknowns)


def _letter(place: Face, domain: Domain) -> str:
    return NORMAL if place.axis is None else domain.letters[place.axis]


def _normal_derivative(name: str | None) -> Term:
    return lambda u, at, p: (getattr(u, name) if name else u).n


def with_derivative(name: str, derivative: str) -> str:
    return f"{name}_{derivative}" if derivative else name
