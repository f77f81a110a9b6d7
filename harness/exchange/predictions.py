"""Scores predictions that were made outside pipbench."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from pipbench.core import archives
from pipbench.core.result_file import Result
from pipbench.harness.exchange.schema import checked_record
from pipbench.harness.running.records import blank_record, is_open_budget, scored
from pipbench.methods.registry import FAMILIES
from pipbench.problems import InputError, Problem
from pipbench.problems.problem import checked_name
from pipbench.problems.symbols import Floats


def score_predictions(
    path: Path,
    problem: Problem,
    name: str,
    k: int,
    seed: int,
    *,
    off_grid_path: Path | None = None,
    seconds: Mapping[str, float | None] = {},
    hardware: str | None = None,
) -> Result:
    name = checked_name("method", name)
    if name in FAMILIES:
        raise InputError(f"The name {name!r} belongs to a built-in method; pick another.")
    if hardware is None and any(value is not None for value in seconds.values()):
        raise InputError("Times mean nothing without --hardware, such as 'RTX 4090'.")
    shape, count = problem.equation.domain.shape, problem.test_size
    predictions = _load(path, "predictions", count, shape)
    if predictions is None:
        raise InputError(f"{path} has no array named 'predictions'.")
    off_grid = None
    if off_grid_path or path.suffix.lower() != ".npy":
        off_grid = _load(off_grid_path or path, "off_grid", count, tuple(n - 1 for n in shape))
        if off_grid_path and off_grid is None:
            raise InputError(f"{off_grid_path} has no array named 'off_grid'.")
    record = blank_record(name, problem, k, seed)
    record["seconds"] |= seconds
    record |= {"origin": "predictions", "device": hardware, "hardware": hardware}
    record = checked_record(record, "What was given")
    record["open_budget"] = is_open_budget(record, problem)
    return scored(record, problem, problem.labels("test"), range(count), predictions, off_grid)


def _load(path: Path, key: str, count: int, shape: tuple[int, ...]) -> Floats | None:
    """The array as (instances, points), or None if the file has none under that name."""
    allowed = list(dict.fromkeys([(count, math.prod(shape)), (count, *shape)]))

    def check(found: tuple[int, ...]) -> None:
        if found not in allowed and found[:-1] * (found[-1:] == (1,)) not in allowed:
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
            array = _from_matlab(path, key, check)
        case _:
            raise InputError(f"Predictions are read from .npy, .npz or .mat, not {path.name}.")
    if array is None:
        return None
    check(array.shape)
    return np.ascontiguousarray(array, dtype=float).reshape(count, -1)


def _from_matlab(path: Path, key: str, check: Any) -> Any:
    with archives.readable(path):
        try:
            found = {name: (shape, kind) for name, shape, kind in whosmat(path)}
            if key not in found:
                return None
            check(found[key][0])
            array = (
                loadmat(path, variable_names=[key])[key]
                if found[key][1] in ("double", "single")
                else None
            )
        except NotImplementedError:
            raise InputError(
                f"{path} is a version 7.3 file. Save it with the option '-v7'."
            ) from None
        except (MatReadError, TypeError, IndexError) as error:
            raise ValueError(error) from error
    if array is None or array.dtype.kind != "f":
        raise InputError(f"{key} in {path} must be a full, real array of single or double.")
    return array
