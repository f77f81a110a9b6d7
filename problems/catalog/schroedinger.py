"""The focusing cubic Schroedinger equation, a family of ours after Raissi et al. (2019).

It is stated for the real and imaginary parts of h = u + i v. The pulse narrows and recovers.
"""

from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Equation, Parameter, Periodic, Problem, Value
from pipbench.problems.schemes.dispersion import DispersionScheme
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.statement.symbols import Named


def pulse(at: Named, p: Named) -> Any:
    s = 16 / jnp.pi * jnp.sin(jnp.pi * at.x / 16)
    return p.amplitude / jnp.cosh(s / p.width) * jnp.exp(1j * p.chirp * jnp.tanh(s) ** 2)


def focusing(h: Any, at: Named, p: Named) -> Any:
    power = h.u.value**2 + h.v.value**2
    return power * h.v.value, -power * h.u.value


EQUATION = Equation(
    text="i h_t + h_xx/2 + |h|² h = 0 on [-8, 8] × [0, π/2], periodic, h = u + iv, "
    "h(x, 0) = A sech(s/w) exp(ic tanh² s), s = (16/π) sin(πx/16)",
    axes=[Axis("x", -8, 8, 129), Axis("t", 0, jnp.pi / 2, 41)],
    parameters=[
        Parameter("amplitude", 1.5, 2.2),
        Parameter("width", 0.9, 1.1),
        Parameter("chirp", -0.3, 0.3),
    ],
    unknowns=("u", "v"),
    linear=lambda h, at, p: (h.u.t + h.v.xx / 2, h.v.t - h.u.xx / 2),
    nonlinear=focusing,
    conditions=[
        Value("t", "low", lambda at, p: pulse(at, p).real, of="u"),
        Value("t", "low", lambda at, p: pulse(at, p).imag, of="v"),
        Periodic("x"),
    ],
)

PROBLEM = Problem(
    name="schroedinger",
    equation=EQUATION,
    solution=Refinement(DispersionScheme, EQUATION, DispersionScheme.LADDER[1:], agreement=2e-7),
    pool=1024,
    test=64,
    out_of_range={"amplitude": (2.2, 2.375)},
    score_start=False,
    accuracy=1e-7,
    slow=True,
    threads=None,
    training_limit=180.0,
)
