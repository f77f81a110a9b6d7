"""Diffusion with a saturating reaction (Rao and Protopapas, arXiv:2605.01634).

The equation and the 32 test cases are those of the authors' code. The interval is wider than
their [-0.9, 1], because solutions reach 1.3.
"""

from itertools import product
from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Equation, Parameter, Perturbation, Problem, Value
from pipbench.problems.statement.symbols import Named

REACTION = Perturbation(0.5, lambda u: 0.2 * u - u / (1 + u), interval=(-0.5, 1.5))


def exact(at: Named, p: Named) -> Any:
    return p.amplitude * at.x * (at.x - 1) * jnp.sin(p.omega * at.t) + p.offset


def source(at: Named, p: Named) -> Any:
    u_t = p.amplitude * at.x * (at.x - 1) * p.omega * jnp.cos(p.omega * at.t)
    u_xx = 2 * p.amplitude * jnp.sin(p.omega * at.t)
    return u_t - u_xx + REACTION.strength(p) * REACTION.function(exact(at, p))


def offset(at: Named, p: Named) -> Any:
    return p.offset


PROBLEM = Problem(
    name="reaction-diffusion",
    equation=Equation(
        text="u_t - u_xx - 0.5 (u/(1 + u) - 0.2u) = f on [0, 1]², where u = A x(x - 1) sin(ωt) + b",
        axes=[Axis("x", 0, 1, 61), Axis("t", 0, 1, 61)],
        parameters=[
            Parameter("amplitude", 1, 2),
            Parameter("omega", jnp.pi, 4 * jnp.pi),
            Parameter("offset", 0.2, 0.8),
        ],
        linear=lambda u, at, p: u.t - u.xx,
        nonlinear=REACTION,
        source=source,
        conditions=[Value("t", "low", offset), Value("x", "both", offset)],
    ),
    solution=exact,
    pool=32,
    test=[
        {"amplitude": amplitude, "omega": multiple * jnp.pi, "offset": level}
        for amplitude, multiple, level in product((1, 2), (1, 2, 3, 4), (0.2, 0.4, 0.6, 0.8))
    ],
    out_of_range={"amplitude": (2, 2.25), "omega": (4 * jnp.pi, 4.75 * jnp.pi)},
)
