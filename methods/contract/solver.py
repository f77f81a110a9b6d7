"""What `fit` returns: something that maps new parameters to values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import SolveError
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Values

Learned: TypeAlias = dict[str, Any]
COVERED_IF_SLOW = 8


class Solved(NamedTuple):
    values: Floats
    """(instances, points), or for a system (instances, points, scored unknowns)."""
    failures: Mapping[int, str] = MappingProxyType({})
    """The rows that the solver cannot vouch for, with the cause. Non-finite rows fail anyway."""
    remarks: Mapping[int, str] = MappingProxyType({})
    """The rows that needed a special step. The record counts them."""


class Solver(ABC):
    learned: Learned | None = None
    """What a `Saveable` method built this solver from."""
    coverage: int | None = None
    """As a method's `coverage`, for a solver that proves in training to be slow."""

    def setup(self) -> None:  # noqa: B027
        """Work that depends on the operator alone. It is done once, and timed apart."""

    @abstractmethod
    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        """Solves one instance per row of `vectors`, at `points` or, if None, on the grid."""


class WrongShape(ValueError):
    def __init__(self, got: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        super().__init__(f"the solver returned shape {got} where {wanted} was expected")


class FunctionSolver(Solver):
    """Adapts a plain `solve(parameters, points)`, which raises `SolveError` to fail an instance."""

    def __init__(self, equation: Equation, function: Callable[[Values, Floats], ArrayLike]) -> None:
        self.equation = equation
        self.function = function

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        points = self.equation.domain.grid if points is None else points
        shape = (len(points), *self.equation.value_shape)
        values = np.full((len(vectors), *shape), np.nan)
        failures = {}
        for row, vector in enumerate(vectors):
            try:
                answer = np.asarray(
                    self.function(self.equation.space.unpack(vector), points.copy())
                )
            except SolveError as error:
                failures[row] = str(error)
                continue
            if answer.shape != shape:
                raise WrongShape(answer.shape, shape)
            np.copyto(values[row], answer)
        return Solved(values, failures)
