"""Poisson's equation on a line (Wong et al., arXiv:2604.21761, equation 5)."""

from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Equation, Parameter, Problem, Value
from pipbench.problems.statement.symbols import Named


def exact(at: Named, p: Named) -> Any:
    return jnp.sin(p.omega1 * at.x) + jnp.sin(p.omega2 * at.x) - 0.1 * at.x


def source(at: Named, p: Named) -> Any:
    return -(p.omega1**2) * jnp.sin(p.omega1 * at.x) - p.omega2**2 * jnp.sin(p.omega2 * at.x)


PROBLEM = Problem(
    name="poisson",
    equation=Equation(
        text="u_xx = h on [-10, 10], where u = sin(ω₁x) + sin(ω₂x) - 0.1x",
        axes=[Axis("x", -10, 10, 201)],
        parameters=[Parameter("omega1", 0, 1), Parameter("omega2", 0, 2)],
        linear=lambda u, at, p: u.xx,
        source=source,
        conditions=[Value("x", "both", exact)],
    ),
    solution=exact,
    pool=32,
    test=68,
    out_of_range={"omega1": (1, 1.25), "omega2": (2, 2.5)},
)
