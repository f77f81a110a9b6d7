"""A trained solver as users call it, and the step that trains one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from pipbench.harness.running.devices import computing_on
from pipbench.harness.running.plan import Plan
from pipbench.harness.running.saving import write_solver
from pipbench.harness.running.scoring import NOT_FINITE, failed_rows
from pipbench.methods import Solved, Solver, Task
from pipbench.methods.contract.solver import FunctionSolver, WrongShape
from pipbench.problems import InputError, SolveError
from pipbench.problems.data.noise import add_noise
from pipbench.problems.statement.symbols import Floats, Values


class Fitted:
    """Checks what goes into a method's solver and what comes out, and sets its precision."""

    def __init__(self, plan: Plan, solver: Solver) -> None:
        self.plan, self.solver = plan, solver
        self.equation, self.device = plan.problem.equation, plan.device

    def __call__(self, parameters: Values, points: ArrayLike | None = None) -> Floats:
        """One instance, (n,) or (n, scored), on the grid or at `points`; or raises `SolveError`."""
        solved = self.solve([parameters], points)
        if solved.failures:
            raise SolveError(f"Cannot solve {parameters}: {solved.failures[0]}.")
        return solved.values[0, ...]

    def batch(
        self, instances: Sequence[Values] | Floats, points: ArrayLike | None = None
    ) -> Floats:
        """Many instances, one to a row. One that fails gives a row of NaN."""
        return self.solve(instances, points).values

    def save(self, path: str | Path) -> None:
        """Writes what was learned, for `pipbench.harness.load`."""
        write_solver(Path(path), self.plan, self.solver.learned)

    @property
    def coverage(self) -> int | None:
        """How many instances of a test set it solves, if it is too slow for them all."""
        return self.plan.coverage or self.solver.coverage

    def setup(self) -> None:
        with computing_on(self.device):
            self.solver.setup()
            _synchronise()

    def solve(
        self, instances: Sequence[Values] | Floats, points: ArrayLike | None = None
    ) -> Solved:
        """As `batch`, with the cause of each failure."""
        if isinstance(instances, dict):
            raise InputError(
                "A batch is a list of instances, each a dict of parameters, or an array of rows."
            )
        domain, vectors = self.equation.domain, self.equation.space.pack(instances)
        at = None if points is None else domain.checked(points)
        shape = (len(vectors), len(domain.grid if at is None else at), *self.equation.value_shape)
        if 0 in shape:
            return Solved(np.empty(shape))
        with computing_on(self.device):
            solved = self.solver.solve(vectors, at)
        if not isinstance(solved, Solved):
            raise TypeError(f"Solver.solve must return Solved(values), not {type(solved).__name__}")
        given = np.asarray(solved.values)
        values = given.astype(float, casting="same_kind")
        if values.shape != shape:
            raise WrongShape(values.shape, shape)
        if not solved.failures and np.count_nonzero(np.isfinite(given)) == given.size:
            return Solved(values, remarks=solved.remarks)
        broken = np.flatnonzero(failed_rows(values)).tolist()
        failures = dict.fromkeys(broken, NOT_FINITE) | dict(solved.failures)
        values[list(failures)] = np.nan
        return Solved(values, failures, solved.remarks)


def make_task(plan: Plan) -> Task[Any]:
    """The method's own copy of everything, so that nothing it changes can reach its score."""
    problem, picks = plan.problem, plan.problem.pick(plan.k, plan.seed)
    labels = plan.references.labeller.labels("pool", picks).grid
    return Task(
        equation=problem.equation.for_methods(),
        vectors=problem.instances("pool", picks),
        labels=add_noise(labels, picks, plan.noise, plan.seed),
        settings=plan.settings,
        seed=plan.seed,
    )


def train(plan: Plan, task: Task[Any]) -> Fitted:
    """The method's solver, before its `setup`."""
    with computing_on(plan.device):
        solver = plan.method.fit(task)
        _synchronise()
    if not isinstance(solver, Solver):
        if not callable(solver):
            kind = type(solver).__name__
            raise TypeError(f"fit must return a Solver or solve(parameters, points), not {kind}")
        solver = FunctionSolver(task.equation, solver)
    return Fitted(plan, solver)


def _synchronise() -> None:
    """Waits for all device work, so that none of it is charged to the next phase."""
    jax.block_until_ready(jax.live_arrays())
