"""An equation's physics, stated once: linear(u) + nonlinear(u) = source, with conditions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError, unknown
from pipbench.problems.geometry.domain import Axis, Domain
from pipbench.problems.statement.conditions import Face, Periodic, Value, faces_of, on_boundary_only
from pipbench.problems.statement.parameters import Parameter, ParameterSpace
from pipbench.problems.statement.symbols import Array, Field, Jet, Named, Term, Unknown


@dataclass(frozen=True)
class Perturbation:
    """A nonlinear part of the form epsilon N(u), with an interval that u is expected to stay in.

    `epsilon` is a number or a parameter's name, and `function` is N, applied elementwise.
    """

    epsilon: str | float
    function: Callable[[Any], Any]
    interval: tuple[float, float]

    def strength(self, p: Named) -> Any:
        return getattr(p, self.epsilon) if isinstance(self.epsilon, str) else self.epsilon

    def __call__(self, u: Unknown, at: Named, p: Named) -> Any:
        return self.strength(p) * self.function(u.value)


@dataclass(kw_only=True, eq=False)
class Equation:
    """The statement from which methods derive their rows, residuals and linearisations.

    `linear` is handed only the parameters named in `operator_parameters`, so a method may rely
    on that declaration to factor the operator once.

    The methods below are for use under JAX. They take `points` of shape (n, d), an instance as
    a flat `vector`, and return arrays of shape (n,).
    """

    axes: Sequence[Axis]
    parameters: Sequence[Parameter]
    linear: Term
    conditions: Sequence[Value | Periodic]
    nonlinear: Term | None = None
    source: Field | float = 0.0
    operator_parameters: Sequence[str] = ()
    text: str = ""

    domain: Domain = field(init=False, repr=False)
    space: ParameterSpace = field(init=False, repr=False)
    linear_derivatives: tuple[str, ...] = field(init=False, repr=False)
    nonlinear_derivatives: tuple[str, ...] = field(init=False, repr=False)
    derivatives: tuple[str, ...] = field(init=False, repr=False)
    faces: tuple[Face, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.domain = Domain(self.axes)
        self.space = ParameterSpace(self.parameters)
        for name in self.operator_parameters:
            if name not in self.space.by_name:
                raise unknown("operator parameter", name, self.space.by_name)
        self.linear_derivatives = self._derivatives_read(self._linear)
        self.nonlinear_derivatives = self._derivatives_read(self._nonlinear)
        self.derivatives = _ordered({"", *self.linear_derivatives, *self.nonlinear_derivatives})
        self.faces = tuple(
            face
            for condition in self.conditions
            for face in faces_of(condition, self.domain, self.derivatives)
        )
        if not (self.linear_derivatives and self.faces):
            raise InputError("An equation needs a linear part that reads u, and conditions.")

    @cached_property
    def is_singular_on_grid(self) -> bool:
        """Whether a coefficient or the source is not finite at some point of the grid."""
        grid, vector = self.domain.grid, self.space.sample(1, 0)[0]
        known = jax.jit(lambda at, v: (self.coefficients(at, v), self.source_at(at, v)))(
            grid, vector
        )
        return not all(np.isfinite(values).all() for values in jax.tree.leaves(known))

    def for_methods(self) -> "Equation":
        """A copy whose conditions hold boundary data alone."""
        conditions = [on_boundary_only(condition, self.domain) for condition in self.conditions]
        return replace(self, conditions=conditions)

    def named(self, vector: Array) -> Named:
        return Named("parameter", self.space.unpack(vector))

    def coefficients(self, points: Array, vector: Array) -> Jet:
        """What multiplies each derivative in the linear part."""
        zero = {name: jnp.zeros(len(points)) for name in self.linear_derivatives}
        return dict(self._pointwise(self._linear, zero, points, vector, partials=True))

    def linear_at(self, jet: Jet, points: Array, vector: Array) -> jax.Array:
        return jnp.asarray(self._pointwise(self._linear, jet, points, vector))

    def nonlinear_at(self, jet: Jet, points: Array, vector: Array) -> jax.Array:
        return jnp.asarray(self._pointwise(self._nonlinear, jet, points, vector))

    def nonlinear_partials(self, jet: Jet, points: Array, vector: Array) -> Jet:
        """The nonlinear part's derivative with respect to each entry of the jet that it reads."""
        read = {name: jet[name] for name in self.nonlinear_derivatives}
        return dict(self._pointwise(self._nonlinear, read, points, vector, partials=True))

    def source_at(self, points: Array, vector: Array) -> jax.Array:
        return self._field(self.source, points, vector)

    def source_over(self, nodes: Sequence[Array], vector: Array) -> jax.Array:
        """The source on a tensor grid. A factor that depends on one axis is computed only on it."""
        if not callable(source := self.source):
            return jnp.full([len(axis) for axis in nodes], float(source))

        def function(*coordinates: jax.Array) -> jax.Array:
            at = Named("axis", dict(zip(self.domain.letters, coordinates, strict=True)))
            return _scalar(source(at, self.named(vector)))

        mapped: Callable[..., jax.Array] = function
        for axis in reversed(range(len(nodes))):
            mapped = jax.vmap(mapped, [0 if i == axis else None for i in range(len(nodes))])
        return mapped(*nodes)

    def target_at(self, face: Face, points: Array, vector: Array) -> jax.Array:
        """A condition's right-hand side, at the points of its face across from `points`."""
        on_face = jnp.asarray(points).at[:, face.axis].set(face.coordinate)
        return self._field(face.target, on_face, vector)

    def residual(self, jet: Jet, points: Array, vector: Array) -> jax.Array:
        left = self.linear_at(jet, points, vector) + self.nonlinear_at(jet, points, vector)
        return left - self.source_at(points, vector)

    def _linear(self, u: Unknown, at: Named, vector: Array) -> Any:
        values = self.space.unpack(vector)
        declared = {name: values[name] for name in self.operator_parameters}
        return self.linear(u, at, Named("entry of operator_parameters", declared))

    def _nonlinear(self, u: Unknown, at: Named, vector: Array) -> Any:
        return self.nonlinear(u, at, self.named(vector)) if self.nonlinear else 0.0

    def _pointwise(
        self,
        term: Callable[..., Any],
        jet: Jet,
        points: Array,
        vector: Array,
        partials: bool = False,
    ) -> Any:
        def one(jet: Jet, point: Array) -> jax.Array:
            u = Unknown(self.domain.letters, jet.__getitem__)
            return _scalar(term(u, self.domain.named(point), vector))

        return jax.vmap(jax.grad(one) if partials else one)(jet, points)

    def _field(self, function: Field | float, points: Array, vector: Array) -> jax.Array:
        if not callable(function):
            return jnp.full(len(points), float(function))
        p = self.named(vector)
        return jax.vmap(lambda point: _scalar(function(self.domain.named(point), p)))(points)

    def _derivatives_read(self, term: Callable[..., Any]) -> tuple[str, ...]:
        read: set[str] = set()

        def note(point: jax.Array, name: str) -> jax.Array:
            read.add(name)
            return point[0]

        def probe(point: jax.Array, vector: jax.Array) -> jax.Array:
            u = Unknown(self.domain.letters, partial(note, point))
            return _scalar(term(u, self.domain.named(point), vector))

        jax.eval_shape(probe, self.domain.low, self.space.low)
        return _ordered(read)


def _ordered(names: set[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (len(name), name)))


def _scalar(value: Any) -> jax.Array:
    array = jnp.asarray(value, dtype=float)
    if array.shape != ():
        raise InputError(f"A term must give one number at a point, not shape {array.shape}.")
    return array
