"""An equation as NumPy arrays at the caller's own points, for methods that do not use JAX.

For a system, arrays start with an axis of equations, one of unknowns, or both.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError, NotApplicable
from pipbench.problems.geometry.splines import between_nodes
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Values


class SimpleCondition(NamedTuple):
    """The sum of `sign * derivative(points)` over `sides` equals `target`.

    There is one side, with sign 1, unless the condition is periodic.
    """

    derivative: str
    sides: list[tuple[float, Floats]]
    target: Floats


class LinearCondition(NamedTuple):
    """As a simple one, with the sum of `coefficients[d] * u_d` in the place of one derivative."""

    coefficients: dict[str, Floats]
    sides: list[tuple[float, Floats]]
    target: Floats
    normals: Floats


class NumpyView:
    """sum(coefficients[d] * u_d) + nonlinear = source, with derivatives named "", "x", "xt"..."""

    def __init__(self, equation: Equation) -> None:
        self._equation = equation
        self.axes = equation.domain.letters
        self.low, self.high = equation.domain.low.copy(), equation.domain.high.copy()
        self.grid_mask = equation.domain.grid_mask.copy()
        self.unknowns, self.scored = tuple(equation.unknowns), equation.scored_names
        self.derivatives = equation.derivatives
        self.is_linear = equation.nonlinear is None
        self.operator_parameters = tuple(equation.operator_parameters)
        self._coefficients = jax.jit(equation.coefficients)
        self._source = jax.jit(equation.source_at)
        self._nonlinear = jax.jit(equation.nonlinear_at)
        self._partials = jax.jit(equation.nonlinear_partials)
        self._inputs = jax.jit(equation.inputs_at)
        self._targets = [jax.jit(partial(equation.target_at, face)) for face in equation.faces]
        self._face_coefficients = [
            jax.jit(partial(equation.terms.face_coefficients, face)) for face in equation.faces
        ]

    def contains(self, points: ArrayLike) -> Any:
        """Whether each of (n, d) points lies in the domain."""
        return self._equation.domain.contains(np.asarray(points, dtype=float))

    def coefficients(self, parameters: Values, points: ArrayLike) -> dict[str, Floats]:
        """What multiplies each of `derivatives` in the linear part."""
        return self._complete(self._call(self._coefficients, parameters, points), points)

    def source(self, parameters: Values, points: ArrayLike) -> Floats:
        return np.asarray(self._call(self._source, parameters, points))

    def nonlinear(
        self, parameters: Values, points: ArrayLike, u: Mapping[str, ArrayLike]
    ) -> tuple[Floats, dict[str, Floats]]:
        """The nonlinear part at the given derivatives of u, and its partial derivative in each."""
        needed = self._equation.nonlinear_derivatives
        if missing := [name for name in needed if name not in u]:
            raise InputError(f"The nonlinear part also reads the derivatives {missing}.")
        jet = {name: np.asarray(u[name], dtype=float) for name in needed}
        value = self._call(partial(self._nonlinear, jet), parameters, points)
        return value, self._complete(
            self._call(partial(self._partials, jet), parameters, points), points
        )

    def inputs(
        self, instances: Sequence[Values] | Floats, points: ArrayLike | None = None
    ) -> dict[str, Annotated[Floats, "instances points"]]:
        """Each input function for instances given as dicts or rows, by default on the grid."""
        equation = self._equation
        at = equation.domain.grid if points is None else equation.domain.checked(points)
        with jax.enable_x64(True):
            found = self._inputs(equation.space.pack(instances), at)
        return {name: np.array(found[name]) for name in equation.input_functions}

    def interpolate(self, answers: ArrayLike, points: ArrayLike | None) -> Floats:
        """Answers on the grid, one to a row, at other points; or with None, as they are."""
        equation, values = self._equation, np.asarray(answers, dtype=float)
        if values.shape[1:] != (shape := (len(equation.domain.grid), *equation.value_shape)):
            raise InputError(f"Each answer on the grid has shape {shape}, not {values.shape[1:]}.")
        if points is None or np.array_equal(points, equation.domain.grid):
            return values
        return between_nodes(equation.domain, values, equation.domain.checked(points))

    def conditions(self, parameters: Values, points: ArrayLike) -> list[SimpleCondition]:
        """Every condition, at the points of its face that lie across from `points`."""
        equation, found = self._equation, []
        points = equation.domain.checked(points)
        for face, target in zip(equation.faces, self._targets, strict=True):
            if face.derivative is None or equation.is_system:
                raise NotApplicable(
                    "It reads task.numpy.conditions, which gives only a value or one derivative "
                    "of one unknown. This problem needs task.numpy.linear_conditions."
                )
            at = face.sites(equation.domain, points).points
            values = self._call(target, parameters, at)
            found.append(SimpleCondition(face.derivative, face.sides(at), values))
        return found

    def linear_conditions(self, parameters: Values, points: ArrayLike) -> list[LinearCondition]:
        """Every condition of any kind, at points on its face about as dense as `points`."""
        equation, found = self._equation, []
        vector, points = equation.space.pack([parameters])[0], equation.domain.checked(points)
        for number, face in enumerate(equation.faces):
            sites = face.sites(equation.domain, points)
            with jax.enable_x64(True):
                tables = self._face_coefficients[number](sites, vector)
                target = np.array(self._targets[number](sites.points, vector))
            coefficients = {
                name: np.array(table) if equation.is_system else np.array(table)[0]
                for name, table in tables.items()
            }
            sides = face.sides(sites.points)
            found.append(LinearCondition(coefficients, sides, target, sites.normals))
        return found

    def _call(self, function: Callable[..., Any], parameters: Values, points: ArrayLike) -> Any:
        vector = self._equation.space.pack([parameters])[0]
        with jax.enable_x64(True):
            return jax.tree.map(np.array, function(self._equation.domain.checked(points), vector))

    def _complete(self, some: dict[str, Floats], points: ArrayLike) -> dict[str, Floats]:
        blocks = (len(self.unknowns),) * 2 if self._equation.is_system else ()
        shape = (*blocks, np.shape(points)[0])
        return {name: some.get(name, np.zeros(shape)) for name in self.derivatives}
