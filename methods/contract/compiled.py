"""A solver written for one instance in JAX, then compiled and batched here."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.solver import Solved, Solver
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Floats

MOST_AT_ONCE = 256
POINTS_AT_ONCE = 4096
MOST_CONSTANT_BYTES = 2e6
"""A state this small is compiled in, which saves passing it with every call."""
BYTES_AT_ONCE = {"cpu": 8e6, "gpu": 2e9}
"""On a CPU a batch pays only while it stays in cache."""


class Outcome(NamedTuple):
    text: str
    failed: bool = True


class CompiledSolver(Solver):
    """Subclasses say how to prepare, how to solve for coefficients, and how to evaluate them."""

    outcomes: ClassVar[Mapping[int, Outcome]] = {}
    """What each nonzero status from `coefficients` means."""
    bytes_per_instance: float = 1.0
    """The working memory that batching cannot share between instances."""

    def __init__(self, equation: Equation) -> None:
        self.equation = equation

    @abstractmethod
    def prepare(self) -> Any:
        """The arrays that every instance shares."""

    @abstractmethod
    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        """One instance's solution, in the solver's own terms, and its status."""

    @abstractmethod
    def at(self, state: Any, coefficients: Any, points: Array) -> jax.Array:
        """That solution's values."""

    def on_grid(self, state: Any, coefficients: Any) -> jax.Array:
        return self.at(state, coefficients, self.equation.domain.grid)

    def setup(self) -> None:
        self.state = jax.block_until_ready(jax.device_put(self.prepare()))
        device = next(iter(jnp.zeros(()).devices()))
        room = BYTES_AT_ONCE.get(device.platform, BYTES_AT_ONCE["gpu"]) / self.bytes_per_instance
        self._at_once = int(min(room, MOST_AT_ONCE)) if room >= 8 else 1
        solve = partial(_over_rows, self._solve_one)
        small = sum(leaf.nbytes for leaf in jax.tree.leaves(self.state)) < MOST_CONSTANT_BYTES
        self._solve = (
            jax.jit(partial(solve, self.state)) if small else partial(jax.jit(solve), self.state)
        )
        self._at = jax.jit(jax.vmap(self.at, in_axes=(None, 0, None)))

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        if len(vectors) <= self._at_once:
            values, status = self._solve_block(vectors, points)
        else:
            size = -(-len(vectors) // -(-len(vectors) // self._at_once))
            blocks = [self._solve_block(block, points) for block in _blocks(vectors, size)]
            values, status = (np.concatenate(part)[: len(vectors)] for part in zip(*blocks))  # noqa: B905
        if not np.count_nonzero(status):
            return Solved(values)
        met = {int(row): self.outcomes[int(status[row])] for row in np.flatnonzero(status)}
        return Solved(
            values,
            failures={row: outcome.text for row, outcome in met.items() if outcome.failed},
            remarks={row: outcome.text for row, outcome in met.items() if not outcome.failed},
        )

    def _solve_one(self, state: Any, vector: jax.Array) -> tuple[jax.Array, jax.Array, Any]:
        coefficients, status = self.coefficients(state, vector)
        return self.on_grid(state, coefficients), jnp.asarray(status, jnp.int32), coefficients

    def _solve_block(self, vectors: Floats, points: Floats | None) -> tuple[Floats, Any]:
        values, status, coefficients = self._solve(vectors)
        if points is not None:
            # Few sizes of block are ever compiled, however many lengths of input there are.
            size = min(POINTS_AT_ONCE, max(64, 1 << (len(points) - 1).bit_length()))
            parts = [
                np.asarray(self._at(self.state, coefficients, b)) for b in _blocks(points, size)
            ]
            values = np.concatenate(parts, axis=1)[:, : len(points)]
        return np.asarray(values), np.asarray(status)


def _over_rows(function: Callable[..., Any], state: Any, vectors: jax.Array) -> Any:
    if len(vectors) == 1:  # Unbatched loops and branches compile to much faster code.
        return jax.tree.map(lambda leaf: leaf[None], function(state, vectors[0]))
    return jax.vmap(function, in_axes=(None, 0))(state, vectors)


def _blocks(rows: Floats, size: int) -> Floats:
    """Equal blocks of rows, the last one filled up with repeats."""
    return np.pad(rows, ((0, -len(rows) % size), (0, 0)), "edge").reshape(-1, size, rows.shape[1])
