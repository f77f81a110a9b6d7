"""A problem as plain arrays, for methods written in PyTorch, Julia or MATLAB."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from pipbench.core.files import replacing
from pipbench.problems import InputError, Problem
from pipbench.problems.statement.numpy_view import NumpyView


def export_task(problem: Problem, k: int, seed: int, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".npz", ".mat"):
        raise InputError(f"A task is written as .npz or .mat, not as {path.name}.")
    arrays = task_arrays(problem, k, seed)
    with replacing(path) as file:
        if suffix == ".npz":
            np.savez_compressed(file, **arrays)
        else:
            savemat(file, arrays, do_compression=True, oned_as="column")


def task_arrays(problem: Problem, k: int, seed: int) -> dict[str, Any]:
    """Everything that `fit` and the solver would be given. The test labels are not among it."""
    equation, grid, picks = problem.equation, problem.grid, problem.pick(k, seed)
    view, space = NumpyView(equation), equation.space
    arrays: dict[str, Any] = {
        "problem": problem.name,
        "problem_version": problem.edition,
        "equation": equation.text,
        "axes": equation.domain.letters,
        "k": k,
        "seed": seed,
        "grid": grid,
        "grid_shape": np.array(equation.domain.shape),
        "midpoints": problem.midpoints,
        "labels": problem.labels("pool").grid[picks],
    }
    for part, vectors in (
        ("train", problem.instances("pool")[picks]),
        ("test", problem.instances("test")),
    ):
        instances = [space.unpack(vector) for vector in vectors]
        arrays |= {f"{part}_{name}": column for name, column in space.columns(vectors).items()}
        arrays[f"source_{part}"] = _rows([view.source(p, grid) for p in instances], len(grid))
        conditions = [view.conditions(p, grid) for p in instances]
        for number, face in enumerate(equation.faces):
            points, name = face.project(grid), f"condition{number + 1}"
            targets = [each[number].target for each in conditions]
            arrays[f"{name}_{part}"] = _rows(targets, len(points))
            arrays[f"{name}_derivative"] = face.derivative or "value"
            for (_, at), label in zip(face.sides(points), ("points", "opposite"), strict=False):
                arrays[f"{name}_{label}"] = at
    return arrays


def _rows(rows: list[Any], length: int) -> Any:
    return np.array(rows).reshape(len(rows), length)
