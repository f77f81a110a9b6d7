"""What a method is: `fit`, which is given a task and returns a solver."""

import math
import time
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from numpy.typing import ArrayLike

from pipbench.methods.contract.settings import NoSettings, checked, defaults, number
from pipbench.methods.contract.solver import COVERED_IF_SLOW, Learned, Solver
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.numpy_view import NumpyView
from pipbench.problems.statement.symbols import Floats, Values

S = TypeVar("S")

EVERY_KIND = ("systems", "regions")


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Generic[S]):
    """All that a method may know. It holds no reference solver and nothing of the test set."""

    equation: Equation
    vectors: Floats
    """The K labelled instances' parameters, (K, parameters)."""
    labels: Floats
    """Their solutions on the grid, (K, grid points), or for a system (K, grid points, scored)."""
    settings: S
    seed: int
    curve: list[tuple[int, float]] = field(default_factory=list)
    """Append (step, loss) here, and the run keeps it as its training curve."""

    @property
    def key(self) -> jax.Array:
        return jax.random.key(self.seed)

    @property
    def grid(self) -> Floats:
        return self.equation.domain.grid.copy()

    @property
    def examples(self) -> list[dict[str, Any]]:
        """The labelled instances' parameters by name, in the order of `labels`."""
        return [self.equation.space.unpack(vector) for vector in self.vectors]

    @cached_property
    def inputs(self) -> dict[str, Floats]:
        """Each input function of the labelled instances on the grid, (K, grid points)."""
        return self.numpy.inputs(self.vectors)

    @cached_property
    def numpy(self) -> NumpyView:
        """The equation as NumPy arrays, for methods that do not use JAX."""
        return NumpyView(self.equation)

    def hold_back(self, count: int) -> tuple["Task[S]", "Task[S]"]:
        """A task to train on, and one with `count` other labels to stop early by.

        The seed picks them, and at least one is left to train on. Both have this task's curve.
        """
        count = number("The count of labels to hold back", count, 0, math.inf, whole=True)
        order = np.random.RandomState(self.seed).permutation(len(self.labels))
        first = max(1, len(order) - count)
        kept, held = (
            replace(self, vectors=self.vectors[rows], labels=self.labels[rows])
            for rows in (np.sort(order[:first]), np.sort(order[first:]))
        )
        return kept, held


class Creation(NamedTuple):
    """How long a method's `__init__` took, what it was given, and the attributes that it set."""

    seconds: float
    arguments: list[Any]
    attributes: dict[str, Any]


class _TimedCreation(ABCMeta):
    """Work in `__init__` is training too, wherever and whenever the method is created."""

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        method = super().__call__(*arguments, **options)
        seconds = time.perf_counter() - start
        vars(method)["_creation"] = Creation(seconds, [arguments, options], dict(vars(method)))
        return method


class Method(metaclass=_TimedCreation):
    _creation = Creation(0.0, [], {})

    name: str = ""
    """The name that results are ranked under. By default, the class's."""
    uses_labels: bool = True
    deterministic: bool = False
    """True if the seed changes nothing, given the same labels."""
    handles: ClassVar[Collection[str]] = ()
    """Which of "systems" and "regions" it knows, beyond one unknown on a box."""
    Settings: ClassVar[type] = NoSettings
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Defaults that differ by problem, under its name, and those of the smoke budget."""

    @abstractmethod
    def fit(self, task: Task[Any]) -> Solver | Callable[[Values, Floats], ArrayLike]:
        """Trains, and returns a `Solver` or a plain function `solve(parameters, points)`."""

    def objection(self, equation: Equation) -> str | None:
        """Why the method does not apply to this equation, if it does not."""
        return None

    def why_not(self, equation: Equation) -> str | None:
        """Its `objection`, which is asked only about the kinds of problem that it `handles`."""
        kinds = {"systems": equation.is_system, "regions": equation.region is not None}
        if lacking := [kind for kind in kinds if kinds[kind] and kind not in self.handles]:
            return f"It does not list {' or '.join(lacking)} in `handles`."
        return self.objection(equation)

    def defaults(self, problem: str, budget: str, given: Mapping[str, Any] = {}) -> dict[str, Any]:
        """Every setting's value on the problem of that name, unless a user gives it."""
        base = defaults(self.Settings, self.tuned, problem, budget)
        changed = {name: value for name, value in given.items() if value != base[name]}
        implied = checked(self.Settings, self.implied(problem, changed))
        return base | {name: value for name, value in implied.items() if name not in changed}

    def implied(self, problem: str, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Other settings that follow from those that a user changed."""
        return {}

    def needs_labels(self, equation: Equation, settings: Any) -> bool:
        return self.uses_labels

    def is_deterministic(self, settings: Any) -> bool:
        return self.deterministic

    def memory(self, equation: Equation, settings: Any, k: int) -> float:
        """Roughly the most bytes that a run needs. Settings that do not suit `equation` raise."""
        return 0.0

    def coverage(self, settings: Any) -> int | None:
        """How many test instances to solve, for a method too slow to solve them all."""
        return None


class Saveable(Method):
    """A method whose solver follows from arrays alone, so that it can be saved without pickle."""

    @abstractmethod
    def learn(self, task: Task[Any]) -> Learned:
        """Trains, and returns nested dicts of arrays."""

    @abstractmethod
    def build(self, equation: Equation, settings: Any, learned: Learned) -> Solver: ...

    def is_slow(self, equation: Equation, settings: Any, learned: Learned) -> bool:
        """Whether an instance takes about half a second or more, so that only a few are scored."""
        return False

    def fit(self, task: Task[Any]) -> Solver:
        learned = jax.tree.map(np.asarray, self.learn(task))
        solver = self.build(task.equation, task.settings, learned)
        solver.learned = learned
        if self.is_slow(task.equation, task.settings, learned):
            solver.coverage = COVERED_IF_SLOW
        return solver
