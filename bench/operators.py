"""Our operator networks beside neuraloperator's and DeepXDE's, in one process.

    python -m bench.operators        # uv run nox -s torch -- races

It writes `operators.json`. Training is wall-clock from the labels, with all of our compiling.
"""

import json
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax

from bench.rivals import with_torch
from bench.timing import Solve, side_by_side
from pipbench.harness.running.devices import find_device
from pipbench.harness.running.environment import hardware_name
from pipbench.harness.running.fitted import make_task, train
from pipbench.harness.running.plan import make_plan
from pipbench.problems import get_problem

FILE = Path(__file__).with_suffix(".json")
FNO = {"width": 20, "modes": (7, 6), "steps": 1000, "batch": 4, "held_back": 0}
SAME_WORK = FNO | {"nodes": 65, "optimiser": "adam"}
SAME_LAYERS = {"use_channel_mlp": False, "lifting_channel_ratio": 0}
DEEPXDE_STEPS, OUR_STEPS = (2000, 8000), (250, 500, 1000)


def ours(method: str, problem: str, settings: Mapping[str, Any]) -> Callable[[], Solve]:
    task = make_task(plan := make_plan(method, problem, settings=settings))

    def trained() -> Solve:
        solver = train(plan, task)
        solver.setup()
        return solver.batch

    return trained


def race(problem: str, trainers: Mapping[str, Callable[[], Solve]]) -> dict[str, Any]:
    solvers, seconds = {}, {}
    for name, trainer in trainers.items():
        jax.clear_caches()
        start = time.perf_counter()
        solvers[name] = trainer()
        seconds[name] = time.perf_counter() - start
    timings = side_by_side(get_problem(problem), solvers)
    return {name: {"training": seconds[name], **timings[name]._asdict()} for name in trainers}


def fno() -> dict[str, Any]:
    task = make_task(make_plan("fno", "darcy", settings=SAME_WORK))
    theirs = partial(with_torch.neuraloperator_fno, task)
    return race(
        "darcy",
        {
            "neuraloperator, the same layers": partial(theirs, **SAME_LAYERS),
            "neuraloperator, its own layers, padded": partial(theirs, domain_padding=0.1),
            "fno, by Adam on the whole grid": ours("fno", "darcy", SAME_WORK),
            "fno, by SOAP on its own lattice": ours("fno", "darcy", FNO),
        },
    )


def deeponet(problem: str) -> dict[str, Any]:
    theirs = partial(with_torch.deepxde_deeponet, make_task(make_plan("deeponet", problem)))
    trainers = {f"DeepXDE, {steps:,} steps": partial(theirs, steps) for steps in DEEPXDE_STEPS}
    for steps in OUR_STEPS:
        trainers[f"deeponet, {steps:,} steps"] = ours("deeponet", problem, {"steps": steps})
    return race(problem, trainers)


if __name__ == "__main__":
    races = {"darcy": fno(), **{name: deeponet(name) for name in ("cavity", "schroedinger")}}
    found = {"hardware": hardware_name(find_device(None)), "races": races}
    FILE.write_text(json.dumps(found, indent=1) + "\n")
