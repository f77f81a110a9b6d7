from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from support import EXAMPLE_PROBLEM, FRONTIER, PAPERS, instances, mean_error, relative

from pipbench.harness import fit
from pipbench.leaderboard.published import read_records
from pipbench.methods import get_method
from pipbench.methods.classical.targets import settings_by_target
from pipbench.problems import (
    Axis,
    Derivative,
    Equation,
    InputError,
    Parameter,
    Problem,
    SolveError,
    Value,
    get_problem,
)

SLOW, COARSE = pytest.mark.slow, {"target": 1e-3}


@pytest.mark.parametrize("name", [*PAPERS, *(pytest.param(n, marks=SLOW) for n in FRONTIER)])
def test_the_default_is_accurate_without_the_reference(name):
    problem, settings = get_problem(name), get_method("classical").defaults(name, "standard")
    blind = replace(problem, name="blind", solution=lambda at, p: 1 / 0)
    solver = fit("classical", blind, settings=settings | {"target": 0})
    allowed = 1e-4 if "burgers" in name or name in FRONTIER else 1e-8
    assert mean_error(solver, problem, 3) < allowed
    assert mean_error(solver, problem, 3, problem.midpoints[::7]) < allowed


@pytest.mark.parametrize("name", PAPERS + FRONTIER)
def test_every_target_that_the_reference_can_judge_has_a_setting(name):
    wanted = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6][: 5 if name == "cavity" else None]
    assert list(settings_by_target(name)) == wanted


def test_the_published_runs_reach_their_targets_in_and_out_of_range():
    runs = [r for r in read_records() if r.method == "classical" and r.settings.get("target")]
    assert len({(run.problem, run.settings["target"]) for run in runs}) == 13 * 6 - 1
    for run in runs:
        # The listed test set of reaction-diffusion has its ranges' corners, and so is harder.
        slack = 1.25 if run.problem == "reaction-diffusion" else 1
        assert run.error.mean <= slack * run.settings["target"], run.command
        assert run.error.out_of_range <= run.settings["target"], run.command


def test_a_target_on_a_users_problem_picks_its_own_resolution():
    problem = get_problem(EXAMPLE_PROBLEM)
    assert mean_error(fit("classical", problem, settings={"target": 1e-6}), problem) < 1e-6


def test_beyond_the_ranges_a_target_is_still_met():
    problem, solver = get_problem("burgers-sine"), fit("classical", "burgers-sine", settings=COARSE)
    solved = solver.solve(cases := [{"gamma": 0.02}, {"gamma": 8e-4}])
    assert list(solved.remarks) == [1]
    assert relative(solved.values[1], problem.reference(cases[1])) < 1e-3


def test_a_batch_on_all_cores_gives_each_instance_its_own_answer():
    solver, cases = fit("classical", "burgers-sine"), instances(get_problem("burgers-sine"), 33)
    alone = np.array([solver(case) for case in cases])
    for _ in range(2):  # The first compiles, on one core.
        np.testing.assert_allclose(solver.batch(cases), alone, atol=1e-13)


def test_time_stepping_is_of_fourth_order():
    problem, smooth = get_problem("burgers-sine"), {"gamma": 0.05}
    solvers = [
        fit("classical", problem, settings={"scheme": "general", "resolution": (256, steps)})
        for steps in (200, 400)
    ]
    coarse, fine = (relative(solver(smooth), problem.reference(smooth)) for solver in solvers)
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.3)


def test_slabs_converge_at_fourth_order():
    problem = get_problem("burgers-family")
    gentle = instances(problem, 1)[0]
    gentle["amplitude"] = gentle["amplitude"] / 4
    slabs = {"scheme": "slabs", "tolerance": 1e-9}
    solvers = [
        fit("classical", problem, settings=slabs | {"resolution": (256, n)}) for n in (50, 100)
    ]
    coarse, fine = (relative(solver(gentle), problem.reference(gentle)) for solver in solvers)
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.5)


def test_slabs_are_refused_where_they_cannot_work():
    with pytest.raises(InputError, match="periodic"):
        fit("classical", "helmholtz", settings={"scheme": "slabs", "resolution": 10})


@pytest.mark.parametrize(
    ("name", "settings", "change"),
    [
        ("helmholtz", {}, {"alpha1": 15}),
        ("burgers-family", {"resolution": (100, 25)}, {"wavenumber": [1, 2, 3, 4, 29]}),
    ],
)
def test_an_instance_beyond_the_resolution_fails(name, settings, change):
    with pytest.raises(SolveError, match="resolution"):
        fit("classical", name, settings=settings)(instances(get_problem(name), 1)[0] | change)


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
