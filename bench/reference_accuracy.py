"""The burgers-family reference against a far finer run: `python -m bench.reference_accuracy`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from pipbench.harness.running.scoring import relative_errors
from pipbench.problems import get_problem
from pipbench.problems.references.pseudospectral import Resolution, periodic_burgers_solution

if __name__ == "__main__":
    problem = get_problem("burgers-family")
    finer = periodic_burgers_solution(problem.equation, lambda p: 4, (Resolution(3072, 6000),))
    instances = map(problem.equation.space.unpack, problem.instances("test"))
    with ThreadPoolExecutor(2) as pool:
        truth = np.stack(list(pool.map(replace(problem, solution=finer).reference, instances)))
    errors = relative_errors(problem.labels("test").grid, truth)
    print(f"Test set: median {np.median(errors):.1e}, worst {errors.max():.1e}")
