"""A round plate that radiates, heated at one spot and through an off-centre hole."""

from typing import Any

import jax.numpy as jnp

from pipbench.problems import Axis, Condition, Disc, Equation, Parameter, Problem, Region, Value
from pipbench.problems.schemes.annulus import AnnulusScheme
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.statement.symbols import Named


def heating(at: Named, p: Named) -> Any:
    right, up = at.x - 0.7 * jnp.cos(p.angle), at.y - 0.7 * jnp.sin(p.angle)
    return p.power * jnp.exp(-(right**2 + up**2) / 0.15**2)


EQUATION = Equation(
    text="-∇²u + σu⁴ = P exp(-|x - c|²/0.15²) on the unit disc less a hole, u = 0 on the rim, "
    "uₙ + Bi (u - 1) = 0 on the hole",
    axes=[Axis("x", -1, 1, 64), Axis("y", -1, 1, 64)],
    region=Region(Disc((0, 0), 1, "rim"), holes=[Disc((0.2, 0.1), 0.3, "hole")]),
    parameters=[
        Parameter("biot", 0.5, 20),
        Parameter("sigma", 0, 4),
        Parameter("angle", -jnp.pi, jnp.pi),
        Parameter("power", 5, 25),
    ],
    operator_parameters=["biot"],
    linear=lambda u, at, p: -u.xx - u.yy,
    nonlinear=lambda u, at, p: p.sigma * u.value**4,
    source=heating,
    conditions=[
        Value("rim"),
        Condition(
            "hole", term=lambda u, at, p: u.n + p.biot * u.value, target=lambda at, p: p.biot
        ),
    ],
)

PROBLEM = Problem(
    name="plate",
    equation=EQUATION,
    solution=Refinement(AnnulusScheme, EQUATION, AnnulusScheme.LADDER[1:], agreement=1e-7),
    pool=1024,
    test=64,
    out_of_range={"biot": (20, 25), "sigma": (4, 5), "power": (25, 30)},
    accuracy=1e-7,
    slow=True,
    threads=None,
    training_limit=180.0,
)
