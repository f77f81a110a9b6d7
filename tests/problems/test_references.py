"""Each reference against something independent, and against the equation that methods receive."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import PAPERS, instances, relative

from pipbench.harness import fit
from pipbench.problems import SolveError, get_problem
from pipbench.problems.references.consistency import mismatches
from pipbench.problems.references.pseudospectral import Resolution, periodic_burgers_solution


@pytest.mark.parametrize("name", PAPERS)
def test_reference_satisfies_the_equation_and_every_condition(name):
    problem = get_problem(name)
    for vector in problem.instances("test")[:2]:
        found = mismatches(problem, vector)
        assert len(found) == 1 + len(problem.equation.faces)
        assert max(found.values()) < 1e-5, found


def test_the_papers_printed_helmholtz_equation_would_be_caught():
    problem = get_problem("helmholtz")
    squared = replace(
        problem.equation, linear=lambda u, at, p: u.xx + u.yy, nonlinear=lambda u, at, p: u.value**2
    )
    assert (
        mismatches(replace(problem, equation=squared), np.array([1.0, 1.0]))["the equation"] > 1e-2
    )


@pytest.mark.parametrize(
    ("name", "parameters", "point", "expected"),
    [
        ("poisson", {"omega1": 0.5, "omega2": 1.5}, [np.pi], 1 - 1 - 0.1 * np.pi),
        ("helmholtz", {"alpha1": 1, "alpha2": 3}, [0.25, 0.5], -(0.5**0.5)),
        ("reaction-diffusion", {"amplitude": 2, "omega": np.pi, "offset": 0.2}, [0.5, 0.5], -0.3),
    ],
)
def test_closed_forms_at_a_point_worked_by_hand(name, parameters, point, expected):
    assert get_problem(name).reference(parameters, [point]) == pytest.approx([expected], abs=1e-14)


def test_burgers_slope_is_the_one_published_by_basdevant_et_al():
    h, t = 1e-6, 1.6037 / np.pi
    left, right = get_problem("burgers-sine").reference({"gamma": 0.01 / np.pi}, [[-h, t], [h, t]])
    assert (right - left) / (2 * h) == pytest.approx(-152.00516, abs=2e-5)


def test_cole_hopf_agrees_with_a_fourier_solver():
    problem = get_problem("burgers-sine")
    solver = fit("classical", problem, settings={"scheme": "general", "resolution": (1024, 5000)})
    for gamma in (0.008, 0.05):
        assert relative(solver({"gamma": gamma}), problem.reference({"gamma": gamma})) < 1e-11


def test_cole_hopf_is_finite_and_bounded_at_the_lowest_viscosity():
    values = get_problem("burgers-sine").reference({"gamma": 0.001})
    assert np.abs(values).max() == pytest.approx(1, abs=1e-12)


@pytest.mark.slow
def test_burgers_family_agrees_with_a_finer_run_and_a_second_solver():
    problem = get_problem("burgers-family")
    vectors = problem.instances("test")
    strongest = problem.equation.space.unpack(
        vectors[np.argmax(np.abs(vectors[:, :5]).sum(axis=1))]
    )
    finer = periodic_burgers_solution(problem.equation, lambda p: 4, (Resolution(3072, 6000),))
    second = fit("classical", problem, settings={"scheme": "general", "resolution": (1536, 3000)})
    points = np.concatenate([problem.grid, problem.midpoints])
    reference = problem.reference(strongest, points)
    assert relative(reference, replace(problem, solution=finer).reference(strongest, points)) < 1e-7
    assert relative(reference, second(strongest, points)) < 1e-7


@pytest.mark.slow
def test_burgers_family_is_as_accurate_at_its_lower_resolutions():
    problem = get_problem("burgers-family")
    finer = periodic_burgers_solution(problem.equation, lambda p: 4, (Resolution(1536, 4000),))
    for p in instances(problem, 8, "test"):
        assert relative(problem.reference(p), replace(problem, solution=finer).reference(p)) < 1e-7


ACCELERATIONS = {
    "ode1": lambda t, u, v, p: (
        p["gamma"] * np.cos(p["omega"] * t) - v - 2 * u - p["epsilon"] * np.cos(u)
    ),
    "ode2": lambda t, u, v, p: p["gamma"] - np.exp(-t) - 2 * v - u - p["epsilon"] / u**2,
}


@pytest.mark.parametrize("name", ACCELERATIONS)
def test_odes_agree_with_an_implicit_solver_on_the_equation_typed_again(name):
    problem = get_problem(name)
    for p in instances(problem, 2, "test"):
        other = solve_ivp(
            lambda t, y, p: [y[1], ACCELERATIONS[name](t, *y, p)],
            (0, 5),
            [p["u0"], p["v0"]],
            "Radau",
            problem.grid[:, 0],
            args=(p,),
            rtol=1e-12,
            atol=1e-13,
        )
        assert relative(problem.reference(p), other.y[0]) < 1e-11


def test_a_collapsing_solution_raises():
    with pytest.raises(SolveError, match="singular"):
        get_problem("ode2").reference({"gamma": 0.5, "u0": 0.5, "v0": -1, "epsilon": 0.5})
