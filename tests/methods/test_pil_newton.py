from functools import cache, partial

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import instances, mean_error, relative

from pipbench.harness import fit
from pipbench.methods.newton import ON_FULL_HEAD
from pipbench.methods.newton.tucker import compressed, expanded
from pipbench.methods.numerics.body import Body, BodySettings
from pipbench.methods.numerics.warp import Warp
from pipbench.problems import get_problem

trained = cache(partial(fit, "pil-newton"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "allowed", "near", "far"),
    [
        ("helmholtz", 1e-10, {"alpha1": 6.3}, {"alpha1": 12.0}),
        ("burgers-sine", 1e-4, {"gamma": 0.06}, {"gamma": 1e-4}),
        ("ode2", 1e-10, {"u0": 0.8}, {"gamma": 0.5, "u0": 0.5, "v0": -1.0, "epsilon": 0.5}),
    ],
)
def test_inside_just_outside_and_far_outside_the_ranges(name, allowed, near, far):
    problem, solver = get_problem(name), trained(name)
    assert mean_error(solver, problem, 16) < allowed
    assert mean_error(solver, problem, 16, problem.midpoints) < 10 * allowed
    inside = instances(problem, 1)[0]
    solved = solver.solve([inside, inside | near, inside | far])
    assert (list(solved.failures), solved.remarks[1]) == ([2], ON_FULL_HEAD)
    assert 0 not in solved.remarks
    assert relative(solved.values[1], problem.reference(inside | near)) < 100 * allowed


def test_no_viscosity_below_the_range_is_returned_wrong():
    problem, cases = get_problem("burgers-sine"), [{"gamma": g} for g in (9e-4, 7e-4, 5e-4, 3e-4)]
    solved = trained("burgers-sine").solve(cases)
    assert 0 not in solved.failures
    for row, case in enumerate(cases):
        assert (
            row in solved.failures or relative(solved.values[row], problem.reference(case)) < 5e-3
        )


def test_a_reduced_head_that_is_too_small_is_caught_by_its_residual():
    problem = get_problem("poisson")
    solved = fit("pil-newton", problem, settings={"cut": 1e-2}).solve(instances(problem, 4))
    assert len(solved.remarks) == 4
    assert relative(solved.values, problem.labels("validation").grid[:4]) < 1e-12


@given(st.floats(-0.9, 0.9), st.floats(1e-4, 1), st.floats(0, 0.99))
def test_a_warp_keeps_the_ends_and_inverts(centre, width, share):
    warp, y = Warp(centre, width, share), np.linspace(-1, 1, 21)
    assert np.allclose(warp(warp.inverse(y), np), y, atol=1e-10)
    assert (np.diff(warp.inverse(y)) > 0).all()


def test_a_warped_body_has_the_derivatives_that_autodiff_gives():
    body = Body.over(get_problem("burgers-sine").equation, BodySettings(widths=(4, 3)))
    body, point = (
        body.clone(warps=(Warp(0.1, 0.05, 0.8), Warp(-0.3, 0.2, 0.5))),
        np.array([0.13, 0.4]),
    )
    with jax.enable_x64(True):
        features = body.features(body.initial(jax.random.key(0)))
        hessian = jax.jit(jax.hessian(lambda at: features(at[None], [""])[""][:, 0]))(point)
        jet = jax.jit(lambda: features(point[None], ["xx", "xt", "tt"]))()
        for name, (i, j) in {"xx": (0, 0), "xt": (0, 1), "tt": (1, 1)}.items():
            assert relative(jet[name][:, 0], hessian[:, i, j]) < 1e-12


def test_the_tucker_form_is_used_only_where_it_is_cheaper_and_loses_nothing():
    random = np.random.RandomState(0)
    thin = (random.randn(30, 3) @ random.randn(40, 3, 4) @ random.randn(4, 20)).reshape(40, -1)
    table, amounts = compressed(thin, (30, 20), np.ones(40), 1e-12), random.randn(40)
    assert [part.shape for part in table] == [(40, 12), (3, 30), (4, 20)]
    with jax.enable_x64(True):
        assert relative(expanded(table, amounts), amounts @ thin) < 1e-13
    assert len(compressed(random.randn(40, 600), (30, 20), np.ones(40), 1e-12)) == 1
