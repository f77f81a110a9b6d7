"""A scheme that is refined until two resolutions agree: a reference, or a referee."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import jax
import numpy as np

from pipbench.core.errors import SolveError
from pipbench.problems.schemes.scheme import Effort, Scheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Named


class Refinement:
    """Gives the finer of the first two `efforts` in a row that come within `agreement`."""

    def __init__(
        self, kind: type[Scheme], equation: Equation, efforts: Sequence[Effort], agreement: float
    ) -> None:
        self.kind, self.equation, self.efforts, self.agreement = kind, equation, efforts, agreement
        self._lock, self._level = threading.Lock(), cache(self._compiled)
        self._solved = lru_cache(maxsize=1)(self._solve)

    def __call__(self, at: Named, p: Named) -> Floats:
        columns = np.broadcast_arrays(*(getattr(at, name) for name in self.equation.domain.letters))
        return self.values(self.equation.space.vector_of(p), np.stack(columns, axis=1))

    def values(self, vector: Floats, points: Floats | None) -> Floats:
        """At `points`, or on the grid."""
        scheme, solution, on_grid = self._solved(tuple(vector))
        values = on_grid if points is None else scheme.at_many(solution, points)
        return values.reshape(-1, *self.equation.value_shape)

    def _compiled(self, effort: Effort) -> tuple[Scheme, Callable[[Floats], Any]]:
        if not self.kind.fits(self.equation):
            raise SolveError(f"{self.kind.__name__} does not solve this equation.")
        scheme = self.kind(self.equation, effort)

        def solve(state: Any, vector: Floats) -> Any:
            outcome = scheme.compute(state, vector)
            is_sound = outcome.settled & (outcome.tail <= self.agreement**0.5)
            return outcome.solution, scheme.on_grid(outcome.solution), is_sound

        state = scheme.init()
        return scheme, partial(
            jax.jit(solve).lower(state, self.equation.space.low).compile(), state
        )

    def _solve(self, vector: tuple[float, ...]) -> tuple[Scheme, Any, Floats]:
        before = None
        for effort in self.efforts:
            with self._lock:  # Threads share one compilation.
                scheme, solve = self._level(effort)
            solution, values, is_sound = jax.device_get(solve(np.array(vector, dtype=float)))
            if not (is_sound and np.abs(values).max() < 1e100):
                before = None
                continue
            allowed = self.agreement * np.linalg.norm(values)
            if before is not None and np.linalg.norm(values - before) <= allowed:
                return scheme, solution, values
            before = values
        finest = " x ".join(map(str, self.efforts[-1].counts))
        raise SolveError(f"No two resolutions up to {finest} agree on this instance.")
