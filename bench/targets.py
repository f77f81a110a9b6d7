"""Finds the cheapest settings of `classical` for each target error, and writes their table.

    python -m bench.targets [PROBLEM...]

From the coarsest setting, it keeps turning up whichever knob gains the most digits for its time.
Then, for each target, it turns down every knob that it can.
It sees the validation split and further draws from the ranges, and never the test set.
"""

import json
import math
import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from bench.timing import burst
from pipbench.harness.running.scoring import relative_errors
from pipbench.methods.classical import dialled_kernel
from pipbench.methods.classical.settings import ClassicalSettings
from pipbench.methods.classical.targets import WithinRanges, largest_tail
from pipbench.methods.contract.compiled import Compiled
from pipbench.problems import get_problem
from pipbench.problems.cpu import on_cpu
from pipbench.problems.data.labeller import Labeller

TABLE = Path(__file__).parents[1] / "methods" / "tuned" / "classical-targets.toml"
TARGETS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
MARGIN = 0.7
"""The share of a target that a setting may use up, so that it holds on other instances."""
FURTHER_DRAWS = 128
TIE = 1.04
"""Of two settings whose times are within this ratio, the coarser is taken."""

TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7, 1e-8, 1e-9)
FLOATS = (32, 64)
Knobs = Mapping[str, Sequence[Any]]
"""Each knob's values, from cheap to accurate. `space` and `last` make up the resolution."""

KNOBS: dict[str, Knobs] = {
    "poisson": {"space": [[n] for n in range(14, 48, 2)]},
    "helmholtz": {"space": [[n] for n in range(16, 48, 2)]},
    "ode1": {"space": [[n] for n in range(8, 44, 2)], "tolerance": TOLERANCES[::2]},
    "ode2": {"space": [[n] for n in range(6, 44, 2)], "tolerance": TOLERANCES[::2]},
    "reaction-diffusion": {"space": [[6]], "last": range(6, 30, 2), "tolerance": TOLERANCES[::2]},
    "burgers-sine": {"space": [[n, 6] for n in (8, 16, 32, 64, 128, 256)]},
    "burgers-family": {
        "space": [[50], [100], [150]],
        "last": (25, 50),
        "tolerance": TOLERANCES[::2],
    },
    "allen-cahn": {
        "space": [[n] for n in (32, 64, 128, 256, 512, 768)],
        "last": (10, 20, 40, 60),
        "order": (2, 4, 6),
        "tolerance": (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6),
        "precision": FLOATS,
    },
    "schroedinger": {
        "space": [[n] for n in (31, 39, 47, 55, 63, 79, 95, 111, 127, 143)],
        "last": (10, 20, 30, 40, 60, 80, 120, 160),
        "order": (4, 6),
        "precision": FLOATS,
    },
    "darcy": {
        "space": [[n] for n in (8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 32, 34, 36, 40)],
        "tolerance": TOLERANCES,
        "precision": FLOATS,
    },
    "plate": {
        "space": [[n] for n in (6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 28)],
        "last": (16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 112),
        "tolerance": TOLERANCES[::2],
        "precision": FLOATS,
    },
    "cavity": {
        "space": [[n] for n in (10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 40)],
        "tolerance": TOLERANCES,
        "precision": FLOATS,
        "anchors": [16],
    },
    "vorticity": {
        "space": [[n, n] for n in (7, 9, 11, 15, 19, 23, 27, 31, 39, 47, 55)],
        "last": (10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 100, 120),
        "order": (4, 6),
        "precision": FLOATS,
    },
}
STARTS: dict[str, list[dict[str, int]]] = {
    "allen-cahn": [{"tolerance": 1}, {"order": 1, "tolerance": 4, "space": 3, "last": 1}],
    "vorticity": [{}, {"order": 1, "space": 7, "last": 6}],
}
"""Where one climb from the coarsest setting misses a better path: places along the knobs."""


class Trial(NamedTuple):
    settings: dict[str, Any]
    places: dict[str, int]
    error: float
    """The mean. An instance that failed counts 1."""
    tail: float
    seconds: float

    def reaches(self, target: float) -> bool:
        return self.error <= MARGIN * target and self.tail <= largest_tail(target)


