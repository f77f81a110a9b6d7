"""Forced periodic Burgers' equation (Wong et al., arXiv:2604.21761, equation 8).

The paper divides the wavenumber by 6, which is not periodic on [0, 1]; the same group's earlier
code divides by 1, as we do. The paper also perturbs some initial states; we do not.
"""

from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Equation, Parameter, Periodic, Problem, Value
from pipbench.problems.references.pseudospectral import periodic_burgers_solution
from pipbench.problems.statement.symbols import Named


def forcing(at: Named, p: Named) -> Any:
    angle = p.omega * at.t + 2 * jnp.pi * p.wavenumber * at.x + p.phase
    return jnp.sum(p.amplitude * jnp.sin(angle))


EQUATION = Equation(
    text="u_t + u u_x - 0.005 u_xx = h on [0, 1] × [0, 0.5], periodic, u(x, 0) = h(x, 0), "
    "h = Σ Aⱼ sin(ωⱼt + 2πlⱼx + φⱼ)",
    axes=[Axis("x", 0, 1, 51), Axis("t", 0, 0.5, 26)],
    parameters=[
        Parameter("amplitude", -0.8, 0.8, size=5),
        Parameter("omega", -2, 2, size=5),
        Parameter("wavenumber", 0, 4, size=5, integer=True),
        Parameter("phase", -jnp.pi, jnp.pi, size=5),
    ],
    linear=lambda u, at, p: u.t - 0.005 * u.xx,
    nonlinear=lambda u, at, p: u.value * u.x,
    source=forcing,
    conditions=[Value("t", "low", forcing), Periodic("x")],
)

PROBLEM = Problem(
    name="burgers-family",
    equation=EQUATION,
    solution=periodic_burgers_solution(EQUATION, lambda p: int(max(abs(p.wavenumber)))),
    pool=240,
    test=240,
    out_of_range={"amplitude": (-1, 1), "omega": (-2.5, 2.5), "wavenumber": (0, 5)},
    accuracy=1e-7,
    slow=True,
    threads=None,
    training_limit=600.0,
)
