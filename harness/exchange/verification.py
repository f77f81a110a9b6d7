"""Scores a result again from its predictions, and rejects it if its record claims anything else."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pipbench.core.errors import Rejected
from pipbench.core.record import Errors, Record
from pipbench.core.result_file import MOST_CURVE_POINTS, Result
from pipbench.harness.running.records import blank_record, with_budget_mark
from pipbench.harness.running.references import References
from pipbench.harness.running.scores import Predictions, scored
from pipbench.problems import get_problem
from pipbench.problems.data.problem import OUT_OF_RANGE
from pipbench.problems.registry import PROBLEMS


class Verifier:
    """Knows the registered problems and `extra` ones. A file can never name code to load."""

    def __init__(self, extra: Iterable[str] = ()) -> None:
        self.known = {problem.name: References(problem) for problem in map(get_problem, extra)}

    def rescored(self, result: Result) -> Result:
        """The result with this machine's scores, and nothing that the file only asserted."""
        record, arrays = result
        references = self._references(result)
        problem = references.problem
        if record.k > problem.most_labels:
            raise Rejected(f"its K is over the {problem.most_labels} that {problem.name} allows")
        fresh = blank_record(record.method, references, record.k, record.seed, record.split)
        if record.labelled != fresh.labelled:
            raise Rejected("its labelled instances are not those that its K and seed pick")
        if "out_of_range" in arrays and (
            record.statement.out_of_range != fresh.statement.out_of_range
        ):
            raise Rejected(f"the out-of-range instances of {problem.name} have changed since")
        curve = arrays.get("curve", np.empty((0, 2)))
        if curve.shape[1:] != (2,) or len(curve) > MOST_CURVE_POINTS:
            raise Rejected(f"its training curve has shape {curve.shape}")
        record = replace(
            record,
            family=fresh.family,
            problem_version=fresh.problem_version,
            statement=fresh.statement,
        )
        record = with_budget_mark(record, problem)
        if "predictions" not in arrays:
            if record.status == "ok" or record.instances or record.error != Errors():
                raise Rejected("it claims scores, but its predictions are missing")
            return Result(record, {"curve": curve})

        wanted = list(range(record.statement.test))[: record.coverage]
        if record.instances != wanted:
            missing = sorted(set(wanted) - set(record.instances))
            raise Rejected(f"it has missing or misplaced instances, such as {missing[:5]}")
        for name, count, points in (
            ("predictions", len(wanted), problem.grid),
            ("off_grid", len(wanted), problem.midpoints),
            ("out_of_range", len(problem.instances(OUT_OF_RANGE)[: record.coverage]), problem.grid),
        ):
            shape = (count, len(points), *problem.equation.value_shape)
            if name in arrays and arrays[name].shape != shape:
                raise Rejected(
                    f"it has missing instances or points: {name} has shape {arrays[name].shape}, "
                    f"not {shape}"
                )
        causes = {row: record.failures[str(row)] for row in wanted if str(row) in record.failures}
        unscored = replace(record, status="ok", reason=None)
        others = arrays.get("off_grid"), arrays.get("out_of_range")
        again = scored(unscored, references, Predictions(arrays["predictions"], *others, causes))
        size = float(np.abs(again.arrays["shown_references"]).max())
        _compare(record, again.record, references.slack, size)
        return Result(again.record, again.arrays | {"curve": curve})

    def _references(self, result: Result) -> References:
        name, version = result.record.problem, result.record.problem_version
        if name not in self.known:
            if name not in PROBLEMS.entries():
                raise Rejected(
                    f"{name} is not registered here; pass --problem path/to/file.py:Name"
                )
            self.known[name] = References(get_problem(name))
        references = self.known[name]
        if not references.is_problem_of(result):
            same_instances = version.partition(".")[0] == references.problem.edition
            change = ": its equation or its solutions have changed" if same_instances else ""
            raise Rejected(
                f"it is for problem version {version}, "
                f"and {name} is at version {references.version}{change}"
            )
        return references


def _compare(claimed: Record, actual: Record, slack: float, size: float) -> None:
    """Another machine's reference may differ from ours by `slack`, relative to `size`."""
    for key, a, b in (
        ("status", claimed.status, actual.status),
        ("failed_instances", claimed.failed_instances, actual.failed_instances),
    ):
        if a != b:
            raise Rejected(f"{key} was edited: it says {a}, the predictions {b}")
    said, found = vars(claimed.error), vars(actual.error)
    for key in found:
        one, other = said[key], found[key]
        if key == "mse" and one is not None:
            one, other = one**0.5 / size, other**0.5 / size
        # An unknown's own error is relative to that unknown, which may be far the smallest.
        if not _close(one, other, slack**0.5 if key == "per_unknown" else slack):
            values = f": it says {said[key]}, the predictions {found[key]}"
            shown = "" if key.startswith("per_") else values
            raise Rejected(f"the score error.{key} was edited{shown}")
    # Below the slack, the summary must at least follow from the instances' own errors.
    for key, summary in (("mean", np.mean), ("median", np.median), ("max", np.max)):
        if not _close(said[key], summary(said["per_instance"]), 0.0):
            raise Rejected(
                f"the score error.{key} was edited: it is not that of error.per_instance"
            )


def _close(a: Any, b: Any, slack: float) -> bool:
    if a is None or b is None:
        return a is b
    return np.shape(a) == np.shape(b) and bool(np.allclose(a, b, rtol=1e-9, atol=slack))
