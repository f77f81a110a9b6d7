"""What every scheme is: pure JAX functions of one instance, at a fixed resolution."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Points, Vector

POINTS_AT_ONCE = 256
MOST_WASTE = 16
"""Points are read off the grid of all their coordinates if that is at most so much larger."""


class Effort(NamedTuple):
    """How hard a scheme works."""

    counts: tuple[int, ...]
    """Nodes or modes along each axis, or time steps."""
    tolerance: float = 1e-11
    """Where an iteration stops, or a kernel is cut off."""
    precision: int = 64
    order: int = 4
    """In time, for a scheme that has a choice."""
    anchors: int = 0
    """At how many points of the ranges a scheme may factor its Jacobian in advance."""


class Outcome(NamedTuple):
    solution: Any
    """In the scheme's own terms."""
    tail: Any
    """The share of the solution in what the scheme only just resolves."""
    settled: Any = True


class Scheme(ABC):
    LADDER: ClassVar[tuple[Effort, ...]]
    """From quick to accurate, for an equation of which nothing more is known."""

    def __init__(self, equation: Equation, effort: Effort) -> None:
        self.equation, self.effort = equation, effort
        self.dtype = np.dtype(f"float{effort.precision}")

    @staticmethod
    @abstractmethod
    def fits(equation: Equation) -> bool:
        """Whether the statement, with its conditions, is of the kind that this solves."""

    @staticmethod
    def memory(effort: Effort) -> float:
        """Roughly the most bytes that it needs."""
        return 200.0 * (math.prod(effort.counts) + max(effort.counts) ** 2)

    @property
    def bytes_per_instance(self) -> float:
        return 8.0 * len(self.equation.domain.grid)

    def init(self) -> Any:
        """Shared arrays that are too large to compile in."""
        return ()

    @abstractmethod
    def compute(self, state: Any, vector: Vector) -> Outcome: ...

    @abstractmethod
    def at(self, solution: Any, points: Points, xp: Any = jnp) -> Annotated[Any, "points scored"]:
        """`xp` is np or jnp."""

    @abstractmethod
    def on_grid(self, solution: Any) -> jax.Array:
        """In the order of the grid, with the scored unknowns last."""

    def at_many(self, solution: Any, points: Floats) -> Annotated[Floats, "points scored"]:
        """In NumPy, so that nothing is compiled for a new number of points."""
        blocks = np.array_split(points, len(points) // POINTS_AT_ONCE + 1)
        return np.concatenate([self.at(solution, block, np) for block in blocks])

    def cast(self, array: Any) -> Any:
        return array.astype(self.dtype)


class TensorScheme(Scheme):
    """Its solution is an array of shape (*modes, scored), which one matrix an axis reads."""

    @abstractmethod
    def reader(self, number: int, coordinates: Any, xp: Any) -> Annotated[Any, "coordinates modes"]:
        """For the axis of that number."""

    def at(self, solution: Any, points: Points, xp: Any = jnp) -> Any:
        def block(points: Any) -> Any:
            values = xp.tensordot(self.reader(last, points[:, last], xp), solution, (1, last))
            for number in range(last):
                reader = self.reader(number, points[:, number], xp)
                values = xp.einsum("pm,pm...->p...", reader, values)
            return values

        last = points.shape[1] - 1
        if xp is np or len(points) % POINTS_AT_ONCE:
            return block(points)
        values = jax.lax.map(block, points.reshape(-1, POINTS_AT_ONCE, last + 1))
        return values.reshape(len(points), -1)

    def at_many(self, solution: Any, points: Floats) -> Floats:
        nodes, places = zip(*(np.unique(c, return_inverse=True) for c in points.T), strict=True)
        if math.prod(map(len, nodes)) > MOST_WASTE * len(points) or max(map(len, nodes)) > 2048:
            return super().at_many(solution, points)
        for number in reversed(range(len(nodes))):
            solution = _along(number, self.reader(number, nodes[number], np), solution, np)
        return np.asarray(solution[places])

    def on_grid(self, solution: Any) -> jax.Array:
        for number, reader in reversed(list(enumerate(self._grid_readers))):
            picks = reader.argmax(axis=1)
            if np.allclose(reader, np.eye(reader.shape[1])[picks], 0, 1e-11):
                solution = jnp.take(solution, picks, number, mode="clip")
            else:
                solution = _along(number, self.cast(reader), solution, jnp)
        return jnp.asarray(solution)

    @cached_property
    def _grid_readers(self) -> list[Floats]:
        return [self.reader(n, axis.nodes, np) for n, axis in enumerate(self.equation.axes)]


def _along(axis: int, matrix: Any, array: Any, xp: Any) -> Any:
    return xp.moveaxis(xp.tensordot(matrix, array, (1, axis)), 0, axis)
