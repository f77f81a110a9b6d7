"""Checks that a method keeps the contract."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from pipbench.harness.checking.findings import Finding, attempted, differ, runs
from pipbench.harness.running.fitted import Fitted, make_task, train
from pipbench.harness.running.instances import NewInstances, has_enough
from pipbench.harness.running.plan import Plan
from pipbench.harness.running.timing import stopwatch
from pipbench.problems import Stored
from pipbench.problems.statement.symbols import Floats

INSTANCES = 3
SAME = 1e-7
SAME_BY_ANOTHER_ROUTE = 1e-4
"""A batch may round differently from a single call, and an ill-conditioned solve magnifies that."""


def check_method(plan: Plan) -> Iterator[Finding]:
    """Uses the validation split where there is one, and stops if `fit` or a first solve fails."""
    problem = plan.problem
    split = "pool" if isinstance(problem.solution, Stored) else "validation"
    instances = [problem.equation.space.unpack(v) for v in problem.instances(split)[:INSTANCES]]

    def fitted(seed: int = 0) -> Fitted:
        solver = train(plan, replace(make_task(plan), seed=seed))
        solver.setup()
        return solver

    def singly(solver: Fitted, order: int = 1) -> Floats:
        return np.concatenate([solver.batch([one]) for one in instances[::order]])[::order]

    solver = cache(fitted)
    first = cache(lambda: [solver().solve([one]) for one in instances])

    def answers() -> Floats:
        return np.concatenate([solved.values for solved in first()])

    def finite() -> str | None:
        causes = [solved.failures[0] for solved in first() if solved.failures]
        return (
            f"{len(causes)} of {len(instances)} instances failed: {causes[0]}" if causes else None
        )

    def other_points() -> str | None:
        rows = np.random.RandomState(0).permutation(len(problem.grid))[:7]
        values = solver().batch(instances[:1], problem.grid[rows])
        fault = "values at a few of the grid's points are not those on the whole grid"
        solver().batch(instances[:1], problem.midpoints[:5])
        return differ(values, answers()[:1, rows], SAME_BY_ANOTHER_ROUTE, fault)

    def compiles_once() -> str | None:
        """One later call may compile, on a rare path such as a retry. Most must not."""
        space = problem.equation.space
        later = NewInstances(space).take(INSTANCES) if has_enough(space) else instances
        with stopwatch() as watch:
            calls = [watch.charge(solver().solve, [one])[1] for one in later]
        again = [call for call in calls if call.compiled]
        if len(again) < 2:
            return None
        return (
            f"{len(again)} of {len(calls)} new instances compiled {again[-1].compiled} again, "
            f"which adds {1e3 * again[-1].compiling:.0f} ms to the latency. A jax.jit, or a loop "
            "such as lax.fori_loop, is compiled anew for each function made inside solve, and for "
            "each value of a static argument. Make one jitted function in fit, with the "
            "parameters and points as its arguments, and call it from solve"
        )

    def seed_matters() -> str | None:
        other = singly(fitted(seed=1))
        if plan.method.is_deterministic(plan.settings):
            return differ(other, answers(), SAME, "it says deterministic, but the seed changes it")
        if np.array_equal(other, answers()):
            return "the seed is ignored: use task.seed or task.key, or set deterministic = True"
        return None

    checks: dict[str, Callable[[], str | None]] = {
        "fit returns a solver": runs(solver),
        "answers have the right shape": runs(first),
        "answers are finite": finite,
        "it compiles only once": compiles_once,
        "it answers at other points": other_points,
        "a batch equals single calls": lambda: differ(
            solver().batch(instances),
            answers(),
            SAME_BY_ANOTHER_ROUTE,
            "a batch gives other answers",
        ),
        "the order of calls does not matter": lambda: differ(
            singly(solver(), -1), answers(), SAME, "answers change with the order of calls"
        ),
        "the same seed gives the same answers": lambda: differ(
            singly(fitted()), answers(), SAME, "two fits with one seed differ: draw from task.seed"
        ),
        "another seed does as declared": seed_matters,
    }
    for number, (name, check) in enumerate(checks.items()):
        yield (finding := attempted(name, check))
        if finding.fault and number < 3:
            return
