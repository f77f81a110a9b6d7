"""Scores predictions that were made outside pipbench."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipbench.core import archives
from pipbench.core.record import Record, Seconds
from pipbench.core.result_file import Result
from pipbench.harness.exchange.matlab import read_matlab
from pipbench.harness.exchange.ordering import misordering
from pipbench.harness.exchange.schema import validated
from pipbench.harness.running.code import own_id
from pipbench.harness.running.records import blank_record, scored, with_budget_mark
from pipbench.harness.running.references import References
from pipbench.methods.registry import FAMILIES
from pipbench.problems import InputError, Problem
from pipbench.problems.data.problem import checked_name
from pipbench.problems.statement.symbols import Floats


class _Layout(NamedTuple):
    """The two shapes that values may have: at the domain's points, or over all the axes' nodes."""

    flat: tuple[int, ...]
    whole: tuple[int, ...]
    mask: Any

    @classmethod
    def of(cls, problem: Problem, midpoints: bool) -> "_Layout":
        domain, each = problem.equation.domain, problem.equation.value_shape
        mask = domain.midpoint_mask if midpoints else domain.grid_mask
        count = problem.test_size
        return cls((count, int(mask.sum()), *each), (count, *mask.shape, *each), mask)


def score_predictions(
    path: Path,
    references: References,
    name: str,
    k: int,
    seed: int,
    *,
    seconds: Seconds,
    off_grid_path: Path | None = None,
    hardware: str | None = None,
) -> Result:
    name = checked_name("method", name)
    if name in FAMILIES:
        raise InputError(f"The name {name!r} belongs to a built-in method; pick another.")
    if hardware is None and seconds != Seconds():
        raise InputError("Times mean nothing without --hardware, such as 'RTX 4090'.")
    problem = references.problem
    on_grid, between = (_Layout.of(problem, midpoints) for midpoints in (False, True))
    predictions = _load(path, "predictions", on_grid)
    if predictions is None:
        raise InputError(f"{path} has no array named 'predictions'.")
    off_grid = None
    if off_grid_path or path.suffix.lower() != ".npy":
        off_grid = _load(off_grid_path or path, "off_grid", between)
        if off_grid_path and off_grid is None:
            raise InputError(f"{off_grid_path} has no array named 'off_grid'.")
    record = replace(
        blank_record(name, references, k, seed),
        source_id=own_id("predictions"),
        seconds=seconds,
        origin="predictions",
        device=hardware,
        hardware=hardware,
    )
    record = with_budget_mark(validated(Record, record, "What was given"), problem)
    labels = references.labels("test")
    if mistake := misordering(predictions, labels.grid, on_grid.mask):
        raise InputError(f"predictions in {path} is refused: {mistake}.")
    if (
        off_grid is not None
        and labels.midpoints is not None
        and (mistake := misordering(off_grid, labels.midpoints, between.mask))
    ):
        raise InputError(f"off_grid in {off_grid_path or path} is refused: {mistake}.")
    return scored(record, references, predictions, off_grid)


def _load(path: Path, key: str, layout: _Layout) -> Floats | None:
    """The array in its flat shape, or None if the file has none under that name."""
    allowed = list(dict.fromkeys([layout.flat, layout.whole]))

    def check(found: tuple[int, ...]) -> None:
        # MATLAB adds or drops a last axis of length 1.
        if not {found, (*found, 1), found[:-1] if found[-1:] == (1,) else found} & set(allowed):
            reversed_ = " Its axes look reversed." if found[::-1] in allowed else ""
            raise InputError(
                f"{key} in {path} has shape {found}; expected {' or '.join(map(str, allowed))}, "
                f"with one test instance to a row.{reversed_}"
            )

    array: Any = None
    match archives.checked_file(path).suffix.lower():
        case ".npy":
            with path.open("rb") as file:
                array = archives.read_array(file, path.stat().st_size, path)
        case ".npz":
            with archives.open_archive(path, path) as archive:
                if f"{key}.npy" in archive.namelist():
                    array = archives.read_member_array(archive, f"{key}.npy", path)
        case ".mat":
            array = read_matlab(path, key, check)
        case _:
            raise InputError(f"Predictions are read from .npy, .npz or .mat, not {path.name}.")
    if array is None:
        return None
    check(array.shape)
    values = np.ascontiguousarray(array, dtype=float)
    if values.size == math.prod(layout.flat):
        return values.reshape(layout.flat)
    return np.asarray(values.reshape(layout.whole)[:, layout.mask])
