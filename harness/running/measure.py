"""One run under the protocol: train, solve the unseen instances, time, score."""

import time
import warnings
from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Any

import jax
import numpy as np

from pipbench.core.codec import to_plain
from pipbench.core.errors import NotApplicable, describe
from pipbench.core.identity import source_text
from pipbench.core.privacy import with_texts, without_secrets
from pipbench.core.record import Record, Seconds
from pipbench.core.result_file import MOST_CURVE_POINTS, Result
from pipbench.harness.running.answering import Answers, answer
from pipbench.harness.running.code import code_digest, source_id
from pipbench.harness.running.devices import device_name
from pipbench.harness.running.environment import describe_environment, hardware_name
from pipbench.harness.running.fitted import make_task, train
from pipbench.harness.running.plan import Plan
from pipbench.harness.running.records import blank_record, with_budget_mark
from pipbench.harness.running.scores import Predictions, scored
from pipbench.harness.running.sharing import sharing
from pipbench.harness.running.sources import source_hash
from pipbench.harness.running.timing import stopwatch
from pipbench.methods import Task
from pipbench.methods.registry import METHODS
from pipbench.problems.data.problem import OUT_OF_RANGE
from pipbench.problems.statement.symbols import Floats


def planned_record(plan: Plan) -> Record:
    """What is known of a run before it starts."""
    record = blank_record(
        plan.method.name, plan.references, plan.k, plan.seed, plan.split, plan.noise
    )
    return replace(
        record,
        code=code_digest(plan.method, METHODS.module_of(plan.method_spec)),
        source=None if record.is_built_in else source_text(plan.method_spec),
        source_id=None if record.is_built_in else source_id(plan.method, plan.method_spec),
        source_hash=source_hash(plan.sources),
        settings=to_plain(plan.settings_table),
        overrides=to_plain(plan.overrides),
        seed_matters=plan.seed_matters,
        budget=plan.budget,
        coverage=plan.coverage,
        status="not-applicable" if plan.objection else "ok",
        reason=plan.objection,
        device=device_name(plan.device),
        hardware=hardware_name(plan.device),
        command=plan.command,
    )


def measure(plan: Plan) -> Result:
    """A crash in the method gives a failed record; it does not raise."""
    record, arrays = Result(planned_record(plan), {})
    if not plan.objection:
        prepare_test_sets(plan)
        task = make_task(plan)
        with sharing(plan.device) as was_shared:
            record, arrays = _attempt(plan, task, record)
            record = replace(record, shared_device=was_shared())
        arrays["curve"] = _curve(task.curve)
    record = replace(record, environment=describe_environment(plan.device))
    return Result(with_texts(with_budget_mark(record, plan.problem), without_secrets), arrays)


def prepare_test_sets(plan: Plan) -> None:
    """Before training, so that a fault of the reference costs none."""
    for split in (plan.split, OUT_OF_RANGE):
        numbers = range(len(plan.problem.instances(split)))[: plan.coverage]
        plan.references.labeller.prepare(split, numbers)


def _attempt(plan: Plan, task: Task[Any], record: Record) -> Result:
    try:
        answers, seconds = _train_and_answer(plan, task)
    except NotApplicable as error:
        return Result(replace(record, status="not-applicable", reason=str(error)), {})
    except (Exception, SystemExit) as error:
        return Result(replace(record, status="failed", reason=describe(error)), {})
    (values, failures, remarks), beyond = answers.grid, answers.out_of_range
    notes = [*map(str, remarks.values())]
    if beyond:
        notes += [f"failed out of range: {str(cause)[:200]}" for cause in beyond.failures.values()]
    is_partial = len(values) < record.statement.test
    record = replace(
        record,
        seconds=seconds,
        samples=answers.samples,
        batch_size=answers.batch_size,
        recompiled=answers.recompiled,
        remarks=dict(Counter(notes)),
        coverage=plan.coverage or (len(values) if is_partial else None),
    )
    predictions = Predictions(values, answers.off_grid, beyond and beyond.values, failures)
    return scored(record, plan.references, predictions)


def _train_and_answer(plan: Plan, task: Task[Any]) -> tuple[Answers, Seconds]:
    labelled = task.vectors.copy()
    jax.device_put(0.0, plan.device).block_until_ready()  # Starting a GPU is not the method's work.
    jax.clear_caches()  # The compile time must not depend on what this process ran before.
    with stopwatch() as watch:
        start = time.perf_counter() - plan.preparation_seconds
        solver, fit = watch.time(train, plan, task)
        setup = watch.time(solver.setup)[1]
        answers = answer(watch, solver, labelled)
        wall = time.perf_counter() - start
    fit, setup = fit + plan.preparation_seconds, setup + answers.one_time
    latency, batched = answers.samples.latency, answers.samples.batched
    return answers, Seconds(
        fit=fit,
        compile=watch.compile,
        setup=setup,
        solving=max(0.0, wall - fit - watch.compile - setup),
        wall=wall,
        training=fit + setup + watch.tracing,
        latency=median(latency) if latency else None,
        batched=median(batched) if batched else None,
    )


def _curve(pairs: list[tuple[int, float]]) -> Floats:
    """Thinned to a size that any store takes. A malformed curve must not cost the run."""
    try:
        kept = pairs[:: len(pairs) // MOST_CURVE_POINTS + 1]
        return np.array([(step, float(loss)) for step, loss in kept], dtype=float).reshape(-1, 2)
    except (TypeError, ValueError):
        warnings.warn("task.curve is dropped: it must hold (step, loss) pairs.", stacklevel=1)
        return np.empty((0, 2))
