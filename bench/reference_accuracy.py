"""Each computed reference against a far finer run and, on the frontier, against a second solver.

    python -m bench.reference_accuracy [PROBLEM...]

It needs the `peers` group, and rewrites those problems in `reference_accuracy.json`.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.rivals.accurate import SECOND_SOLVERS
from pipbench.harness.running.scoring import relative_errors
from pipbench.problems import Problem, get_problem
from pipbench.problems.references.pseudospectral import Resolution, periodic_burgers_solution
from pipbench.problems.schemes.refinement import Refinement

RECORD = Path(__file__).with_name("reference_accuracy.json")
SPLITS = ("test", "out-of-range")
REFINED, SECOND = 8, 2
"""The instances of each split that a finer run, and a second solver, take."""


def finer(problem: Problem) -> Problem:
    if isinstance(own := problem.solution, Refinement):
        return replace(
            problem, solution=Refinement(own.kind, own.equation, own.efforts[:4][-2:], 1e-6)
        )
    solution = periodic_burgers_solution(problem.equation, lambda p: 5, (Resolution(3072, 6000),))
    return replace(problem, solution=solution)


def worst(problem: Problem, solve: Any, count: int) -> float:
    vectors = np.vstack([problem.instances(split)[:count] for split in SPLITS])
    labels = np.concatenate([problem.labels(split).grid[:count] for split in SPLITS])
    values = np.array(solve([problem.equation.space.unpack(vector) for vector in vectors]))
    errors = relative_errors(*(array[:, problem.scored_points] for array in (labels, values)))
    return float(f"{errors.max():.2g}")


def checked(name: str) -> dict[str, Any]:
    problem = get_problem(name)
    with ThreadPoolExecutor(2) as pool:
        solve = finer(problem).reference
        found = {"finer": worst(problem, lambda each: list(pool.map(solve, each)), REFINED)}
    if name not in SECOND_SOLVERS:
        return found
    solver, make = SECOND_SOLVERS[name]
    return found | {"solver": solver, "second": worst(problem, make(problem), SECOND)}


if __name__ == "__main__":
    names = ["burgers-family", *SECOND_SOLVERS]
    for name in sys.argv[1:] or names:
        print(name, found := checked(name), flush=True)
        every = json.loads(RECORD.read_text()) | {name: found}
        RECORD.write_text(json.dumps({n: every[n] for n in names if n in every}, indent=1) + "\n")
