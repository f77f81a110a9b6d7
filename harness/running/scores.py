"""Puts a run's scores into its record. References are taken in blocks, and never held whole."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Annotated, NamedTuple

import numpy as np

from pipbench.core.privacy import without_secrets
from pipbench.core.record import Errors, Record
from pipbench.core.result_file import Arrays, Result
from pipbench.harness.running import scoring
from pipbench.harness.running.references import References
from pipbench.problems.data.problem import OUT_OF_RANGE
from pipbench.problems.statement.symbols import Floats


class Predictions(NamedTuple):
    """The rows are each split's first instances."""

    grid: Floats
    off_grid: Floats | None = None
    out_of_range: Floats | None = None
    causes: Mapping[int, str] = MappingProxyType({})
    """Why rows of `grid` failed."""

    def arrays(self) -> Arrays:
        named = {"off_grid": self.off_grid, "out_of_range": self.out_of_range}
        given = {name: array for name, array in named.items() if array is not None}
        return {"predictions": self.grid} | given


class _ByInstance(NamedTuple):
    errors: Floats
    mean_squares: Floats
    has_failed: Floats
    by_unknown: Annotated[Floats, "instances scored"]
    off_grid: Floats
    """Empty if there is none."""


def _by_instance(
    references: References, split: str, grid: Floats, off_grid: Floats | None = None
) -> _ByInstance:
    problem, parts = references.problem, []
    for rows, labels in references.labeller.blocks(split, len(grid)):
        ours, theirs = (values[:, problem.scored_points] for values in (grid[rows], labels.grid))
        by_unknown = between = np.empty(0)
        if problem.equation.is_system:
            by_unknown = scoring.errors_by_unknown(ours, theirs)
        if off_grid is not None and labels.midpoints is not None:
            between = scoring.relative_errors(off_grid[rows], labels.midpoints)
        errors = scoring.relative_errors(ours, theirs)
        squares = np.mean(scoring.flat(scoring.misses(ours, theirs)) ** 2, axis=1)
        parts.append(_ByInstance(errors, squares, scoring.failed_rows(ours), by_unknown, between))
    return _ByInstance(*map(np.concatenate, zip(*parts, strict=True)))


def scored(record: Record, references: References, predictions: Predictions) -> Result:
    """The record with its scores, and its arrays."""
    grid, off_grid, out_of_range, causes = predictions
    each, beyond = _by_instance(references, record.split, grid, off_grid), None
    if out_of_range is not None:
        beyond = float(_by_instance(references, OUT_OF_RANGE, out_of_range).errors.mean())
    failures = {
        str(row): without_secrets(str(causes[row]))[:200] if row in causes else scoring.NOT_FINITE
        for row in np.flatnonzero(each.has_failed).tolist()
    }
    record = replace(
        record,
        instances=list(range(len(grid))),
        failed_instances=len(failures),
        failures=failures,
        error=Errors(
            mean=float(each.errors.mean()),
            median=float(np.median(each.errors)),
            max=float(each.errors.max()),
            off_grid=float(each.off_grid.mean()) if len(each.off_grid) else None,
            out_of_range=beyond,
            mse=float(each.mean_squares.mean()),
            per_instance=each.errors.tolist(),
            per_unknown=each.by_unknown.mean(axis=0).tolist() if len(each.by_unknown) else None,
        ),
    )
    if len(failures) == len(grid):
        cause = Counter(failures.values()).most_common(1)[0][0]
        record = replace(record, status="failed", reason=f"Every instance failed: {cause}.")
    pictures = _pictures(references, record, grid, scoring.shown_rows(each.errors))
    return Result(record, predictions.arrays() | pictures)


def _pictures(references: References, record: Record, grid: Floats, shown: list[int]) -> Arrays:
    """What is given, and not scored, is shown as it was given."""
    problem, truth = references.problem, references.labeller.labels(record.split, shown).grid
    predicted = truth.copy()
    predicted[:, problem.scored_points] = grid[shown][:, problem.scored_points]
    return {
        "parameters": problem.instances(record.split)[: len(grid)],
        "shown": np.array(shown, dtype=float),
        "shown_predictions": predicted,
        "shown_references": truth,
    }
