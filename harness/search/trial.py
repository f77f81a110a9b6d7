"""One trial of a search: a quick look at some settings and, if they promise well, a full one.

Nothing here touches the test sets.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, Literal, NamedTuple

import jax

from pipbench.core.errors import SolveError, describe
from pipbench.core.privacy import without_secrets
from pipbench.harness.running.fitted import Fitted, make_task, train
from pipbench.harness.running.plan import Plan
from pipbench.harness.running.scoring import relative_errors
from pipbench.harness.running.timing import stopwatch

QUICK_LOOK = 4
"""It takes this many times fewer steps, and instances."""


class Outcome(NamedTuple):
    status: Literal["complete", "pruned", "too slow", "failed"]
    error: float | None = None
    """The mean on the validation split; for a trial that ended early, that of its quick look."""
    reason: str | None = None


def tried(
    plan_for: Callable[[], Plan], is_hopeless: Callable[[float], bool], limit: float
) -> Outcome:
    """`limit` is on the seconds of training. A fault of the method costs this trial alone."""
    try:
        return _tried(plan_for, is_hopeless, limit)
    except (Exception, SystemExit) as error:
        return Outcome("failed", reason=without_secrets(describe(error))[:500])
    finally:
        jax.clear_caches()  # No other trial can use these programs.


def _tried(
    plan_for: Callable[[], Plan], is_hopeless: Callable[[float], bool], limit: float
) -> Outcome:
    plan = plan_for()
    fewer = _fewer_steps(plan.settings)
    solver, seconds = _trained(replace(plan, settings=replace(plan.settings, **fewer)))
    error = validation_error(solver, QUICK_LOOK)
    if is_hopeless(error):
        return Outcome("pruned", error)
    if fewer and seconds <= limit:
        solver, seconds = _trained(plan_for())
    if seconds > limit:
        return Outcome("too slow", error, f"It trains for over {limit:.0f} s.")
    return Outcome("complete", validation_error(solver))


def _fewer_steps(settings: Any) -> Mapping[str, int]:
    counts = {
        f.name: getattr(settings, f.name) for f in fields(settings) if f.metadata.get("steps")
    }
    return {name: count // QUICK_LOOK for name, count in counts.items() if count >= QUICK_LOOK}


def _trained(plan: Plan) -> tuple[Fitted, float]:
    """With the seconds that the training limit counts."""
    task = make_task(plan)
    with stopwatch() as watch:
        start = time.perf_counter()
        solver = watch.time(train, plan, task)[0]
        watch.time(solver.setup)
        return solver, time.perf_counter() - start - watch.compile + watch.tracing


def validation_error(solver: Fitted, one_in: int = 1) -> float:
    """As a run with `--split validation` scores it."""
    problem, labeller = solver.plan.problem, solver.plan.references.labeller
    vectors = problem.instances("validation")[: solver.coverage]
    count, total = max(1, len(vectors) // one_in), 0.0
    causes: list[str] = []
    for rows, labels in labeller.blocks("validation", count):
        solved = solver.solve(vectors[rows])
        ours, theirs = (values[:, problem.scored_points] for values in (solved.values, labels.grid))
        total += float(relative_errors(ours, theirs).sum())
        causes += solved.failures.values()
    if one_in == 1 and len(causes) == count:
        raise SolveError(f"Every instance failed: {causes[0]}.")
    return total / count
