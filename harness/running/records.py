"""The record of a run: a JSON object, built here part by part."""

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from pipbench.core.result_file import FORMAT, Record, Result
from pipbench.harness.running.scoring import failed_rows, score, shown_rows
from pipbench.methods.registry import FAMILIES
from pipbench.problems import Problem
from pipbench.problems.problem import Labels
from pipbench.problems.symbols import Floats


def new_stamp() -> Record:
    return {"id": uuid.uuid4().hex, "created": datetime.now(UTC).isoformat(timespec="microseconds")}


def blank_record(method: str, problem: Problem, k: int, seed: int, split: str = "test") -> Record:
    """Every key of the format, with None for what has not been measured."""
    equation = problem.equation
    return {
        "format": FORMAT,
        **new_stamp(),
        "method": method,
        "family": FAMILIES.get(method, "submission"),
        "problem": problem.name,
        "problem_version": problem.edition,
        "split": split,
        "k": k,
        "seed": seed,
        "seed_matters": False,
        "budget": "standard",
        "open_budget": False,
        "settings": {},
        "overrides": {},
        "status": "ok",
        "reason": None,
        "labelled": problem.pick(k, seed),
        "coverage": None,
        "instances": [],
        "failed_instances": 0,
        "failures": {},
        "remarks": {},
        "error": dict.fromkeys(("mean", "median", "max", "off_grid", "mse", "per_instance")),
        "seconds": dict.fromkeys(("fit", "compile", "setup", "latency", "batched")),
        "samples": {"latency": [], "batched": []},
        "device": None,
        "hardware": None,
        "shared_device": False,
        "environment": {},
        "origin": "local",
        "authors": None,
        "notes": None,
        "command": None,
        "source_hash": None,
        "statement": {
            "equation": equation.text,
            "axes": [
                [axis.name, float(axis.low), float(axis.high), int(axis.size)]
                for axis in equation.axes
            ],
            "parameters": [[p.name, p.size and int(p.size)] for p in equation.parameters],
            "pool": int(problem.pool),
            "test": len(problem.instances(split)),
            "accuracy": float(problem.accuracy),
        },
    }


def is_open_budget(record: Record, problem: Problem) -> bool:
    """Whether the entry trained beyond the standard limit, or does not say how long it trained."""
    if record["budget"] == "long":
        return True
    if record["method"] in FAMILIES or record["status"] != "ok":
        return False  # A built-in's standard budget is its steps, however slow the machine.
    fit = record["seconds"]["fit"]
    return fit is None or bool(fit > problem.training_limit)


def scored(
    record: Record,
    problem: Problem,
    labels: Labels,
    instances: Sequence[int],
    predictions: Floats,
    off_grid: Floats | None,
    causes: Mapping[int, str] = {},
) -> Result:
    """The record with its scores, and the arrays that go with it. `causes` is by row."""
    rows = list(instances)
    reference = labels.grid[rows]
    between = None if labels.midpoints is None else labels.midpoints[rows]
    error = score(predictions, reference, off_grid, between)
    failures = {
        str(rows[row]): str(causes.get(row, "the answer is not finite"))[:200]
        for row in failed_rows(predictions).nonzero()[0].tolist()
    }
    record = record | {
        "instances": rows,
        "error": error,
        "failed_instances": len(failures),
        "failures": failures,
    }
    if len(failures) == len(rows):
        cause = Counter(failures.values()).most_common(1)[0][0]
        record |= {"status": "failed", "reason": f"Every instance failed: {cause}."}
    shown = shown_rows(error["per_instance"])
    arrays: dict[str, Any] = {
        "predictions": predictions,
        "parameters": problem.instances(record["split"])[rows],
        "shown": np.array(shown, dtype=float),
        "shown_predictions": predictions[shown],
        "shown_references": reference[shown],
    }
    return Result(record, arrays if off_grid is None else arrays | {"off_grid": off_grid})
