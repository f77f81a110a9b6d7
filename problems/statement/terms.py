"""An equation's terms over many points, under JAX. Every array has an axis of components."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.faces import Face, Sites
from pipbench.problems.statement.pointwise import checked_numbers
from pipbench.problems.statement.symbols import (
    Array,
    Coefficients,
    Jet,
    Named,
    PerEquation,
    Points,
    Unknown,
    Vector,
)

if TYPE_CHECKING:
    from pipbench.problems.statement.equation import Equation

Read: TypeAlias = tuple[int, str]
"""An unknown's number, and one of its derivatives."""
LookUp: TypeAlias = Callable[[int, str], Any]
AtPoint: TypeAlias = Callable[[LookUp, Array, Array, Vector], jax.Array]
"""A term, from the unknowns, the point, the normal there and the instance."""


class Terms:
    def __init__(self, equation: "Equation") -> None:
        self._equation, self._domain = equation, equation.domain
        self.count = len(equation.unknowns)
        self.linear_reads = self._reads(self._linear)
        self.nonlinear_reads = self._reads(self._nonlinear)

    def linear(self, jet: Jet, points: Points, vector: Vector) -> PerEquation:
        return jnp.asarray(self._over(self._linear, jet, points, points, vector))

    def nonlinear(self, jet: Jet, points: Points, vector: Vector) -> PerEquation:
        return jnp.asarray(self._over(self._nonlinear, jet, points, points, vector))

    def residual(self, jet: Jet, points: Points, vector: Vector) -> PerEquation:
        left = self.linear(jet, points, vector) + self.nonlinear(jet, points, vector)
        return left - self.source(points, vector)

    def coefficients(self, points: Points, vector: Vector) -> Coefficients:
        """Of the linear part."""
        zero = self._zero(self.linear_reads, len(points))
        return dict(self._over(self._linear, zero, points, points, vector, partials=True))

    def nonlinear_partials(self, jet: Jet, points: Points, vector: Vector) -> Coefficients:
        read = {name: jet[name] for name in derivatives_in(self.nonlinear_reads)}
        return dict(self._over(self._nonlinear, read, points, points, vector, partials=True))

    def partials(self, jet: Jet, points: Points, vector: Vector) -> Coefficients:
        """Of the whole residual: the equation linearised at `jet`."""

        def both(*arguments: Any) -> jax.Array:
            return self._linear(*arguments) + self._nonlinear(*arguments)

        return dict(self._over(both, jet, points, points, vector, partials=True))

    def source(self, points: Points, vector: Vector) -> PerEquation:
        def one(point: Array) -> jax.Array:
            return self._source(self._domain.named(point), vector)

        return jax.vmap(one, out_axes=1)(points)

    def source_over(
        self, nodes: Sequence[Array], vector: Vector
    ) -> Annotated[jax.Array, "equations *nodes"]:
        """On a tensor grid. A factor that depends on one axis is computed only along it."""
        return self._over_grid(lambda at: self._source(at, vector), nodes)

    def target_over(
        self, face: Face, nodes: Sequence[Array], vector: Vector
    ) -> Annotated[jax.Array, "*nodes"]:
        """As `source_over`, for nodes that lie on the face."""

        def one(at: Named) -> jax.Array:
            target = face.target
            if not callable(target):
                return jnp.full(1, target, float)
            given = target(at, self._equation.named(vector))
            return checked_numbers(given, 1, "A condition's target", target)

        return self._over_grid(one, nodes)[0]

    def coefficient_over(
        self, derivative: str, nodes: Sequence[Array], vector: Vector
    ) -> Annotated[jax.Array, "equations *nodes"]:
        """As `source_over`, for what multiplies that derivative of the first unknown."""

        def one(at: Named) -> jax.Array:
            def term(value: jax.Array) -> jax.Array:
                u = self._unknowns(lambda *read: value if read == (0, derivative) else 0.0)
                given = self._equation.linear(u, at, self._declared(vector))
                return checked_numbers(given, self.count, "The linear part", self._equation.linear)

            return jnp.asarray(jax.jvp(term, [0.0], [1.0])[1])

        return self._over_grid(one, nodes)

    def _over_grid(self, field: Callable[[Named], jax.Array], nodes: Sequence[Array]) -> jax.Array:
        def one(*coordinates: jax.Array) -> jax.Array:
            return field(Named("axis", dict(zip(self._domain.letters, coordinates, strict=True))))

        mapped: Callable[..., jax.Array] = one
        for axis in reversed(range(len(nodes))):
            mapped = jax.vmap(mapped, [0 if i == axis else None for i in range(len(nodes))], 1)
        return mapped(*nodes)

    def known(
        self, function: Any, what: str, points: Points, vector: Vector
    ) -> Annotated[jax.Array, "points"]:
        """A number, or a function of position and parameters."""

        def one(point: Array) -> jax.Array:
            at, p = self._domain.named(point), self._equation.named(vector)
            given = function(at, p) if callable(function) else function
            return checked_numbers(given, 1, what, function)[0]

        return jax.vmap(one)(points)

    def target(self, face: Face, points: Points, vector: Vector) -> Annotated[jax.Array, "points"]:
        """A condition's right-hand side, at the points of its face across from `points`."""
        return self.known(face.target, "A condition's target", face.pinned(points, jnp), vector)

    def face_reads(self, face: Face) -> set[Read]:
        if face.derivative is not None:
            return {(face.unknown, face.derivative)}
        return self._reads(partial(self._condition, face))

    def condition(
        self, face: Face, jet: Jet, sites: Sites, vector: Vector
    ) -> Annotated[jax.Array, "sites"]:
        """A condition's left-hand side."""
        return jnp.asarray(self._over(partial(self._condition, face), jet, *sites, vector)[0])

    def face_coefficients(
        self, face: Face, sites: Sites, vector: Vector
    ) -> dict[str, Annotated[jax.Array, "unknowns sites"]]:
        zero = self._zero(self.face_reads(face), len(sites.points))
        found = self._over(partial(self._condition, face), zero, *sites, vector, partials=True)
        return {name: values[0] for name, values in found.items()}

    def _zero(self, reads: set[Read], points: int) -> Jet:
        return {name: jnp.zeros((self.count, points)) for name in derivatives_in(reads)}

    def _unknowns(self, look_up: LookUp, normal: dict[str, Any] | None = None) -> Any:
        each = {
            name: Unknown(self._domain.letters, partial(look_up, number), normal)
            for number, name in enumerate(self._equation.unknowns)
        }
        if self.count > 1:
            return Named("unknown", each)
        ((name, only),) = each.items()
        if not set(name) <= set(self._domain.letters):  # One unknown answers to its name too.
            vars(only)[name] = only
        return only

    def _declared(self, vector: Vector) -> Named:
        values = self._equation.space.unpack(vector)
        declared = {name: values[name] for name in self._equation.operator_parameters}
        return Named("entry of operator_parameters", declared)

    def _linear(self, look_up: LookUp, point: Array, _: Array, vector: Vector) -> jax.Array:
        term = self._equation.linear
        given = term(self._unknowns(look_up), self._domain.named(point), self._declared(vector))
        return checked_numbers(given, self.count, "The linear part", term)

    def _nonlinear(self, look_up: LookUp, point: Array, _: Array, vector: Vector) -> jax.Array:
        if (term := self._equation.nonlinear) is None:
            return jnp.zeros(self.count)
        at, p = self._domain.named(point), self._equation.named(vector)
        given = term(self._unknowns(look_up), at, p)
        return checked_numbers(given, self.count, "The nonlinear part", term)

    def _source(self, at: Named, vector: Vector) -> jax.Array:
        source, p = self._equation.source, self._equation.named(vector)
        if callable(source):
            return checked_numbers(source(at, p), self.count, "The source", source)
        parts = source if isinstance(source, Sequence) else [source] * self.count
        given = [part(at, p) if callable(part) else part for part in parts]
        return checked_numbers(given, self.count, "The source", next(filter(callable, parts), None))

    def _condition(
        self, face: Face, look_up: LookUp, point: Array, normal: Array, vector: Vector
    ) -> jax.Array:
        if face.term is None:
            return jnp.stack([look_up(face.unknown, str(face.derivative))])
        along = [0, 1] if face.boundary else [] if face.axis is None else [face.axis]
        u = self._unknowns(look_up, {self._domain.letters[i]: normal[i] for i in along})
        given = face.term(u, self._domain.named(point), self._declared(vector))
        return checked_numbers(given, 1, "A condition's term", face.term)

    def _over(
        self,
        term: AtPoint,
        jet: Jet,
        points: Points,
        normals: Points,
        vector: Vector,
        partials: bool = False,
    ) -> Any:
        def one(jet: Jet, point: Array, normal: Array) -> jax.Array:
            return term(lambda unknown, name: jet[name][unknown], point, normal, vector)

        if partials and not jet:
            return {}
        return jax.vmap(jax.jacrev(one) if partials else one, (1, 0, 0), -1)(jet, points, normals)

    def _reads(self, term: AtPoint) -> set[Read]:
        found: set[Read] = set()

        def probe(point: jax.Array, vector: jax.Array) -> jax.Array:
            def note(unknown: int, name: str) -> jax.Array:
                found.add((unknown, name))
                return point[0]

            return term(note, point, point, vector)

        jax.eval_shape(probe, np.asarray(self._domain.low), self._equation.space.low)
        return found


def derivatives_in(reads: set[Read]) -> tuple[str, ...]:
    return tuple(sorted({name for _, name in reads}, key=lambda name: (len(name), name)))
