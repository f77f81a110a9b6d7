"""The peak memory of `run` and `score` on 1,000 instances of 100,000 points, 0.8 GB of predictions.

python -m bench.large
"""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench.programs import PIPBENCH
from pipbench.methods import Method
from pipbench.problems import Axis, Equation, Parameter, Problem, Value

DECAY = Problem(
    name="decay",
    equation=Equation(
        axes=[Axis("t", 0, 1, 100_000)],
        parameters=[Parameter("start", 1, 2)],
        linear=lambda u, at, p: u.t + u.value,
        conditions=[Value("t", "low", lambda at, p: p.start)],
    ),
    solution=lambda at, p: p.start * np.exp(-at.t),
    test=1000,
    out_of_range={"start": (2, 3)},
)


class Pade(Method):
    uses_labels = False

    def fit(self, task: Any) -> Any:
        return lambda p, points: p["start"] * (2 - points[:, 0]) / (2 + points[:, 0])


def peak(*words: object) -> str:
    process = subprocess.Popen([*PIPBENCH, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return f"{words[0]}: exit {status}, {usage.ru_maxrss * 1024 / 1e9:.2f} GB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        where, file = ("--problem", "bench.large:DECAY", "--out", folder), Path(folder, "p.npy")
        print(peak("run", "--method", "bench.large:Pade", *where))
        shape = (DECAY.test_size, len(DECAY.grid))
        rows = np.lib.format.open_memmap(file, "w+", float, shape)
        for row, (start,) in zip(rows, DECAY.instances("test"), strict=True):
            row[:] = 1.01 * start * np.exp(-DECAY.grid[:, 0])
        del rows, row
        print(peak("score", file, "--name", "mine", "--k", 0, *where))
