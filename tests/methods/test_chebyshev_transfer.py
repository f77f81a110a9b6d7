import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import instances, mean_error, relative

from pipbench.harness import fit, run
from pipbench.methods.chebyshev.cheb_otl import REFITTED
from pipbench.methods.chebyshev.series import Expansion, Surrogate, extend, surrogate_of
from pipbench.problems import SolveError, get_problem

UNTRAINED = {"steps": 0}


def series_of(surrogate, terms):
    expansion, result = Expansion.empty(len(terms), len(surrogate.coefficients) - 1, 1), []
    for j, term in enumerate(terms):
        expansion, value = jax.jit(extend)(expansion, surrogate, j, jnp.array([term]))
        result.append(float(value[0]))
    return result


def test_the_series_of_t4_worked_by_hand():
    with jax.enable_x64(True):
        found = series_of(Surrogate(jnp.eye(5)[4], 0.0, 1.0), [0.3, 0.2, -0.1, 0.05])
    assert found == pytest.approx([0.3448, -0.7872, 0.2464, 0.0272], abs=1e-14)


@pytest.mark.parametrize(("function", "low", "high"), [(jnp.cos, -4, 4), (lambda u: u**-2, 0.5, 6)])
def test_the_recursion_gives_the_derivatives_in_epsilon(function, low, high):
    terms = [2.0, -0.7, 0.4, 0.3, -0.2]
    with jax.enable_x64(True):
        found = series_of(surrogate_of(function, low, high, 64), terms)
        derivative, expected = lambda e: function(sum(u * e**j for j, u in enumerate(terms))), []
        for order in range(len(terms)):
            expected.append(float(jax.jit(derivative)(0.0)) / math.factorial(order))
            derivative = jax.jacfwd(derivative)
    assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "values"), [("degree", (6, 14, 30)), ("order", (1, 3, 8))])
def test_the_error_falls_with_degree_and_order(setting, values):
    problem, loose = get_problem("ode2"), UNTRAINED | {"tolerance": 1}
    a, b, c = (
        mean_error(fit("cheb-otl", problem, settings=loose | {setting: v}), problem) for v in values
    )
    assert a > 10 * b > 100 * c


@pytest.mark.slow
def test_ablations_share_one_trained_body():
    a, b = (
        fit("cheb-otl", "ode1", budget="smoke", settings={"degree": d, "order": d}) for d in (4, 9)
    )
    assert jax.tree.all(
        jax.tree.map(
            np.array_equal,
            a.solver.first.kernel.frozen.weights,
            b.solver.first.kernel.frozen.weights,
        )
    )


@pytest.mark.slow
def test_the_authors_interval_is_refitted_or_else_fails_with_its_cause():
    authors = UNTRAINED | {"interval": (-0.9, 1), "degree": 30, "order": 20}
    refitted, plain = (
        run("cheb-otl", "reaction-diffusion", settings=authors | {"refit": refit}, out="out")
        for refit in (True, False)
    )
    leaving = int((get_problem("reaction-diffusion").labels("test").grid.max(axis=1) > 1).sum())
    assert refitted["error"]["max"] < 1e-4
    assert refitted["remarks"][REFITTED] == plain["failed_instances"] >= leaving > 0
    assert set(plain["failures"].values()) == {
        "the solution leaves the surrogate's interval; widen `interval`"
    }


def test_no_epsilon_gives_a_wrong_answer_silently():
    problem, solver = get_problem("ode1"), fit("cheb-otl", "ode1", settings=UNTRAINED)
    cases = [p | {"epsilon": e} for p in instances(problem, 3) for e in (0.8, 1.5, 3, 8, 50)]
    solved = solver.solve(cases)
    assert any("does not converge; raise `order`" in cause for cause in solved.failures.values())
    assert 0 < len(solved.failures) < len(cases)
    for row, case in enumerate(cases):
        assert (
            row in solved.failures or relative(solved.values[row], problem.reference(case)) < 1e-3
        )


def test_near_the_pole_it_refits_and_at_the_pole_it_fails():
    problem, solver = get_problem("ode2"), fit("cheb-otl", "ode2", settings=UNTRAINED)
    near = {"gamma": 2.0, "u0": 0.45, "v0": -0.3, "epsilon": 0.02}
    solved = solver.solve([near])
    assert solved.remarks == {0: REFITTED}
    assert relative(solved.values[0], problem.reference(near)) < 1e-4
    with pytest.raises(SolveError, match=r"surrogate|converge"):
        solver({"gamma": 0.5, "u0": 0.5, "v0": -1, "epsilon": 0.5})


def test_it_never_reads_labels():
    blind = replace(get_problem("poisson"), name="blind", solution=lambda at, p: 1 / 0)
    solver = fit("cheb-otl", blind, settings={"steps": 5, "widths": 96, "spread": 4})
    assert mean_error(solver, get_problem("poisson")) < 1e-9
