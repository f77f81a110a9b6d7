"""A forced, damped oscillator with a cosine nonlinearity (Rao and Protopapas, arXiv:2605.01634).

The form is the authors'; the fixed coefficients and the ranges are ours.
"""

import jax.numpy as jnp

from pipbench.problems import Axis, Derivative, Equation, Parameter, Perturbation, Problem, Value
from pipbench.problems.references.runge_kutta import initial_value_solution

EQUATION = Equation(
    text="u″ + u′ + 2u + ε cos(u) = γ cos(ωt) on [0, 5], u(0) = u₀, u′(0) = v₀",
    axes=[Axis("t", 0, 5, 201)],
    parameters=[
        Parameter("gamma", 0.5, 3),
        Parameter("omega", 0.5, 3),
        Parameter("u0", -3, 3),
        Parameter("v0", -1, 1),
        Parameter("epsilon", 0.1, 0.5),
    ],
    linear=lambda u, at, p: u.tt + u.t + 2 * u.value,
    nonlinear=Perturbation("epsilon", jnp.cos, interval=(-4, 4)),
    source=lambda at, p: p.gamma * jnp.cos(p.omega * at.t),
    conditions=[Value("t", "low", lambda at, p: p.u0), Derivative("t", "low", lambda at, p: p.v0)],
)

PROBLEM = Problem(
    name="ode1",
    equation=EQUATION,
    solution=initial_value_solution(EQUATION),
    pool=32,
    test=100,
    out_of_range={"gamma": (3, 3.625), "omega": (3, 3.625), "epsilon": (0.5, 0.6)},
    accuracy=1e-11,
    slow=True,
)
