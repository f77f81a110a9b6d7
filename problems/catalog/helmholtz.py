"""The Helmholtz equation on a square (Wong et al., arXiv:2604.21761, equation 6).

The paper prints u^2 and puts the source's prefactor on the solution too. Its source term fits
only the linear form used here.
"""

from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Equation, Parameter, Problem, Value
from pipbench.problems.statement.symbols import Named


def exact(at: Named, p: Named) -> Any:
    return jnp.sin(p.alpha1 * jnp.pi * at.x) * jnp.sin(p.alpha2 * jnp.pi * at.y)


def source(at: Named, p: Named) -> Any:
    return (1 - (p.alpha1 * jnp.pi) ** 2 - (p.alpha2 * jnp.pi) ** 2) * exact(at, p)


PROBLEM = Problem(
    name="helmholtz",
    equation=Equation(
        text="u_xx + u_yy + u = h on [-1, 1]², where u = sin(α₁πx) sin(α₂πy)",
        axes=[Axis("x", -1, 1, 64), Axis("y", -1, 1, 64)],
        parameters=[Parameter("alpha1", 0, 6), Parameter("alpha2", 0, 6)],
        linear=lambda u, at, p: u.xx + u.yy + u.value,
        source=source,
        conditions=[Value("x", "both", exact), Value("y", "both", exact)],
    ),
    solution=exact,
    pool=32,
    test=68,
    out_of_range={"alpha1": (6, 7.5), "alpha2": (6, 7.5)},
)