class Search:
    def __init__(self, name: str) -> None:
        self.problem = problem = get_problem(name)
        self.targets = [target for target in TARGETS if target >= 9.99 * problem.accuracy]
        drawn = Labeller(problem).labels("pool", range(FURTHER_DRAWS)).grid
        self.truth = np.concatenate([problem.labels("validation").grid, drawn])
        self.vectors = np.vstack(
            [problem.instances("validation"), problem.instances("pool", range(FURTHER_DRAWS))]
        )
        self.trials: dict[str, Trial] = {}

    def trial(self, knobs: Knobs, places: Mapping[str, int]) -> Trial:
        settings = {name: knobs[name][place] for name, place in places.items()}
        counts = settings.pop("space") + ([settings.pop("last")] if "last" in settings else [])
        settings = {"resolution": counts} | settings
        if (key := json.dumps(settings)) not in self.trials:
            self.trials[key] = self._measured(settings, dict(places))
        return self.trials[key]

    def _measured(self, settings: dict[str, Any], places: dict[str, int]) -> Trial:
        problem, vectors = self.problem, self.vectors
        kernel = dialled_kernel(problem.equation, ClassicalSettings(**settings))
        solver = Compiled(WithinRanges(kernel, target=1.0))
        solver.setup()
        solved, tails = zip(*(solver.assess(v[None], None) for v in vectors), strict=True)
        values = np.concatenate([one.values for one in solved]).astype(float)
        errors = relative_errors(*(a[:, problem.scored_points] for a in (values, self.truth)))
        has_failed = np.array([bool(one.failures) for one in solved]) | ~(errors < 1)
        tail = math.inf if has_failed.any() else float(np.max(tails))
        seconds = median(burst(lambda n: solver.assess(vectors[[n % len(vectors)]], None)))
        return Trial(settings, places, float(np.where(has_failed, 1, errors).mean()), tail, seconds)

    def climb(self, knobs: Knobs, start: Mapping[str, int]) -> None:
        places = dict.fromkeys(knobs, 0) | dict(start)
        while not (now := self.trial(knobs, places)).reaches(self.targets[-1]):
            free = [name for name in knobs if places[name] + 1 < len(knobs[name])]
            if not free:
                return
            gains = {
                name: _gain(now, self.trial(knobs, places | {name: places[name] + 1}))
                for name in free
                if name != "precision" or now.error < 1e-5
            }
            best = max(gains, key=gains.__getitem__, default=None)
            # Where no knob helps alone, several errors are alike, and all must fall together.
            stuck = [name for name in gains if name not in ("precision", "order")] or free
            for name in [best] if best and gains[best] else stuck:
                places[name] += 1

    def trim(self, knobs: Knobs, target: float) -> None:
        """Turns each knob down again, from the quickest trial that reaches the target."""
        reaching = [trial for trial in self.trials.values() if trial.reaches(target)]
        places = min(reaching, key=lambda trial: trial.seconds).places if reaching else {}
        for name in places:
            while places[name]:
                lower = places | {name: places[name] - 1}
                if not self.trial(knobs, lower).reaches(target):
                    break
                places = lower

    def table(self) -> dict[str, Any]:
        found = {}
        for target in self.targets:
            reaching = [trial for trial in self.trials.values() if trial.reaches(target)]
            if not reaching:
                print(f"{self.problem.name}: nothing reaches {target:.0e}")
                continue
            least = min(trial.seconds for trial in reaching)
            chosen = max((t for t in reaching if t.seconds <= TIE * least), key=lambda t: t.error)
            print(f"{self.problem.name}, {target:.0e}: {chosen.settings}, {chosen[2:]}", flush=True)
            found[f"{target:.0e}"] = chosen.settings
        return found


def _gain(old: Trial, new: Trial) -> float:
    """The digits that are won, for each digit of time. Little counts as none."""
    if new.error > 0.85 * old.error:
        return 0.0
    return math.log(old.error / new.error) / max(math.log(new.seconds / old.seconds), 0.05)


def write(name: str, by_target: dict[str, Any]) -> None:
    with FileLock(f"{TABLE}.lock"):
        tables = tomllib.loads(TABLE.read_text()) | {name: by_target}
        lines = ["# Written by `python -m bench.targets`."]
        for problem in (problem for problem in KNOBS if problem in tables):
            lines += ["", f"[{problem}]"]
            for target, settings in tables[problem].items():
                pairs = ", ".join(f"{key} = {value}" for key, value in settings.items())
                lines.append(f'"{target}" = {{ {pairs} }}')
        TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or KNOBS:
        with on_cpu():
            search = Search(name)
            for start in STARTS.get(name, [{}]):
                search.climb(KNOBS[name], start)
            for target in search.targets:
                search.trim(KNOBS[name], target)
        write(name, search.table())
