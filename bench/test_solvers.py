"""Each method's latency and batched solve, at its default size but barely trained."""

from functools import cache

import numpy as np
import pytest

from pipbench.harness import fit
from pipbench.harness.running.instances import NewInstances
from pipbench.harness.running.scoring import relative_errors
from pipbench.problems import get_problem

SEARCH = {"ridges": 1e-20, "pde_weights": 1.0}
CASES = {
    "mlp-poisson": {"steps": 200},
    "mlp-pi2-poisson": {"steps": 20} | SEARCH,
    "hydra-pi2-poisson": {"steps": 20} | SEARCH,
    "pil-helmholtz": {"steps": 0},
    "pil-burgers-sine": {"steps": 0},
    "cheb-otl-reaction-diffusion": {"steps": 0},
    "gd-head-poisson": {"steps": 0, "head_steps": 300},
    "pinn-poisson": {"steps": 10, "rounds": 1, "iterations": 5},
    "random-features-poisson": {"scales": 1.0} | SEARCH,
    "interpolation-burgers-sine": {},
    "classical-helmholtz": {},
    "classical-burgers-sine": {},
    "pil-newton-reaction-diffusion": {},
}
PROBLEMS = ("poisson", "helmholtz", "burgers-sine", "reaction-diffusion")


@cache
def case(name):
    problem = get_problem(next(problem for problem in PROBLEMS if name.endswith(problem)))
    solver = fit(name.removesuffix(f"-{problem.name}"), problem, settings=CASES[name])
    instances = [problem.equation.space.unpack(v) for v in problem.instances("validation")[:8]]
    return solver, instances, np.stack([problem.reference(one) for one in instances])


@pytest.mark.parametrize("count", [1, 8], ids=["latency", "batched"])
@pytest.mark.parametrize("name", CASES)
def test_solver(timed, benchmark, name, count):
    solver, instances, reference = case(name)
    values, new = solver.batch(instances[:count]), NewInstances(solver.equation.space)
    timed(lambda: solver.batch(new.take(count)))
    benchmark.extra_info["error"] = float(relative_errors(values, reference[:count]).mean())


@pytest.mark.parametrize("name", ["burgers-sine", "burgers-family", "ode1"])
def test_reference(timed, name):
    problem = get_problem(name)
    timed(problem.reference, problem.equation.space.unpack(problem.instances("validation")[0]))
