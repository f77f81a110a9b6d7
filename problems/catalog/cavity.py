"""Steady flow in a square cavity whose top and bottom slide, slowing smoothly to the corners.

The solution is the one that is reached by raising the Reynolds number from 100.
"""

from typing import Any

from pipbench.problems import Axis, Equation, Parameter, Pin, Problem, Value
from pipbench.problems.schemes.cavity import CavityScheme
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.statement.symbols import Named


def bump(at: Named) -> Any:
    return 16 * at.x**2 * (1 - at.x) ** 2


EQUATION = Equation(
    text="(u·∇)u + ∇p = ∇²u/Re, ∇·u = 0 on [0, 1]²; with b = 16x²(1 - x)², the top moves at "
    "b (1 + s(2x - 1)) and the bottom at βb",
    axes=[Axis("x", 0, 1, 65), Axis("y", 0, 1, 65)],
    parameters=[
        Parameter("reynolds", 100, 1000),
        Parameter("skew", -0.5, 0.5),
        Parameter("bottom", -1, 0),
    ],
    operator_parameters=["reynolds"],
    unknowns=("u", "v", "p"),
    scored=("u", "v"),
    linear=lambda w, at, p: (
        w.p.x - (w.u.xx + w.u.yy) / p.reynolds,
        w.p.y - (w.v.xx + w.v.yy) / p.reynolds,
        w.u.x + w.v.y,
    ),
    nonlinear=lambda w, at, p: (
        w.u.value * w.u.x + w.v.value * w.u.y,
        w.u.value * w.v.x + w.v.value * w.v.y,
        0.0,
    ),
    conditions=[
        Value("y", "high", lambda at, p: bump(at) * (1 + p.skew * (2 * at.x - 1)), of="u"),
        Value("y", "low", lambda at, p: p.bottom * bump(at), of="u"),
        Value("x", "both", of="u"),
        Value("x", "both", of="v"),
        Value("y", "both", of="v"),
        Pin({"x": 0.5, "y": 0.5}, of="p"),
    ],
)

PROBLEM = Problem(
    name="cavity",
    equation=EQUATION,
    solution=Refinement(CavityScheme, EQUATION, CavityScheme.LADDER[1:], agreement=5e-6),
    pool=1024,
    test=64,
    out_of_range={"reynolds": (1000, 1225)},
    accuracy=1e-6,
    slow=True,
    threads=1,  # It gets processes instead: with LAPACK in many threads, it can stall.
    training_limit=180.0,
)
