"""Forced flow on a torus from a random vorticity, a family of ours after Li et al. (2021)."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from pipbench.problems import Axis, Equation, Parameter, Periodic, Pin, Problem, Value
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.schemes.vorticity import VorticityScheme
from pipbench.problems.statement.symbols import Named

I, J = np.arange(4), np.arange(-3, 4)  # noqa: E741
SIZES = 1 / np.maximum(np.add.outer(I**2, J**2), 1)


def initial(at: Named, p: Named) -> Any:
    """The 24 pairs (i, j) are those after (0, 0). The sum is split into factors in x and in y."""
    a, b = (SIZES * jnp.pad(amounts, (4, 0)).reshape(4, 7) for amounts in (p.a, p.b))
    x, y = 2 * np.pi * I * at.x, 2 * np.pi * J * at.y
    with_cosine, with_sine = jnp.cos(x) @ a + jnp.sin(x) @ b, jnp.cos(x) @ b - jnp.sin(x) @ a
    return with_cosine @ jnp.cos(y) + with_sine @ jnp.sin(y)


def forcing(at: Named, p: Named) -> Any:
    x, y = 2 * np.pi * at.x, 2 * np.pi * at.y + np.pi / 4
    return 0.1 * np.sqrt(2) * (jnp.sin(x) * jnp.cos(y) + jnp.cos(x) * jnp.sin(y))


EQUATION = Equation(
    text="w_t + ψ_y w_x - ψ_x w_y = ∇²w/1000 + 0.1 (sin + cos)(2π(x + y)), -∇²ψ = w "
    "on [0, 1]² × [0, 5], periodic, from 24 random modes",
    axes=[Axis("x", 0, 1, 49), Axis("y", 0, 1, 49), Axis("t", 0, 5, 6)],
    parameters=[Parameter("a", -1, 1, size=24), Parameter("b", -1, 1, size=24)],
    unknowns=("w", "psi"),
    scored=("w",),
    linear=lambda u, at, p: (u.w.t - (u.w.xx + u.w.yy) / 1000, -u.psi.xx - u.psi.yy - u.w.value),
    nonlinear=lambda u, at, p: (u.psi.y * u.w.x - u.psi.x * u.w.y, 0.0),
    source=(forcing, 0.0),
    conditions=[
        Value("t", "low", initial, of="w"),
        Periodic("x"),
        Periodic("y"),
        Pin({"x": 0, "y": 0}, of="psi"),
    ],
    inputs={"initial": initial},
)

PROBLEM = Problem(
    name="vorticity",
    equation=EQUATION,
    solution=Refinement(VorticityScheme, EQUATION, VorticityScheme.LADDER[1:], agreement=1e-6),
    pool=1024,
    test=64,
    out_of_range={"a": (-1.25, 1.25), "b": (-1.25, 1.25)},
    score_start=False,
    accuracy=1e-7,
    slow=True,
    threads=None,
    training_limit=360.0,
)
