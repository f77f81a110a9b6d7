"""Every method on every problem, smoke-trained, through the command line and through Python.

    python -m bench.wide [METHOD...]

The last two columns are the time for each instance, and each point, at ten times as many, over
the same at the default size. They should not be much above 1.
"""

import subprocess
import sys
import tempfile
import time
from itertools import product
from typing import Any

import numpy as np

from bench.programs import PIPBENCH
from pipbench.harness import fit
from pipbench.harness.running.timing import stopwatch
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import seconds_text
from pipbench.methods.registry import METHODS, get_method
from pipbench.problems.registry import PROBLEMS, get_problem

INSTANCES = 16


def command_seconds(method: str, problem: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--method", method, "--problem", problem, "--budget", "smoke", "--out", folder]
        start = time.perf_counter()
        subprocess.run(
            [*PIPBENCH, "run", *options],
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - start


def row(method: str, name: str) -> list[str]:
    problem, random = get_problem(name), np.random.RandomState(1)
    space, domain = problem.equation.space, problem.equation.domain
    instances = [space.unpack(vector) for vector in space.sample(10 * INSTANCES, 1)]
    points = random.uniform(domain.low, domain.high, (20 * len(domain.grid), len(domain.low)))
    points = points[domain.contains(points)][: 10 * len(domain.grid)]
    with stopwatch() as watch:
        solver = watch.time(lambda: fit(method, problem, budget="smoke"))[0]

        def warm(*arguments: Any) -> float:
            return min(watch.time(solver.batch, *arguments)[1] for _ in range(3))

        latency, batch, many = (warm(instances[:count]) for count in (1, INSTANCES, None))
        some, more = (warm(instances[:1], points[:count]) for count in (len(domain.grid), None))
    times = (command_seconds(method, name), watch.compile, latency, batch / INSTANCES)
    return [
        f"{method} on {name}",
        *map(seconds_text, times),
        f"{many / batch / 10:.1f}",
        f"{more / some / 10:.1f}",
    ]


if __name__ == "__main__":
    print(
        markdown_table([["", "Command", "Compile", "Latency", "Batched", "Instances", "Points"]]),
        end="",
    )
    for method, name in product(sys.argv[1:] or METHODS.built_in, PROBLEMS.built_in):
        if not get_method(method).why_not(get_problem(name).equation):
            print(f"| {' | '.join(row(method, name))} |", flush=True)
