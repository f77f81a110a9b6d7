"""The saved-solver file: a zip of `solver.json` and the arrays that the method learned."""

import json
import zipfile
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict, unflatten_dict

from pipbench.core.archives import open_archive, read_json, read_member_array, write_arrays
from pipbench.core.errors import InputError
from pipbench.core.files import replacing
from pipbench.core.migrations import migrated_solver
from pipbench.core.record import FORMAT
from pipbench.harness.running.plan import Plan, make_plan
from pipbench.methods import Saveable
from pipbench.methods.contract.solver import Learned
from pipbench.problems import Problem
from pipbench.problems.data.problem import checked_name
from pipbench.problems.registry import PROBLEMS
from pipbench.problems.statement import fingerprint

HEADER = "solver.json"
KEYS = {
    "method": str,
    "problem": str,
    "problem_version": str,
    "k": int,
    "noise": float,
    "seed": int,
    "settings": dict,
}


def write_solver(path: Path, plan: Plan, learned: Learned | None) -> None:
    if learned is None:
        raise InputError(f"{plan.method.name} cannot be saved: make it a subclass of Saveable.")
    problem = plan.problem
    is_users = problem.name not in PROBLEMS.built_in
    header = {
        "format": FORMAT,
        "method": plan.method.name,
        "problem": problem.name,
        "problem_version": problem.edition,
        "fingerprint": fingerprint.of_equation(problem.equation) if is_users else None,
        "k": plan.k,
        "noise": plan.noise,
        "seed": plan.seed,
        "settings": plan.settings_table,
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(HEADER, json.dumps(header, indent=1))
        write_arrays(archive, flatten_dict(learned, sep="/"))


def read_solver(path: Path, method: Any, problem: Any, device: str | None) -> tuple[Plan, Learned]:
    with open_archive(path, path) as archive:
        header = migrated_solver(read_json(archive, HEADER, path), path)
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name[:-4]: read_member_array(archive, name, path) for name in names}
    for key, kind in KEYS.items():
        if not isinstance(header.get(key), kind):
            raise InputError(f"{path} has no valid {key!r}.")
    plan = make_plan(
        method or checked_name("method", header["method"]),
        problem or checked_name("problem", header["problem"]),
        k=header["k"] or None,
        noise=header["noise"],
        seed=header["seed"],
        settings=header["settings"],
        device=device,
    )
    found = (plan.method.name, plan.problem.name, plan.problem.edition)
    saved = (header["method"], header["problem"], header["problem_version"])
    if found != saved or not isinstance(plan.method, Saveable):
        wanted = "{} on {}, version {}"
        raise InputError(f"{path} holds {wanted.format(*saved)}, not {wanted.format(*found)}.")
    if header.get("fingerprint") is not None:
        _check_equation(path, header["fingerprint"], plan.problem)
    return plan, dict(unflatten_dict(arrays, sep="/"))


def _check_equation(path: Path, saved: object, problem: Problem) -> None:
    if not (isinstance(saved, list) and all(isinstance(number, float) for number in saved)):
        raise InputError(f"{path} has no valid 'fingerprint'.")
    if not fingerprint.agree(saved, fingerprint.of_equation(problem.equation), problem.accuracy):
        raise InputError(f"The equation of {problem.name} has changed since {path} was saved.")
