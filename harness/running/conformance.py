"""`pipbench check`: what is wrong with a method or a problem, before anyone trusts its scores."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import describe
from pipbench.harness.running.fitted import Fitted, make_task, train
from pipbench.harness.running.instances import NewInstances, has_enough
from pipbench.harness.running.plan import Plan
from pipbench.harness.running.timing import stopwatch
from pipbench.problems import Perturbation, Problem, Stored
from pipbench.problems.references.consistency import mismatches
from pipbench.problems.statement.symbols import Floats

INSTANCES = 3
SAME = 1e-7
SAME_BY_ANOTHER_ROUTE = 1e-4
"""A batch may round differently from a single call, and an ill-conditioned solve magnifies that."""
RESIDUAL = 1e-4
STORED_RESIDUAL = 3e-2
"""Arrays on a grid can be differentiated only roughly."""


class Finding(NamedTuple):
    check: str
    fault: str | None


def _finding(name: str, check: Callable[[], str | None]) -> Finding:
    try:
        return Finding(name, check())
    except (Exception, SystemExit) as error:
        return Finding(name, describe(error))


def _runs(action: Callable[[], object]) -> Callable[[], None]:
    """A check that passes unless `action` raises."""

    def check() -> None:
        action()

    return check


def _gap(a: Floats, b: Floats) -> float:
    if not np.array_equal(np.isnan(a), np.isnan(b)):
        return np.inf
    return float(np.linalg.norm(np.nan_to_num(a - b)) / (np.linalg.norm(np.nan_to_num(b)) + 1e-300))


def _differ(a: Floats, b: Floats, allowed: float, fault: str) -> str | None:
    return None if (gap := _gap(a, b)) <= allowed else f"{fault} (relative difference {gap:.1e})"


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
        return _differ(values, answers()[:1, rows], SAME_BY_ANOTHER_ROUTE, fault)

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
            return _differ(other, answers(), SAME, "it says deterministic, but the seed changes it")
        if np.array_equal(other, answers()):
            return "the seed is ignored: use task.seed or task.key, or set deterministic = True"
        return None

    checks: dict[str, Callable[[], str | None]] = {
        "fit returns a solver": _runs(solver),
        "answers have the right shape": _runs(first),
        "answers are finite": finite,
        "it compiles only once": compiles_once,
        "it answers at other points": other_points,
        "a batch equals single calls": lambda: _differ(
            solver().batch(instances),
            answers(),
            SAME_BY_ANOTHER_ROUTE,
            "a batch gives other answers",
        ),
        "the order of calls does not matter": lambda: _differ(
            singly(solver(), -1), answers(), SAME, "answers change with the order of calls"
        ),
        "the same seed gives the same answers": lambda: _differ(
            singly(fitted()), answers(), SAME, "two fits with one seed differ: draw from task.seed"
        ),
        "another seed does as declared": seed_matters,
    }
    for number, (name, check) in enumerate(checks.items()):
        yield (finding := _finding(name, check))
        if finding.fault and number < 3:
            return


def check_problem(problem: Problem) -> Iterator[Finding]:
    equation, vectors = problem.equation, problem.instances("test")[:INSTANCES]
    allowed = STORED_RESIDUAL if isinstance(problem.solution, Stored) else RESIDUAL

    def is_linear() -> str | None:
        points, names = problem.grid[:: len(problem.grid) // 16 + 1], equation.linear_derivatives
        draws = np.random.RandomState(0).randn(len(names), len(points))
        with jax.enable_x64(True):
            jet = dict(zip(names, jnp.asarray(draws), strict=True))
            coefficients = equation.coefficients(points, vectors[0])
            expected = np.asarray(sum(coefficients[name] * jet[name] for name in names))
            actual = np.asarray(equation.linear_at(jet, points, vectors[0]))
        return _differ(actual, expected, 1e-10, "move its other terms to `nonlinear` or `source`")

    def interval_holds() -> str | None:
        assert isinstance(equation.nonlinear, Perturbation)
        (low, high), values = equation.nonlinear.interval, problem.labels("pool").grid
        if low <= values.min() and values.max() <= high:
            return None
        return (
            f"solutions span [{values.min():.3g}, {values.max():.3g}], beyond [{low:g}, {high:g}]"
        )

    @cache
    def measured() -> list[dict[str, float]]:
        problem.labels("test")
        return [mismatches(problem, vector) for vector in vectors]

    def satisfied(label: str) -> str | None:
        worst = float(np.max([found[label] for found in measured()]))
        return None if worst <= allowed else f"its relative residual is {worst:.1e}"

    yield _finding("the linear part is linear", is_linear)
    yield (finding := _finding("the reference can be evaluated", _runs(measured)))
    if not finding.fault:
        for label in measured()[0]:
            yield _finding(f"the reference satisfies {label}", partial(satisfied, label))
        if isinstance(equation.nonlinear, Perturbation):
            yield _finding("solutions stay in the declared interval", interval_holds)
