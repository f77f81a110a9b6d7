"""The Allen-Cahn equation, a family of ours after Raissi et al. (2019).

Fronts of width sqrt(2 epsilon / rho) form where the initial state changes sign.
"""

from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Equation, Parameter, Periodic, Problem, Value
from pipbench.problems.schemes.reaction import ReactionScheme
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.statement.symbols import Named


def initial(at: Named, p: Named) -> Any:
    hump = jnp.sin(jnp.pi * at.x / 2) ** 2 * jnp.cos(jnp.pi * at.x)
    return p.amplitude * hump + p.tilt * jnp.sin(jnp.pi * at.x)


EQUATION = Equation(
    text="u_t = ε u_xx + ρ (u - u³) on [-1, 1] × [0, 1], periodic, "
    "u(x, 0) = A sin²(πx/2) cos(πx) + b sin(πx)",
    axes=[Axis("x", -1, 1, 257), Axis("t", 0, 1, 21)],
    parameters=[
        Parameter("epsilon", 1e-4, 1e-3),
        Parameter("rho", 3, 5),
        Parameter("amplitude", 0.8, 1),
        Parameter("tilt", -0.2, 0.2),
    ],
    operator_parameters=["epsilon"],
    linear=lambda u, at, p: u.t - p.epsilon * u.xx,
    nonlinear=lambda u, at, p: p.rho * (u.value**3 - u.value),
    conditions=[Value("t", "low", initial), Periodic("x")],
)

PROBLEM = Problem(
    name="allen-cahn",
    equation=EQUATION,
    solution=Refinement(ReactionScheme, EQUATION, ReactionScheme.LADDER, agreement=1e-7),
    pool=1024,
    test=64,
    out_of_range={"epsilon": (7.5e-5, 1e-4), "rho": (5, 5.5)},
    score_start=False,
    accuracy=1e-7,
    slow=True,
    threads=None,
    training_limit=180.0,
)
