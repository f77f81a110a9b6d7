"""An equation as NumPy arrays at the caller's own points, for methods that do not use JAX."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Values


class Condition(NamedTuple):
    """The sum of `sign * derivative(points)` over `sides` equals `target`.

    There is one side, with sign 1, unless the condition is periodic.
    """

    derivative: str
    sides: list[tuple[float, Floats]]
    target: Floats


class NumpyView:
    """sum(coefficients[d] * u_d) + nonlinear = source, with derivatives named "", "x", "xt"..."""

    def __init__(self, equation: Equation) -> None:
        self._equation = equation
        self.axes = equation.domain.letters
        self.low, self.high = equation.domain.low.copy(), equation.domain.high.copy()
        self.derivatives = equation.derivatives
        self.is_linear = equation.nonlinear is None
        self.operator_parameters = tuple(equation.operator_parameters)
        self._coefficients = jax.jit(equation.coefficients)
        self._source = jax.jit(equation.source_at)
        self._nonlinear = jax.jit(equation.nonlinear_at)
        self._partials = jax.jit(equation.nonlinear_partials)
        self._targets = [jax.jit(partial(equation.target_at, face)) for face in equation.faces]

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

    def conditions(self, parameters: Values, points: ArrayLike) -> list[Condition]:
        """Every condition, at the points of its face that lie across from `points`."""
        points = self._equation.domain.checked(points)
        conditions = []
        for face, target in zip(self._equation.faces, self._targets, strict=True):
            at = face.project(points)
            values = self._call(target, parameters, at)
            conditions.append(Condition(face.derivative, face.sides(at), values))
        return conditions

    def _call(self, function: Callable[..., Any], parameters: Values, points: ArrayLike) -> Any:
        vector = self._equation.space.pack([parameters])[0]
        with jax.enable_x64(True):
            return jax.tree.map(np.array, function(self._equation.domain.checked(points), vector))

    def _complete(self, some: dict[str, Floats], points: ArrayLike) -> dict[str, Floats]:
        return {name: some.get(name, np.zeros(np.shape(points)[0])) for name in self.derivatives}
