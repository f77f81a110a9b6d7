"""A problem as plain arrays, for methods written in PyTorch, Julia or MATLAB."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from pipbench.core.files import replacing
from pipbench.problems import Equation, InputError, Problem
from pipbench.problems.data.labeller import Labeller
from pipbench.problems.data.noise import add_noise
from pipbench.problems.data.problem import OUT_OF_RANGE
from pipbench.problems.statement.faces import Face
from pipbench.problems.statement.numpy_view import LinearCondition, NumpyView


def export_task(problem: Problem, k: int, seed: int, noise: float, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".npz", ".mat"):
        raise InputError(f"A task is written as .npz or .mat, not as {path.name}.")
    arrays = task_arrays(problem, k, seed, noise)
    with replacing(path) as file:
        if suffix == ".npz":
            np.savez_compressed(file, **arrays)
        else:
            savemat(file, arrays, do_compression=True, oned_as="column")


def task_arrays(problem: Problem, k: int, seed: int, noise: float) -> dict[str, Any]:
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
        "noise": noise,
        "grid": grid,
        "grid_shape": np.array(equation.domain.shape),
        "midpoints": problem.midpoints,
        "labels": add_noise(Labeller(problem).labels("pool", picks).grid, picks, noise, seed),
    }
    if equation.is_system:
        arrays |= {"unknowns": " ".join(equation.unknowns), "scored": " ".join(view.scored)}
    if equation.region:
        arrays["grid_mask"] = equation.domain.grid_mask
    parts = {"train": problem.instances("pool", picks), "test": problem.instances("test")}
    if len(beyond := problem.instances(OUT_OF_RANGE)):
        parts["out_of_range"] = beyond
    for part, vectors in parts.items():
        instances = [space.unpack(vector) for vector in vectors]
        arrays |= {f"{part}_{name}": column for name, column in space.columns(vectors).items()}
        arrays |= {f"input_{name}_{part}": rows for name, rows in view.inputs(vectors).items()}
        # One instance more gives the shapes, even with no labels.
        instances.append(space.unpack(space.high))
        arrays[f"source_{part}"] = np.array([view.source(p, grid).T for p in instances])[:-1]
        conditions = zip(*(view.linear_conditions(p, grid) for p in instances), strict=True)
        for number, (face, each) in enumerate(
            zip(equation.faces, conditions, strict=True), start=1
        ):
            own = _condition_arrays(equation, face, each, part)
            arrays |= {f"condition{number}_{name}": array for name, array in own.items()}
    return arrays


def _condition_arrays(
    equation: Equation, face: Face, each: Sequence[LinearCondition], part: str
) -> dict[str, Any]:
    *instances, extra = each
    arrays: dict[str, Any] = {part: np.array([one.target for one in each])[: len(instances)]}
    arrays |= dict(zip(("points", "opposite"), (at for _, at in extra.sides), strict=False))
    if face.boundary:
        arrays["normals"] = extra.normals
    if face.derivative is not None:
        unknown = {"unknown": equation.unknowns[face.unknown]} if equation.is_system else {}
        return arrays | unknown | {"derivative": face.derivative or "value"}
    for name in extra.coefficients:
        rows = np.array([one.coefficients[name].T for one in each])[: len(instances)]
        arrays[f"{name or 'value'}_{part}"] = rows
    return arrays | {"derivative": "mixed"}
