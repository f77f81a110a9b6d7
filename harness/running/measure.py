"""One run under the protocol: train, solve the unseen instances, time, score."""

import warnings
from collections import Counter
from statistics import mean, median
from typing import Any, NamedTuple

import jax
import numpy as np

from pipbench.core.errors import describe
from pipbench.core.progress import progress
from pipbench.core.result_file import MOST_CURVE_POINTS, Record, Result, plain
from pipbench.harness.running.devices import device_name
from pipbench.harness.running.environment import describe_environment, hardware_name
from pipbench.harness.running.fitted import Fitted, make_task, train
from pipbench.harness.running.plan import Plan
from pipbench.harness.running.records import blank_record, is_open_budget, scored
from pipbench.harness.running.sharing import sharing
from pipbench.harness.running.sources import source_hash
from pipbench.harness.running.timing import SAMPLING_SECONDS, Stopwatch, stopwatch
from pipbench.methods import Solved
from pipbench.problems.symbols import Floats


class Answers(NamedTuple):
    grid: Solved
    off_grid: Floats | None
    latency: list[float]
    batched: list[float]


def planned_record(plan: Plan) -> Record:
    """What is known of a run before it starts."""
    name = plan.method.name
    record = blank_record(name, plan.problem, plan.k, plan.seed, plan.split) | {
        "seed_matters": plan.seed_matters,
        "budget": plan.budget,
        "coverage": int(count) if (count := plan.method.coverage(plan.settings)) else None,
        "source_hash": source_hash(plan.sources),
        "settings": plain(plan.settings_table),
        "overrides": plain(plan.overrides),
        "device": device_name(plan.device),
        "hardware": hardware_name(plan.device),
        "command": plan.command,
    }
    if plan.objection:
        record |= {"status": "not-applicable", "reason": plan.objection}
    return record


def measure(plan: Plan) -> Result:
    """A crash in the method gives a failed record; it does not raise."""
    result = Result(planned_record(plan), {})
    if not plan.objection:
        with sharing(plan.device) as was_shared:
            result = _attempt(plan, result.record)
            result.record["shared_device"] = was_shared()
    result.record["open_budget"] = is_open_budget(result.record, plan.problem)
    result.record["environment"] = describe_environment(plan.device)
    return result


def _attempt(plan: Plan, record: Record) -> Result:
    problem, seconds = plan.problem, record["seconds"]
    labels, task = problem.labels(plan.split), make_task(plan)
    coverage = record["coverage"]
    instances = [problem.equation.space.unpack(v) for v in problem.instances(plan.split)[:coverage]]
    midpoints = None if labels.midpoints is None else problem.midpoints

    jax.clear_caches()  # The compile time must not depend on what this process ran before.
    try:
        with stopwatch() as watch:
            solver, seconds["fit"] = watch.time(train, plan, task)
            seconds["setup"] = watch.time(solver.setup)[1]
            if coverage is None:
                answers = _solve(watch, solver, instances, midpoints, SAMPLING_SECONDS[plan.budget])
            else:
                answers = _solve_each_once(watch, solver, instances, midpoints)
    except (Exception, SystemExit) as error:
        result = Result(record | {"status": "failed", "reason": describe(error)}, {})
    else:
        seconds["compile"] = watch.compile
        seconds["latency"], seconds["batched"] = median(answers.latency), median(answers.batched)
        record["samples"] = {"latency": answers.latency, "batched": answers.batched}
        record["remarks"] = dict(Counter(answers.grid.remarks.values()))
        values, failures, _ = answers.grid
        rows = range(len(instances))
        result = scored(record, problem, labels, rows, values, answers.off_grid, failures)
    result.arrays["curve"] = _curve(task.curve)
    return result


def _curve(pairs: list[tuple[int, float]]) -> Floats:
    """Thinned to a size that any store takes. A malformed curve must not cost the run."""
    try:
        kept = pairs[:: len(pairs) // MOST_CURVE_POINTS + 1]
        return np.array([(step, float(loss)) for step, loss in kept], dtype=float).reshape(-1, 2)
    except (TypeError, ValueError):
        warnings.warn("task.curve is dropped: it must hold (step, loss) pairs.", stacklevel=1)
        return np.empty((0, 2))


def _solve(
    watch: Stopwatch,
    solver: Fitted,
    instances: list[dict[str, Any]],
    midpoints: Floats | None,
    seconds: float,
) -> Answers:
    def single(number: int) -> Solved:
        return solver.solve([instances[(number + 1) % len(instances)]])

    def whole(_: int) -> Solved:
        return solver.solve(instances)

    # Single calls come first: a solver that remembers its answers has not yet seen these.
    watch.time(single, -1)
    latency = watch.sample(single, seconds)
    grid, first = watch.time(whole, 0)
    batched = [first] if first > seconds else watch.sample(whole, seconds)
    off_grid = None if midpoints is None else watch.time(solver.batch, instances, midpoints)[0]
    return Answers(grid, off_grid, latency, [sample / len(instances) for sample in batched])


def _solve_each_once(
    watch: Stopwatch, solver: Fitted, instances: list[Any], midpoints: Floats | None
) -> Answers:
    """For a solver that takes seconds an instance: one call gives its values and its time."""
    grid = solver.equation.domain.grid
    points = grid if midpoints is None else np.concatenate([grid, midpoints])
    calls = []
    for instance in progress(instances, "Solving", len(instances)):
        calls.append(watch.time(solver.solve, [instance], points))
    values = np.concatenate([solved.values for solved, _ in calls])
    failures = {row: solved.failures[0] for row, (solved, _) in enumerate(calls) if solved.failures}
    remarks = {row: solved.remarks[0] for row, (solved, _) in enumerate(calls) if solved.remarks}
    samples = [seconds for _, seconds in calls]
    off_grid = None if midpoints is None else values[:, len(grid) :]
    return Answers(
        Solved(values[:, : len(grid)], failures, remarks), off_grid, samples, [mean(samples)]
    )
