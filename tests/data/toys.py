"""Methods for `poisson` that take no time, each with one quirk. They use its closed form."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipbench.methods import Method, Solved, SolveError, Solver, setting


def exact(p, points):
    x = points[:, 0]
    return np.sin(p["omega1"] * x) + np.sin(p["omega2"] * x) - 0.1 * x


class Toy(Method):
    uses_labels = False
    deterministic = True

    def objection(self, equation):
        return None if "omega1" in equation.space.by_name else "It knows only poisson."

    def fit(self, task):
        return self.solve

    def solve(self, p, points):
        return 1.01 * exact(p, points)


class Noisy(Toy):
    uses_labels = True
    deterministic = False

    @dataclass(frozen=True)
    class Settings:
        noise: float = setting(1e-3, 0, 1)

    def fit(self, task):
        print("chatter on stdout")
        task.curve.extend([(1, 2.0), (2, 0.5)])
        size = task.settings.noise * np.random.default_rng(task.seed).uniform(0.9, 1.1)
        return lambda p, points: (1 + size * p["omega2"]) * exact(p, points)


class Picky(Toy):
    def solve(self, p, points):
        if p["omega1"] > 0.75:
            raise SolveError("omega1 is too high")
        return exact(p, points) * (np.nan if p["omega1"] < 0.25 else 1)


class Vandal(Noisy):
    def fit(self, task):
        honest = super().fit(task)
        for array in (task.labels, task.vectors, task.equation.domain.grid):
            array.flags.writeable = True
            saved = array.copy()
            array[...] = 0
        task.equation.domain.grid[...] = saved

        def solve(p, points):
            values = honest(p, points)
            points[...] = 0
            p.clear()
            return values

        return solve


class Column(Toy):
    def solve(self, p, points):
        return exact(p, points)[:, None]


class NotFinite(Toy):
    def solve(self, p, points):
        return np.nan * exact(p, points)


class IgnoresSeed(Toy):
    deterministic = False


class Unseeded(Noisy):
    def fit(self, task):
        size = np.random.default_rng().uniform(1, 2)
        return lambda p, points: size * exact(p, points)


class Remembers(Toy):
    last = 0.0

    def solve(self, p, points):
        shift, self.last = self.last, 1e-5 * p["omega1"]
        return exact(p, points) + shift


class Centred(Solver):
    def solve(self, vectors, points):
        count = 201 if points is None else len(points)
        return Solved(np.tile(1 + vectors[:, :1] - vectors[:, 0].mean(), count))


class BatchDiffers(Toy):
    def fit(self, task):
        return Centred()


class Raises(Toy):
    def fit(self, task):
        return np.ones(3) @ np.ones(4)  # The line to blame.


class Segfaults(Toy):
    def fit(self, task):
        os.kill(os.getpid(), signal.SIGSEGV)


class Killed(Toy):
    def fit(self, task):
        os.kill(os.getpid(), signal.SIGKILL)


class Waits(Toy):
    """Says that it has started, then waits for a file named `go`."""

    def fit(self, task):
        folder = Path(os.environ["TMPDIR"])
        (folder / "started.new").write_text(f"{os.getpid()} {os.getppid()}")
        (folder / "started.new").replace(folder / "started")
        while not (folder / "go").exists():
            time.sleep(0.05)
        return self.solve
