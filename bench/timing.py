"""Times several solvers side by side, on the test set of one problem."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from pipbench.harness.running.scoring import relative_errors
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import error_text, seconds_text
from pipbench.problems import Problem

Solve = Callable[[Sequence[Mapping[str, Any]]], Any]
"""From instances on the host to their values on the grid, on the host."""

ROUNDS = 7
BURST_SECONDS = 0.03


class Timing(NamedTuple):
    error: float
    latency: float
    batched: float


def burst(call: Callable[[int], object], start: int = 0) -> list[float]:
    samples: list[float] = []
    while not samples or sum(samples) < BURST_SECONDS:
        begun = time.perf_counter()
        call(start + len(samples))
        samples.append(time.perf_counter() - begun)
    return samples


def side_by_side(
    problem: Problem, solvers: Mapping[str, Solve], count: int | None = None
) -> dict[str, Timing]:
    """Takes turns over several rounds, after a warm-up, and prints what it found."""
    instances = [problem.equation.space.unpack(v) for v in problem.instances("test")[:count]]
    reference = problem.labels("test").grid[:count, problem.scored_points]
    errors, singles, batches = {}, {n: [] for n in solvers}, {n: [] for n in solvers}
    for name, solve in solvers.items():
        solve(instances[:1])
        values = np.asarray(solve(instances), dtype=float)[:, problem.scored_points]
        errors[name] = float(relative_errors(values, reference).mean())
    for _ in range(ROUNDS):
        for name, solve in solvers.items():
            singles[name] += burst(
                lambda i, f=solve: f([instances[i % len(instances)]]), len(singles[name])
            )
            if sum(batches[name]) < 0.5:
                batches[name] += burst(lambda _, f=solve: f(instances))
    timings = {
        n: Timing(errors[n], median(singles[n]), median(batches[n]) / len(instances))
        for n in solvers
    }
    rows = [[n, error_text(t.error), *map(seconds_text, t[1:])] for n, t in timings.items()]
    print(markdown_table([[problem.name, "Error", "Latency", "Batched"], *rows]), flush=True)
    return timings
