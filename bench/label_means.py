"""The test error of answering every instance with the mean of the pool's labels.

python -m bench.label_means        # writes label_means.json
"""

import json
from pathlib import Path

import numpy as np

from pipbench.harness.running.scoring import relative_errors
from pipbench.problems import get_problem
from pipbench.problems.registry import PROBLEMS

FILE = Path(__file__).with_suffix(".json")


def error_of_mean(name: str) -> float:
    problem = get_problem(name)
    pool, test = (problem.labels(s).grid[:, problem.scored_points] for s in ("pool", "test"))
    return float(relative_errors(np.broadcast_to(pool.mean(axis=0), test.shape), test).mean())


if __name__ == "__main__":
    errors = {name: round(error_of_mean(name), 5) for name in PROBLEMS.built_in}
    FILE.write_text(json.dumps(errors, indent=1) + "\n")
