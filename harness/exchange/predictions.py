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
from pipbench.harness.exchange.ordering import misordering, some_points
from pipbench.harness.exchange.schema import validated
from pipbench.harness.running.code import own_id
from pipbench.harness.running.records import blank_record, with_budget_mark
from pipbench.harness.running.references import References
from pipbench.harness.running.scores import Predictions, scored
from pipbench.methods.registry import FAMILIES
from pipbench.problems import InputError, Problem
from pipbench.problems.data.problem import OUT_OF_RANGE, checked_name
from pipbench.problems.statement.symbols import Floats


class _Layout(NamedTuple):
    """One array that a user may give."""

    key: str
    split: str
    flat: tuple[int, ...]
    whole: tuple[int, ...]
    """Its two shapes: at the domain's points, or over all the axes' nodes."""
    mask: Any

    @classmethod
    def of(cls, problem: Problem, key: str) -> "_Layout":
        domain, each = problem.equation.domain, problem.equation.value_shape
        split = OUT_OF_RANGE if key == "out_of_range" else "test"
        mask = domain.midpoint_mask if key == "off_grid" else domain.grid_mask
        count = len(problem.instances(split))
        return cls(key, split, (count, int(mask.sum()), *each), (count, *mask.shape, *each), mask)


def score_predictions(
    path: Path,
    references: References,
    name: str,
    k: int,
    seed: int,
    *,
    seconds: Seconds,
    noise: float = 0.0,
    off_grid_path: Path | None = None,
    out_of_range_path: Path | None = None,
    hardware: str | None = None,
) -> Result:
    name = checked_name("method", name)
    if name in FAMILIES:
        raise InputError(f"The name {name!r} belongs to a built-in method; pick another.")
    if hardware is None and seconds != Seconds():
        raise InputError("Times mean nothing without --hardware, such as 'RTX 4090'.")
    record = replace(
        blank_record(name, references, k, seed, noise=noise),
        source_id=own_id("predictions"),
        seconds=seconds,
        origin="predictions",
        device=hardware,
        hardware=hardware,
    )
    record = with_budget_mark(validated(Record, record, "What was given"), references.problem)

    def given(key: str, own: Path | None) -> Floats | None:
        """From a file of its own, or else from beside the predictions, where it may be missing."""
        if own is None and path.suffix.lower() == ".npy":
            return None
        layout = _Layout.of(references.problem, key)
        if (values := _load(own or path, layout)) is not None:
            _check_order(values, own or path, layout, references)
        elif own:
            raise InputError(f"{own} has no array named {key!r}.")
        return values

    grid = given("predictions", path)
    assert grid is not None
    others = given("off_grid", off_grid_path), given("out_of_range", out_of_range_path)
    return scored(record, references, Predictions(grid, *others))


def _check_order(values: Floats, path: Path, layout: _Layout, references: References) -> None:
    problem, is_between = references.problem, layout.key == "off_grid"
    if is_between and not problem.has_midpoints(layout.split):
        return
    points = np.arange(values.shape[1])[slice(None) if is_between else problem.scored_points]
    points = some_points(points, values)
    parts = [
        np.take(labels.midpoints if is_between else labels.grid, points, axis=1)  # type: ignore[arg-type]
        for _, labels in references.labeller.blocks(layout.split, len(values))
    ]
    if mistake := misordering(values, points, np.concatenate(parts), layout.mask):
        raise InputError(f"{layout.key} in {path} is refused: {mistake}.")


def _load(path: Path, layout: _Layout) -> Floats | None:
    """The array in its flat shape, or None if the file has none under its name."""
    key = layout.key
    allowed = list(dict.fromkeys([layout.flat, layout.whole]))

    def check(found: tuple[int, ...]) -> None:
        if not layout.flat[0]:
            raise InputError(f"{path} has {key}, but the problem has no such instances.")
        # MATLAB adds or drops a last axis of length 1.
        if not {found, (*found, 1), found[:-1] if found[-1:] == (1,) else found} & set(allowed):
            reversed_ = " Its axes look reversed." if found[::-1] in allowed else ""
            raise InputError(
                f"{key} in {path} has shape {found}; expected {' or '.join(map(str, allowed))}, "
                f"with one instance to a row.{reversed_}"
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
