"""Scores a result again from its predictions, and rejects it if its record claims anything else."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from pipbench.core.errors import Rejected
from pipbench.core.result_file import MOST_CURVE_POINTS, Record, Result
from pipbench.harness.running.records import blank_record, is_open_budget, scored
from pipbench.harness.running.scoring import failed_rows
from pipbench.problems import Problem, get_problem
from pipbench.problems.registry import PROBLEMS

ROUNDING = 1e-14


class Verifier:
    """Knows the registered problems and `extra` ones. A file can never name code to load."""

    def __init__(self, extra: Iterable[str] = ()) -> None:
        self._extra = {problem.name: problem for problem in map(get_problem, extra)}
        self._labels = cache(Problem.labels)

    def rescored(self, result: Result) -> Result:
        """The result with this machine's scores, and nothing that the file only asserted."""
        record, arrays = result
        problem = self._problem(record)
        fresh = blank_record(
            record["method"], problem, record["k"], record["seed"], record["split"]
        )
        if record["k"] > problem.pool or record["labelled"] != fresh["labelled"]:
            raise Rejected("its labelled instances are not those that its K and seed pick")
        curve = arrays.get("curve", np.empty((0, 2)))
        if curve.shape[1:] != (2,) or len(curve) > MOST_CURVE_POINTS:
            raise Rejected(f"its training curve has shape {curve.shape}")
        record = record | {key: fresh[key] for key in ("family", "statement")}
        record["open_budget"] = is_open_budget(record, problem)
        if "predictions" not in arrays:
            if record["status"] == "ok" or record["instances"] or record["error"] != fresh["error"]:
                raise Rejected("it claims scores, but its predictions are missing")
            return Result(record, {"curve": curve})

        wanted = list(range(record["statement"]["test"]))[: record["coverage"]]
        if record["instances"] != wanted:
            missing = sorted(set(wanted) - set(record["instances"]))
            raise Rejected(f"it has missing or misplaced instances, such as {missing[:5]}")
        for name, points in (("predictions", problem.grid), ("off_grid", problem.midpoints)):
            if name in arrays and arrays[name].shape != (len(wanted), len(points)):
                raise Rejected(
                    f"it has missing instances or points: {name} has shape {arrays[name].shape}, "
                    f"not {(len(wanted), len(points))}"
                )
        predictions, labels = arrays["predictions"], self._labels(problem, record["split"])
        rows = np.flatnonzero(failed_rows(predictions)).tolist()
        causes = {
            row: record["failures"][str(row)] for row in rows if str(row) in record["failures"]
        }
        unscored = record | {"status": "ok", "reason": None}
        again = scored(
            unscored, problem, labels, wanted, predictions, arrays.get("off_grid"), causes
        )
        size = float(np.abs(labels.grid).max())
        _compare(record, again.record, max(problem.accuracy, ROUNDING), size)
        return Result(again.record, again.arrays | {"curve": curve})

    def _problem(self, record: Record) -> Problem:
        name = record["problem"]
        if name not in self._extra and name not in PROBLEMS.entries():
            raise Rejected(f"{name} is not registered here; pass --problem path/to/file.py:Name")
        problem = self._extra.get(name) or get_problem(name)
        if record["problem_version"] != problem.edition:
            raise Rejected(
                f"it is for problem version {record['problem_version']}, "
                f"and {name} is at version {problem.edition}"
            )
        return problem


def _compare(claimed: Record, actual: Record, slack: float, size: float) -> None:
    """Another machine's reference may differ from ours by `slack`, relative to `size`."""
    for key in ("status", "failed_instances"):
        if claimed[key] != actual[key]:
            raise Rejected(
                f"{key} was edited: it says {claimed[key]}, the predictions {actual[key]}"
            )
    said, found = claimed["error"], actual["error"]
    for key in found:
        a, b = said[key], found[key]
        if key == "mse" and a is not None:
            a, b = a**0.5 / size, b**0.5 / size
        if not _close(a, b, slack):
            shown = (
                ""
                if key == "per_instance"
                else f": it says {said[key]}, the predictions {found[key]}"
            )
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
