"""Users' equations on which a solver could be wrong without noticing, or fail needlessly."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from stated import posed
from support import mean_error

from pipbench.harness import fit
from pipbench.methods.classical.burgers import is_periodic_burgers
from pipbench.problems import (
    Axis,
    Derivative,
    Periodic,
    Perturbation,
    Value,
    get_problem,
)

SMALL = {"widths": 64, "samples": 0}


def test_a_layer_that_a_fit_would_give_up_is_resolved_or_failed():
    layer = posed(
        lambda at, p: at.x,
        operator_parameters=["a"],
        linear=lambda u, at, p: 1e5 * p.a * u.x - u.xx,
        source=lambda at, p: 1e5 * p.a,
        conditions=[Value("x", "both")],
    )
    assert fit("pil-newton", layer, settings=SMALL).solve([{"a": 1.0}]).failures
    x = 1 - np.array([0.5, 3e-5, 1e-5, 0])
    found = fit("classical", layer)({"a": 1.0}, x)
    assert found == pytest.approx(x - np.exp(1e5 * (x - 1)), abs=1e-5)


def test_a_singular_linear_part_is_solved_by_classical_and_failed_by_the_series():
    def exact(at, p):
        return p.a + 0.1 * jnp.cos(np.pi * at.x)

    problem = posed(
        exact,
        linear=lambda u, at, p: -u.xx,
        nonlinear=Perturbation(0.1, lambda u: u**3, (-1, 3)),
        source=lambda at, p: 0.1 * np.pi**2 * jnp.cos(np.pi * at.x) + 0.1 * exact(at, p) ** 3,
        conditions=[Derivative("x", "both")],
    )
    assert mean_error(fit("classical", problem, settings={"resolution": 20}), problem) < 1e-9
    assert (
        fit("cheb-otl", problem, settings={"steps": 0, "widths": 64}).solve([{"a": 1.5}]).failures
    )


def test_a_coefficient_that_is_singular_on_a_face_and_a_term_that_is_singular_at_zero():
    def exact(at, p):
        return p.a + at.x**2

    problem = posed(
        exact,
        linear=lambda u, at, p: u.xx + u.x / at.x,
        nonlinear=lambda u, at, p: -jnp.log(u.value),
        source=lambda at, p: 4 - jnp.log(exact(at, p)),
        conditions=[Derivative("x", "low"), Value("x", "high", exact)],
    )
    assert mean_error(fit("pil-newton", problem, settings=SMALL), problem) < 1e-8


def test_three_axes_at_the_defaults():
    def exact(at, p):
        return jnp.sin(p.a * at.x) * jnp.sin(at.y) * jnp.exp(-(1 + p.a**2) * at.t)

    problem = posed(
        exact,
        axes=[Axis(name, 0, 1, 6) for name in "xyt"],
        linear=lambda u, at, p: u.t - u.xx - u.yy,
        conditions=[Value("t", "low", exact), Value("x", "both", exact), Value("y", "both", exact)],
    )
    assert mean_error(fit("pil-newton", problem), problem) < 1e-4


@pytest.mark.parametrize(
    "change",
    [
        {"linear": lambda u, at, p: 20 * p.gamma * u.t - 0.01 * u.xx},
        {"nonlinear": lambda u, at, p: 20 * p.gamma * u.value * u.x},
        {
            "conditions": [
                Value("x", "both"),
                Value("t", "low", lambda at, p: (1 - at.x**2) * (at.x + 0.05 - p.gamma)),
            ]
        },
    ],
)
def test_what_is_burgers_at_one_parameter_value_is_not_taken_for_it(change):
    assert not is_periodic_burgers(replace(get_problem("burgers-sine").equation, **change))


def test_a_quickly_varying_source_is_sampled_finely_enough():
    def exact(at, p):
        return p.a / 20 * jnp.sin(20 * np.pi * at.x) * jnp.cos(30 * at.t)

    def source(at, p):
        u_t = -1.5 * p.a * jnp.sin(20 * np.pi * at.x) * jnp.sin(30 * at.t)
        u_x = np.pi * p.a * jnp.cos(20 * np.pi * at.x) * jnp.cos(30 * at.t)
        return u_t + exact(at, p) * (u_x + 0.01 * (20 * np.pi) ** 2)

    problem = posed(
        exact,
        axes=[Axis("x", 0, 1, 33), Axis("t", 0, 1, 11)],
        linear=lambda u, at, p: u.t - 0.01 * u.xx,
        nonlinear=lambda u, at, p: u.value * u.x,
        source=source,
        conditions=[Value("t", "low", exact), Periodic("x")],
    )
    fourier = fit("classical", problem, settings={"scheme": "general", "resolution": (128, 512)})
    assert mean_error(fourier, problem) < 1e-5
