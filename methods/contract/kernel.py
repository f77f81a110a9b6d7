"""A solver for one instance, as a typed state and pure JAX functions.

`Compiled` does the rest for every kernel: compiling, batching, and the trip to the host.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import IntEnum
from typing import Annotated, Any, Generic, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp

from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Points, Vector

State = TypeVar("State")
Scored: TypeAlias = Annotated[jax.Array, "points*scored"]
"""The scored unknowns at each point in turn."""


class Status(IntEnum):
    """Why an instance failed, if it did."""

    SOLVED = 0
    UNSETTLED = 1
    UNRESOLVED = 2
    LARGE_RESIDUAL = 3
    LONG_STEP = 4
    FAST_SOURCE = 5
    OUT_OF_RANGE = 6
    LEAVES_INTERVAL = 7
    SERIES_DIVERGES = 8
    POOR_SURROGATE = 9
    LARGE_ERROR = 10
    SINGULAR = 11

    def explained(self, advice: Mapping["Status", str]) -> str:
        return f"{_CAUSES[self]}; {advice[self]}" if self in advice else _CAUSES[self]


_CAUSES = {
    Status.UNSETTLED: "the nonlinear iteration did not settle",
    Status.UNRESOLVED: "the resolution is too low for this instance",
    Status.LARGE_RESIDUAL: "the residual is too large",
    Status.LONG_STEP: "the time step is too long for this instance",
    Status.FAST_SOURCE: "the source varies too fast for its samples",
    Status.OUT_OF_RANGE: "the parameters lie outside their ranges",
    Status.LEAVES_INTERVAL: "the solution leaves the surrogate's interval",
    Status.SERIES_DIVERGES: "the series in epsilon does not converge",
    Status.POOR_SURROGATE: "the surrogate does not match the nonlinearity along the solution",
    Status.LARGE_ERROR: "the estimated error is too large",
    Status.SINGULAR: "the solution blows up, or the equation turns singular",
}


def first_failure(*tests: tuple[Any, Status]) -> jax.Array:
    """The status paired with the first test that is false, or else `SOLVED`."""
    failed = [jnp.logical_not(passed) for passed, _ in tests]
    return jnp.select(failed, [int(status) for _, status in tests], int(Status.SOLVED))


class Computed(NamedTuple):
    solution: Any
    """In the kernel's own terms, such as a head's weights."""
    status: Any = Status.SOLVED
    doubt: Any = None
    """A number that rises with the error, such as a residual. It is computed only if read."""


class Kernel(ABC, Generic[State]):
    equation: Equation
    uses_one_core = False
    """Its steps are too small for XLA to share out, so a CPU's cores each take part of a batch.

    If it calls LAPACK, `bytes_per_instance` must be infinite. Under `vmap`, LAPACK waits for XLA's
    own threads, and two such calls at once can wait for each other for ever.
    """

    @property
    def bytes_per_instance(self) -> float:
        """The working memory that batching cannot share between instances."""
        return 1.0

    @property
    def advice(self) -> Mapping[Status, str]:
        """For a status, which setting to change, and which way."""
        return {}

    @abstractmethod
    def init(self) -> State:
        """The arrays that every instance shares."""

    @abstractmethod
    def compute(self, state: State, vector: Vector) -> Computed: ...

    def at(self, state: State, solution: Any, points: Points) -> Scored:
        """A kernel that has values on the grid alone leaves this out, and uses `GridSolver`."""
        raise NotImplementedError

    def on_grid(self, state: State, solution: Any) -> Scored:
        return self.at(state, solution, self.equation.domain.grid)
