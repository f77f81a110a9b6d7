"""Equations on one axis. Each is `odes.py:NAME`."""

import jax.numpy as jnp
import numpy as np
from scipy.integrate import solve_bvp, solve_ivp
from scipy.special import ellipj, ellipk, j0

from pipbench.problems import (
    Axis,
    Condition,
    Derivative,
    Equation,
    Parameter,
    Perturbation,
    Problem,
    Value,
)

SIZES = {"pool": 8, "test": 8}


def integrated(rate, start, t):
    """(points, unknowns), by SciPy."""
    steps = solve_ivp(rate, (0, t.max()), start, "LSODA", dense_output=True, rtol=1e-12, atol=1e-13)
    return steps.sol(t).T


def swing(at, p):
    k = np.sin(p.angle / 2)
    return 2 * np.arcsin(k * ellipj(ellipk(k * k) - np.sqrt(p.g) * at.t, k * k)[0])


PENDULUM = Problem(
    name="long-pendulum",
    equation=Equation(
        text="u″ + g sin u = 0 for some fifteen swings, let go from rest",
        axes=[Axis("t", 0, 100, 801)],
        parameters=[Parameter("g", 0.8, 1.2), Parameter("angle", 0.5, 1.5)],
        linear=lambda u, at, p: u.tt,
        nonlinear=Perturbation("g", jnp.sin, interval=(-1.6, 1.6)),
        conditions=[Value("t", "low", lambda at, p: p.angle), Derivative("t", "low", 0)],
    ),
    solution=swing,
    accuracy=1e-12,
    **SIZES,
)

VAN_DER_POL = Problem(
    name="van-der-pol",
    equation=Equation(
        text="u″ - μ (1 - u²) u′ + u = 0, stiff, through its sudden jumps",
        axes=[Axis("t", 0, 30, 301)],
        parameters=[Parameter("mu", 8, 12)],
        linear=lambda u, at, p: u.tt + u.value,
        nonlinear=lambda u, at, p: -p.mu * (1 - u.value**2) * u.t,
        conditions=[Value("t", "low", 2), Derivative("t", "low", 0)],
    ),
    solution=lambda at, p: integrated(
        lambda t, y: [y[1], p.mu * (1 - y[0] ** 2) * y[1] - y[0]], [2, 0], at.t
    )[:, 0],
    accuracy=1e-9,
    **SIZES,
)

PREDATOR_PREY = Problem(
    name="predator-prey",
    equation=Equation(
        text="prey′ = prey (1 - a hunter), hunter′ = hunter (prey - 1)",
        axes=[Axis("t", 0, 20, 201)],
        parameters=[Parameter("a", 0.8, 1.5), Parameter("start", 1.5, 3)],
        unknowns=("prey", "hunter"),
        linear=lambda u, at, p: (u.prey.t - u.prey.value, u.hunter.t + u.hunter.value),
        nonlinear=lambda u, at, p: (
            p.a * u.prey.value * u.hunter.value,
            -u.prey.value * u.hunter.value,
        ),
        conditions=[
            Value("t", "low", lambda at, p: p.start, of="prey"),
            Value("t", "low", 1.0, of="hunter"),
        ],
    ),
    solution=lambda at, p: integrated(
        lambda t, y: [y[0] * (1 - p.a * y[1]), y[1] * (y[0] - 1)], [p.start, 1], at.t
    ),
    accuracy=1e-9,
    **SIZES,
)

GROWTH = Problem(
    name="growth",
    equation=Equation(
        text="u′ = r u, growing by up to eleven orders of magnitude",
        axes=[Axis("t", 0, 1, 101)],
        parameters=[Parameter("r", 15, 25)],
        operator_parameters=["r"],
        linear=lambda u, at, p: u.t - p.r * u.value,
        conditions=[Value("t", "low", 1)],
    ),
    solution=lambda at, p: np.exp(p.r * at.t),
    **SIZES,
)

BOUNDARY_LAYER = Problem(
    name="boundary-layer",
    equation=Equation(
        text="u′ - ε u″ = 1, with u = 0 at both ends",
        axes=[Axis("x", 0, 1, 401)],
        parameters=[Parameter("epsilon", 0.002, 0.02)],
        operator_parameters=["epsilon"],
        linear=lambda u, at, p: u.x - p.epsilon * u.xx,
        source=1,
        conditions=[Value("x", "both")],
    ),
    solution=lambda at, p: at.x - np.exp((at.x - 1) / p.epsilon),
    **SIZES,
)

BEAM = Problem(
    name="steel-beam",
    equation=Equation(
        text="EI u⁗ = q in SI units, clamped at x = 0 and free at x = 6 m",
        axes=[Axis("x", 0, 6, 61)],
        parameters=[Parameter("stiffness", 1e7, 5e7), Parameter("load", 1e3, 1e4)],
        operator_parameters=["stiffness"],
        linear=lambda u, at, p: p.stiffness * u.xxxx,
        source=lambda at, p: p.load * jnp.cos(jnp.pi * at.x / 12),
        conditions=[
            Value("x", "low"),
            Derivative("x", "low"),
            Condition("x", "high", lambda u, at, p: u.xx),
            Condition("x", "high", lambda u, at, p: u.xxx),
        ],
    ),
    solution=lambda at, p: (
        p.load
        / (p.stiffness * (np.pi / 12) ** 4)
        * (np.cos(s := np.pi * at.x / 12) - 1 + np.pi * s**2 / 4 - s**3 / 6)
    ),
    accuracy=1e-13,
    **SIZES,
)

BESSEL = Problem(
    name="bessel",
    equation=Equation(
        text="u″ + u′ / r + k² u = 0, singular at r = 0, with u′(0) = 0 and u(1) = 1",
        axes=[Axis("r", 0, 1, 201)],
        parameters=[Parameter("k", 31, 33.3)],
        operator_parameters=["k"],
        linear=lambda u, at, p: u.rr + u.r / at.r + p.k**2 * u.value,
        conditions=[Derivative("r", "low"), Value("r", "high", 1)],
    ),
    solution=lambda at, p: j0(p.k * at.r) / j0(p.k),
    accuracy=1e-13,
    **SIZES,
)


def fin_temperature(at, p):
    def slope(x, y):
        return [y[1], (p.h * (y[0] - 300) + 5e-8 * (y[0] ** 4 - 300.0**4)) / 0.02]

    def ends(low, high):
        return [low[0] - p.base, 20 * high[1] + p.h * (high[0] - 300)]

    x = np.linspace(0, 0.1, 2000)
    guess = [np.full_like(x, 500), 0 * x]
    return solve_bvp(slope, ends, x, guess, tol=1e-7, max_nodes=10**5).sol(at.x)[0]


RADIATING_FIN = Problem(
    name="radiating-fin",
    equation=Equation(
        text="A fin in kelvin and metres that radiates, with a Robin condition at its tip",
        axes=[Axis("x", 0, 0.1, 101)],
        parameters=[Parameter("h", 10, 100), Parameter("base", 600, 1200)],
        operator_parameters=["h"],
        linear=lambda u, at, p: -0.02 * u.xx + p.h * u.value,
        nonlinear=lambda u, at, p: 5e-8 * u.value**4,
        source=lambda at, p: 300 * p.h + 5e-8 * 300.0**4,
        conditions=[
            Value("x", "low", lambda at, p: p.base),
            Condition(
                "x", "high", lambda u, at, p: 20 * u.n + p.h * u.value, lambda at, p: 300 * p.h
            ),
        ],
    ),
    solution=fin_temperature,
    accuracy=1e-9,
    **SIZES,
)
