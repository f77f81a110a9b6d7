"""The cheapest settings that reach each target error on a built-in problem.

`python -m bench.targets` finds them on the validation split, and writes their table.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jax.numpy as jnp

from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.chebyshev import LARGEST_TAIL
from pipbench.problems.statement.symbols import Points, Vector

TAIL_FOR_AN_ERROR = 10
"""A coarse solve may have a tail of this many times its target."""


@cache
def settings_by_target(problem: str) -> dict[float, dict[str, Any]]:
    """The loosest target first. Empty for a problem that is not built in."""
    table = tuned_defaults("classical-targets").get(problem, {})
    return {float(target): table[target] for target in sorted(table, key=float, reverse=True)}


def settings_for(problem: str, target: float) -> Mapping[str, Any]:
    """Where there is no table, or it stops short, the solver picks its own resolution."""
    reaching = (own for error, own in settings_by_target(problem).items() if error <= target)
    return next(reaching, {"resolution": 0, "largest_error": target})


def largest_tail(target: float) -> float:
    return max(LARGEST_TAIL, TAIL_FOR_AN_ERROR * target)


class WithinRanges(Kernel[Any]):
    """A kernel whose resolution was chosen for `target` in the ranges. It answers only there."""

    def __init__(self, kernel: Kernel[Any], target: float) -> None:
        self.equation, self.kernel = kernel.equation, kernel
        self.uses_one_core = kernel.uses_one_core
        self.largest_tail = largest_tail(target)

    @property
    def bytes_per_instance(self) -> float:
        return self.kernel.bytes_per_instance

    def init(self) -> Any:
        return self.kernel.init()

    def compute(self, state: Any, vector: Vector) -> Computed:
        solution, status, doubt = self.kernel.compute(state, vector)
        is_coarse = (status == Status.UNRESOLVED) & (doubt < self.largest_tail)
        status = jnp.where(is_coarse, int(Status.SOLVED), status)
        space = self.equation.space
        is_within = jnp.all((vector >= space.low) & (vector <= space.high))
        return Computed(solution, jnp.where(is_within, status, int(Status.OUT_OF_RANGE)), doubt)

    def on_grid(self, state: Any, solution: Any) -> Scored:
        return self.kernel.on_grid(state, solution)

    def at(self, state: Any, solution: Any, points: Points) -> Scored:
        return self.kernel.at(state, solution, points)
