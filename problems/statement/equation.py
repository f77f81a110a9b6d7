"""An equation's physics, stated once: linear(u) + nonlinear(u) = source, with conditions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Any

import jax
import numpy as np

from pipbench.core.errors import InputError, unknown
from pipbench.problems.geometry.domain import Axis, Domain
from pipbench.problems.geometry.region import Region
from pipbench.problems.statement.conditions import AnyCondition
from pipbench.problems.statement.faces import Face, faces_of, on_boundary_only
from pipbench.problems.statement.inputs import InputFunction, input_functions
from pipbench.problems.statement.parameters import Parameter, ParameterSpace
from pipbench.problems.statement.symbols import (
    Array,
    Field,
    Named,
    Points,
    Source,
    Term,
    Unknown,
    Vector,
)
from pipbench.problems.statement.terms import Terms, derivatives_in
from pipbench.problems.statement.validation import check_faces, check_unknowns

ScalarJet = dict[str, jax.Array]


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
        if not isinstance(u, Unknown):
            raise InputError("A Perturbation is for one unknown. Give a system a plain function.")
        return self.strength(p) * self.function(u.value)


@dataclass(kw_only=True, eq=False)
class Equation:
    """The statement from which methods derive their rows, residuals and linearisations.

    `linear` and the conditions' terms are handed only the parameters named in
    `operator_parameters`, so a method may rely on that declaration to factor the operator once.

    `terms` evaluates it under JAX, with an axis of components in every array. The methods at the
    end do the same, but for one unknown they take and give arrays of shape (points,).
    """

    axes: Sequence[Axis]
    parameters: Sequence[Parameter]
    linear: Term
    conditions: Sequence[AnyCondition]
    nonlinear: Term | None = None
    source: Source = 0.0
    operator_parameters: Sequence[str] = ()
    unknowns: Sequence[str] = ("u",)
    scored: Sequence[str] | None = None
    """The unknowns that references and solvers give, in that order; by default all."""
    region: Region | None = None
    inputs: Mapping[str, Field] = field(default_factory=dict)
    """Functions for methods to learn from, beyond the sources and targets that they get anyway."""
    text: str = ""

    def __post_init__(self) -> None:
        self.domain = Domain(self.axes, self.region)
        self.space = ParameterSpace(self.parameters)
        for name in self.operator_parameters:
            if name not in self.space.by_name:
                raise unknown("operator parameter", name, self.space.by_name)
        self.scored_names = check_unknowns(self.unknowns, self.scored, self.inputs)
        self.scored_numbers = np.array([list(self.unknowns).index(n) for n in self.scored_names])
        self.terms = Terms(self)
        reads = self.terms.linear_reads | self.terms.nonlinear_reads
        self.linear_derivatives = derivatives_in(self.terms.linear_reads)
        self.nonlinear_derivatives = derivatives_in(self.terms.nonlinear_reads)
        self.derivatives = derivatives_in(reads | {(0, "")})
        self.orders: Annotated[Any, "unknowns axes"] = np.zeros(
            (len(self.unknowns), len(self.axes)), int
        )
        for number, name in reads:
            counts = [name.count(letter) for letter in self.domain.letters]
            self.orders[number] = np.maximum(self.orders[number], counts)
        orders = dict(zip(self.unknowns, self.orders.tolist(), strict=True))
        self.faces = tuple(
            face for given in self.conditions for face in faces_of(given, self.domain, orders)
        )
        check_faces(self)

    @property
    def is_system(self) -> bool:
        return len(self.unknowns) > 1

    @property
    def value_shape(self) -> tuple[int, ...]:
        """What a reference or a solver gives at each point."""
        return (len(self.scored_names),) if self.is_system else ()

    @cached_property
    def is_singular_on_grid(self) -> bool:
        """Whether a coefficient or the source is not finite at some point of the grid."""
        terms, grid, vector = self.terms, self.domain.grid, self.space.sample(1, 0)[0]
        known = jax.jit(lambda at, v: (terms.coefficients(at, v), terms.source(at, v)))
        return not all(np.isfinite(values).all() for values in jax.tree.leaves(known(grid, vector)))

    @cached_property
    def input_functions(self) -> dict[str, InputFunction]:
        return input_functions(self)

    def for_methods(self) -> "Equation":
        """A copy whose conditions hold boundary data alone."""
        conditions = [on_boundary_only(condition, self.domain) for condition in self.conditions]
        return replace(self, conditions=conditions)

    def named(self, vector: Vector) -> Named:
        return Named("parameter", self.space.unpack(vector))

    def inputs_at(
        self, vectors: Annotated[Array, "instances parameters"], points: Points | None = None
    ) -> dict[str, Annotated[jax.Array, "instances points"]]:
        """Each input function for a batch of instances, by default on the grid."""
        at = self.domain.grid if points is None else points
        functions = self.input_functions.items()
        return {name: jax.vmap(partial(function, at))(vectors) for name, function in functions}

    def coefficients(self, points: Points, vector: Vector) -> ScalarJet:
        """What multiplies each derivative in the linear part."""
        return dict(self._plain(self.terms.coefficients(points, vector), 2))

    def linear_at(self, jet: ScalarJet, points: Points, vector: Vector) -> Any:
        return self._plain(self.terms.linear(self._stacked(jet), points, vector))

    def nonlinear_at(self, jet: ScalarJet, points: Points, vector: Vector) -> Any:
        return self._plain(self.terms.nonlinear(self._stacked(jet), points, vector))

    def nonlinear_partials(self, jet: ScalarJet, points: Points, vector: Vector) -> ScalarJet:
        """The nonlinear part's derivative with respect to each entry of the jet that it reads."""
        found = self.terms.nonlinear_partials(self._stacked(jet), points, vector)
        return dict(self._plain(found, 2))

    def source_at(self, points: Points, vector: Vector) -> Any:
        return self._plain(self.terms.source(points, vector))

    def source_over(self, nodes: Sequence[Array], vector: Vector) -> Any:
        return self._plain(self.terms.source_over(nodes, vector))

    def target_at(self, face: Face, points: Points, vector: Vector) -> jax.Array:
        return self.terms.target(face, points, vector)

    def residual(self, jet: ScalarJet, points: Points, vector: Vector) -> Any:
        return self._plain(self.terms.residual(self._stacked(jet), points, vector))

    def _stacked(self, jet: ScalarJet) -> ScalarJet:
        return jet if self.is_system else {name: values[None] for name, values in jet.items()}

    def _plain(self, arrays: Any, component_axes: int = 1) -> Any:
        if self.is_system:
            return arrays
        return jax.tree.map(lambda array: array[(0,) * component_axes], arrays)
