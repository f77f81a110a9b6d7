from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from support import PROBLEM_NAMES, instances, mean_error, relative

from pipbench.harness import fit
from pipbench.methods import get_method
from pipbench.problems import (
    Axis,
    Derivative,
    Equation,
    Parameter,
    Problem,
    SolveError,
    Value,
    get_problem,
)


@pytest.mark.parametrize("name", PROBLEM_NAMES)
def test_the_default_is_accurate_without_the_reference(name):
    problem = get_problem(name)
    settings = get_method("classical").tuned[name]
    solver = fit(
        "classical", replace(problem, name="blind", solution=lambda at, p: 1 / 0), settings=settings
    )
    allowed = 1e-4 if "burgers" in name else 1e-8
    count = 34 if name == "burgers-sine" else 4  # Its lowest viscosity carries the mean.
    assert mean_error(solver, problem, count) < allowed
    assert mean_error(solver, problem, count, problem.midpoints) < allowed


def test_time_stepping_is_of_fourth_order():
    problem, smooth = get_problem("burgers-sine"), {"gamma": 0.05}
    solvers = [fit("classical", problem, settings={"resolution": (256, n)}) for n in (200, 400)]
    coarse, fine = (relative(solver(smooth), problem.reference(smooth)) for solver in solvers)
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("name", "change"),
    [("helmholtz", {"alpha1": 15}), ("burgers-family", {"wavenumber": [1, 2, 3, 4, 29]})],
)
def test_an_instance_beyond_the_resolution_fails(name, change):
    with pytest.raises(SolveError, match=r"resolution|too fast"):
        fit("classical", name)(instances(get_problem(name), 1)[0] | change)


def test_newton_takes_over_where_picard_stalls():
    cubic = Equation(
        axes=[Axis("x", 0, 1, 41)],
        parameters=[Parameter("c", 1, 200)],
        linear=lambda u, at, p: -u.xx,
        nonlinear=lambda u, at, p: p.c * u.value**3,
        source=lambda at, p: np.pi**2 * jnp.sin(np.pi * at.x) + p.c * jnp.sin(np.pi * at.x) ** 3,
        conditions=[Value("x", "both")],
    )
    problem = Problem(name="cubic", equation=cubic, solution=lambda at, p: np.sin(np.pi * at.x))
    solved = fit("classical", problem, settings={"resolution": 24}).solve([{"c": 1}, {"c": 200}])
    assert solved.remarks == {1: "solved by Newton"}
    assert np.abs(solved.values - np.sin(np.pi * problem.grid.T)).max() < 1e-9


def test_an_equation_of_no_special_kind():
    def exact(at, p):
        return jnp.exp(-p.a * at.t) * jnp.cos(at.x)

    equation = Equation(
        axes=[Axis("x", 0, 2, 21), Axis("t", 0, 1, 11)],
        parameters=[Parameter("a", 0.5, 2)],
        operator_parameters=["a"],
        linear=lambda u, at, p: u.t - p.a * u.xx,
        conditions=[Value("t", "low", exact), Derivative("x", "low"), Value("x", "high", exact)],
    )
    problem = Problem(name="heat", equation=equation, solution=exact)
    assert mean_error(fit("classical", problem, settings={"resolution": 14}), problem) < 1e-10
