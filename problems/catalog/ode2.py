"""An oscillator with an inverse-square nonlinearity (Rao and Protopapas, arXiv:2605.01634).

The form and the interval are the authors'; the fixed coefficients and the ranges are ours.
Outside these ranges a solution can collapse onto the pole at u = 0 in finite time.
"""

import jax.numpy as jnp

from pipbench.problems import Axis, Derivative, Equation, Parameter, Perturbation, Problem, Value
from pipbench.problems.references.runge_kutta import initial_value_solution

EQUATION = Equation(
    text="u″ + 2u′ + u + ε/u² = γ - exp(-t) on [0, 5], u(0) = u₀, u′(0) = v₀",
    axes=[Axis("t", 0, 5, 201)],
    parameters=[
        Parameter("gamma", 2, 4),
        Parameter("u0", 1, 3),
        Parameter("v0", -0.5, 0.5),
        Parameter("epsilon", 0.1, 0.5),
    ],
    linear=lambda u, at, p: u.tt + 2 * u.t + u.value,
    nonlinear=Perturbation("epsilon", lambda u: 1 / u**2, interval=(0.5, 6)),
    source=lambda at, p: p.gamma - jnp.exp(-at.t),
    conditions=[Value("t", "low", lambda at, p: p.u0), Derivative("t", "low", lambda at, p: p.v0)],
)

PROBLEM = Problem(
    name="ode2",
    equation=EQUATION,
    solution=initial_value_solution(EQUATION),
    pool=32,
    test=100,
    out_of_range={"u0": (0.9, 1), "epsilon": (0.5, 0.6)},
    accuracy=1e-11,
    slow=True,
)
