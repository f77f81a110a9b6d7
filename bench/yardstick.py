"""`classical` against solvers that were written to beat it, and against the quickest learned ones.

    python -m bench.yardstick [PROBLEM...]

It needs the `peers` group, and rewrites those problems in `yardstick.json`. All of a problem's
contenders take turns in one process. The rivals' settings were chosen on the validation split.
"""

import json
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.rivals import mapped_chebyshev, with_exponax, with_skfem
from bench.timing import Solve, side_by_side
from pipbench.harness import fit
from pipbench.harness.running.devices import find_device
from pipbench.harness.running.environment import hardware_name
from pipbench.methods.classical.targets import settings_by_target
from pipbench.problems import get_problem
from pipbench.problems.cpu import usable_cores

RECORD = Path(__file__).with_name("yardstick.json")
LEARNED = {"burgers-sine": ("pil-newton", "interpolation")}


class Rival(NamedTuple):
    name: str
    make: Callable[..., Solve]
    settings: Sequence[tuple[Any, ...]]
    is_jax: bool = True


RIVALS = {
    "burgers-sine": Rival(
        "mapped Chebyshev",
        mapped_chebyshev.burgers_sine,
        [(24, 50), (40, 100), (56, 200), (72, 400)],
    ),
    "allen-cahn": Rival(
        "exponax",
        with_exponax.allen_cahn,
        [(64, 1, 2, 32), (128, 1, 2, 32), (256, 1, 3, 32), (256, 1, 4, 32), (512, 2, 4, 32)],
    ),
    "vorticity": Rival(
        "exponax",
        with_exponax.vorticity,
        [
            *((12, 4, 3, 32, 1.0), (16, 5, 4, 32, 1.0), (24, 8, 4, 32, 1.0)),
            *((32, 10, 4, 32, 1.0), (40, 16, 4, 32, 1.0)),
        ],
    ),
    "darcy": Rival("scikit-fem", with_skfem.darcy, [(4,), (8,), (16,), (32,), (64,)], False),
    "plate": Rival("scikit-fem", with_skfem.plate, [(4, 1e-3), (8, 1e-4), (16, 1e-5)], False),
    "cavity": Rival("scikit-fem", with_skfem.cavity, [(8, 1e-2), (16, 1e-3), (32, 1e-4)], False),
}


def on_all_cores(solve: Solve) -> Solve:
    """With a part of each batch on each core, as `classical` does it."""
    cores = len(usable_cores())
    helpers = ThreadPoolExecutor(cores)

    def spread(instances: Any) -> Any:
        if len(instances) < cores:
            return solve(instances)
        size = -(-len(instances) // cores)
        parts = [instances[start : start + size] for start in range(0, len(instances), size)]
        return np.concatenate(list(helpers.map(solve, parts)))

    return spread


def race(name: str) -> dict[str, Any]:
    problem, rival = get_problem(name), RIVALS[name]
    solvers = {
        f"classical: {target:.0e}": fit("classical", problem, settings={"target": target}).batch
        for target in settings_by_target(name)
    }
    for settings in rival.settings:
        label = f"{rival.name}: {', '.join(map(str, settings))}"
        solvers[label] = rival.make(problem, *settings)
        if rival.is_jax:
            solvers[f"{label}, on all cores"] = on_all_cores(solvers[label])
    solvers |= {method: fit(method, problem).batch for method in LEARNED.get(name, ())}
    timings = side_by_side(problem, solvers, None if rival.is_jax else 32)
    return {
        "hardware": hardware_name(find_device(None)),
        "rival": rival.name,
        "timings": {label: [float(f"{x:.3g}") for x in timings[label]] for label in timings},
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or RIVALS:
        races = json.loads(RECORD.read_text()) | {name: race(name)}
        RECORD.write_text(json.dumps({n: races[n] for n in RIVALS if n in races}, indent=1) + "\n")
