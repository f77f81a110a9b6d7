"""Builds the record of a run, part by part."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pipbench.core.privacy import without_secrets
from pipbench.core.record import Errors, Record, Seconds
from pipbench.core.result_file import Arrays, Result
from pipbench.harness.running import scoring
from pipbench.harness.running.references import References
from pipbench.methods.registry import FAMILIES
from pipbench.problems import Problem
from pipbench.problems.statement.symbols import Floats


def blank_record(
    method: str, references: References, k: int, seed: int, split: str = "test"
) -> Record:
    """With nothing measured yet."""
    return Record(
        method=method,
        family=FAMILIES.get(method, "submission"),
        problem=references.problem.name,
        problem_version=references.version,
        statement=references.statement(split),
        split="test" if split == "test" else "validation",
        k=k,
        seed=seed,
        labelled=references.problem.pick(k, seed),
        error=Errors(),
        seconds=Seconds(),
    )


def with_budget_mark(record: Record, problem: Problem) -> Record:
    """Open-budget means trained beyond the standard limit, or for a time that is not given."""
    seconds = record.seconds
    if record.budget == "long":
        is_open = True
    elif record.is_built_in or record.status != "ok":
        is_open = False  # A built-in's standard budget is its steps, however slow the machine.
    elif seconds.fit is None:
        is_open = True
    else:
        spent = max(seconds.training or 0.0, seconds.fit + (seconds.setup or 0.0))
        is_open = bool(spent > problem.training_limit)
    return replace(record, open_budget=is_open)


def cautions(record: Record) -> list[str]:
    """What whoever reads this run's times must be told."""
    found = []
    if record.shared_device:
        found.append(
            "Another pipbench run used this device at the same time, so these times are marked as "
            "shared and are not ranked. The errors stand. For times, run it again on its own."
        )
    if (record.recompiled or 0) > 1:
        found.append(
            f"{record.recompiled} timed calls compiled again, and their times include that. "
            "`pipbench check` on the method says where."
        )
    return found


def scored(
    record: Record,
    references: References,
    predictions: Floats,
    off_grid: Floats | None,
    causes: Mapping[int, str] = {},
) -> Result:
    """The record with its scores, and its arrays. The rows are the split's first instances."""
    labels, count = references.labels(record.split), len(predictions)
    reference, is_system = labels.grid[:count], references.problem.equation.is_system
    errors = scoring.relative_errors(predictions, reference)
    between = None
    if off_grid is not None and labels.midpoints is not None:
        between = float(scoring.relative_errors(off_grid, labels.midpoints[:count]).mean())
    failures = {
        str(row): without_secrets(str(causes[row]))[:200] if row in causes else scoring.NOT_FINITE
        for row in np.flatnonzero(scoring.failed_rows(predictions)).tolist()
    }
    record = replace(
        record,
        instances=list(range(count)),
        failed_instances=len(failures),
        failures=failures,
        error=Errors(
            mean=float(errors.mean()),
            median=float(np.median(errors)),
            max=float(errors.max()),
            off_grid=between,
            mse=float(np.mean(scoring.misses(predictions, reference) ** 2)),
            per_instance=errors.tolist(),
            per_unknown=scoring.errors_by_unknown(predictions, reference) if is_system else None,
        ),
    )
    if len(failures) == count:
        cause = Counter(failures.values()).most_common(1)[0][0]
        record = replace(record, status="failed", reason=f"Every instance failed: {cause}.")
    shown = scoring.shown_rows(errors)
    arrays: Arrays = {
        "predictions": predictions,
        "parameters": references.problem.instances(record.split)[:count],
        "shown": np.array(shown, dtype=float),
        "shown_predictions": predictions[shown],
        "shown_references": reference[shown],
    }
    return Result(record, arrays if off_grid is None else arrays | {"off_grid": off_grid})
