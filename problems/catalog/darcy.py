"""Darcy flow through a random, smooth medium, a family of ours after Li et al. (2021)."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from pipbench.problems import Axis, Equation, Parameter, Problem, Value
from pipbench.problems.schemes.diffusion import DiffusionScheme
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.statement.symbols import Named

WAVENUMBERS = np.pi * np.arange(8)
SIZES = 25 / (np.add.outer(WAVENUMBERS**2, WAVENUMBERS**2) + 9)


def log_a_and_slopes(at: Named, p: Named) -> tuple[Any, Any, Any]:
    amounts = SIZES * jnp.pad(p.xi, (1, 0)).reshape(8, 8)
    x, y = (jnp.cos(WAVENUMBERS * place) for place in (at.x, at.y))
    x_slope, y_slope = (-WAVENUMBERS * jnp.sin(WAVENUMBERS * place) for place in (at.x, at.y))
    return x @ amounts @ y, x_slope @ amounts @ y, x @ amounts @ y_slope


def diffusion(u: Any, at: Named, p: Named) -> Any:
    log_a, x_slope, y_slope = log_a_and_slopes(at, p)
    return -jnp.exp(log_a) * (u.xx + u.yy + x_slope * u.x + y_slope * u.y)


EQUATION = Equation(
    text="-div(a grad u) = 1 on [0, 1]², u = 0 around it, "
    "log a = Σ 25 ξᵢⱼ cos(iπx) cos(jπy) / (π²(i² + j²) + 9)",
    axes=[Axis("x", 0, 1, 65), Axis("y", 0, 1, 65)],
    parameters=[Parameter("xi", -1, 1, size=63)],
    operator_parameters=["xi"],
    linear=diffusion,
    source=1.0,
    conditions=[Value("x", "both"), Value("y", "both")],
    inputs={"log_a": lambda at, p: log_a_and_slopes(at, p)[0]},
)

PROBLEM = Problem(
    name="darcy",
    equation=EQUATION,
    solution=Refinement(DiffusionScheme, EQUATION, DiffusionScheme.LADDER[2:], agreement=1e-7),
    pool=1024,
    test=64,
    out_of_range={"xi": (-1.25, 1.25)},
    accuracy=1e-7,
    slow=True,
    threads=None,
    training_limit=180.0,
)
