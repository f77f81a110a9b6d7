"""Small problems of each kind that can be stated, with solutions in closed form."""

import jax.numpy as jnp
import numpy as np

from pipbench.problems import (
    Axis,
    Condition,
    Disc,
    Equation,
    Parameter,
    Pin,
    Problem,
    Region,
    Value,
)

UNIT, A = [Axis("x", 0, 1, 41)], [Parameter("a", 1, 2)]


def posed(solution, name="stated", **statement):
    equation = Equation(**{"axes": UNIT, "parameters": A} | statement)
    return Problem(name=name, equation=equation, solution=solution, pool=4, test=4)


def spiral(at, p):
    return jnp.cos(p.a * at.t), 3 * jnp.sin(p.a * at.t)


# The third unknown has no derivative, and is not scored. The others are scored out of order.
SPIRAL = posed(
    lambda at, p: spiral(at, p)[::-1],
    "spiral",
    axes=[Axis("t", 0, 2, 41)],
    operator_parameters=["a"],
    unknowns=("u", "v", "square"),
    scored=("v", "u"),
    linear=lambda w, at, p: (
        w.u.t + p.a * w.v.value / 3 + w.square.value / 10,
        w.v.t - 3 * p.a * w.u.value,
        w.square.value,
    ),
    nonlinear=lambda w, at, p: (0.0, 0.0, -(w.u.value**2) - w.v.value**2 / 9),
    source=(0.1, 0.0, 0.0),
    inputs={"phase": lambda at, p: p.a * at.t},
    conditions=[Value("t", "low", 1, of="u"), Value("t", "low", of="v")],
)


def saddle(at, p):
    return p.a * (at.x**2 - at.y**2) + at.y


# On the hole the outward normal is -(x, y) / 0.4.
RING = posed(
    saddle,
    "ring",
    axes=[Axis("x", -1, 1, 25), Axis("y", -1, 1, 21)],
    region=Region(Disc((0, 0), 1, "rim"), holes=[Disc((0, 0), 0.4, "hole")]),
    linear=lambda u, at, p: u.xx + u.yy,
    conditions=[
        Value("rim", target=saddle),
        Condition(
            "hole",
            term=lambda u, at, p: u.n + u.value,
            target=lambda at, p: saddle(at, p) - (2 * saddle(at, p) - at.y) / 0.4,
        ),
    ],
)

# A Robin condition whose coefficient is a parameter, one on u_xx, and a pin.
MIXED = posed(
    lambda at, p: np.exp(at.x) + p.a * at.x**2,
    "mixed",
    operator_parameters=["a"],
    linear=lambda u, at, p: u.xxx,
    source=lambda at, p: jnp.exp(at.x),
    conditions=[
        Condition("x", "low", lambda u, at, p: u.n - p.a * u.value, lambda at, p: -1 - p.a),
        Condition("x", "high", lambda u, at, p: u.xx, lambda at, p: np.e + 2 * p.a),
        Pin({"x": 0.3}, lambda at, p: np.exp(0.3) + 0.09 * p.a),
    ],
)
KINDS = {"system": SPIRAL, "region": RING, "conditions": MIXED}
