"""Five equations that were written after the methods' defaults were frozen."""

import jax.numpy as jnp
import numpy as np
from scipy.integrate import solve_bvp, solve_ivp

from pipbench.problems import (
    Axis,
    Condition,
    Derivative,
    Disc,
    Equation,
    Parameter,
    Problem,
    Region,
    Value,
)

SIZES = {"pool": 8, "test": 8}
INDUCTANCE, CAPACITANCE = 2e-3, 1e-6


def drive(at, p):
    return 5 * jnp.sin(p.frequency * at.t)


def charge(at, p):
    """Integrated in microcoulombs and milliseconds."""

    def rate(t, y):
        volts = 5 * np.sin(p.frequency * t / 1e3) - p.resistance * y[1] / 1e3
        return [y[1], (volts - y[0] - 2e-3 * y[0] ** 3) / INDUCTANCE]

    steps = solve_ivp(rate, (0, 4), [0, 0], "DOP853", dense_output=True, rtol=1e-12, atol=1e-12)
    return 1e-6 * steps.sol(1e3 * at.t)[0]


CIRCUIT = Problem(
    name="circuit",
    equation=Equation(
        text="A driven RLC circuit in SI units, whose capacitor stiffens",
        axes=[Axis("t", 0, 4e-3, 401)],
        parameters=[Parameter("resistance", 5, 20), Parameter("frequency", 1e4, 2e4)],
        operator_parameters=["resistance"],
        linear=lambda q, at, p: INDUCTANCE * q.tt + p.resistance * q.t + q.value / CAPACITANCE,
        nonlinear=lambda q, at, p: 2e15 * q.value**3,
        source=drive,
        conditions=[Value("t", "low"), Derivative("t", "low")],
    ),
    solution=charge,
    accuracy=1e-9,
    **SIZES,
)


def concentration(at, p):
    def slope(r, y):
        return [y[1], p.thiele**2 * y[0] / (1 + y[0])]

    def ends(low, high):
        return [low[1], high[1] + p.biot * (high[0] - 1)]

    r, singular = np.linspace(0, 1, 2000), np.array([[0, 0], [0, -2]])
    return solve_bvp(slope, ends, r, [r, 0 * r], S=singular, tol=1e-9, max_nodes=10**5).sol(at.r)[0]


PELLET = Problem(
    name="pellet",
    equation=Equation(
        text="u″ + 2 u′ / r = φ² u / (1 + u) in a sphere, with a Robin condition",
        axes=[Axis("r", 0, 1, 101)],
        parameters=[Parameter("thiele", 3, 20), Parameter("biot", 10, 100)],
        operator_parameters=["biot"],
        linear=lambda u, at, p: u.rr + 2 * u.r / at.r,
        nonlinear=lambda u, at, p: -(p.thiele**2) * u.value / (1 + u.value),
        conditions=[
            Derivative("r", "low"),
            Condition("r", "high", lambda u, at, p: u.n / p.biot + u.value, 1),
        ],
    ),
    solution=concentration,
    accuracy=1e-9,
    **SIZES,
)


def breather(at, p):
    width = jnp.sqrt(1 - p.omega**2)
    return 4 * jnp.arctan(width * jnp.cos(p.omega * at.t) / (p.omega * jnp.cosh(width * at.x)))


SINE_GORDON = Problem(
    name="sine-gordon",
    equation=Equation(
        text="u_tt - u_xx + sin u = 0: a breather",
        axes=[Axis("x", -10, 10, 101), Axis("t", 0, 12, 49)],
        parameters=[Parameter("omega", 0.5, 0.9)],
        linear=lambda u, at, p: u.tt - u.xx,
        nonlinear=lambda u, at, p: jnp.sin(u.value),
        conditions=[
            Value("x", "both", breather),
            Value("t", "low", breather),
            Derivative("t", "low"),
        ],
    ),
    solution=breather,
    accuracy=1e-14,
    **SIZES,
)


def flame_front(at, p):
    """Kuramoto's travelling wave, carried along at `speed`."""
    ratio = np.sqrt(11 / 19)
    shape = jnp.tanh(ratio / 2 * (at.x - p.speed * at.t + 4))
    return p.speed + 15 / 19 * ratio * (11 * shape**3 - 9 * shape)


def flame_slope(at, p):
    ratio = np.sqrt(11 / 19)
    shape = jnp.tanh(ratio / 2 * (at.x - p.speed * at.t + 4))
    return 15 / 38 * ratio**2 * (33 * shape**2 - 9) * (1 - shape**2)


FLAME = Problem(
    name="flame",
    equation=Equation(
        text="u_t + u u_x + u_xx + u_xxxx = 0 (Kuramoto-Sivashinsky): a front between two walls",
        axes=[Axis("x", -15, 15, 121), Axis("t", 0, 3, 31)],
        parameters=[Parameter("speed", 1, 3)],
        linear=lambda u, at, p: u.t + u.xx + u.xxxx,
        nonlinear=lambda u, at, p: u.value * u.x,
        conditions=[
            Value("x", "both", flame_front),
            Derivative("x", "both", flame_slope),
            Value("t", "low", flame_front),
        ],
    ),
    solution=flame_front,
    accuracy=1e-14,
    **SIZES,
)

SHEAR_MODULUS, HOLE = 8e10, 0.03


def stretched(at, p):
    """Kirsch's displacements around a hole, in plane strain."""
    kolosov, angle = 3 - 4 * p.poisson, jnp.arctan2(at.y, at.x)
    near, size = HOLE / jnp.hypot(at.x, at.y), p.stress * HOLE / (8 * SHEAR_MODULUS)

    def along(wave, far, close):
        first, third = wave(angle), wave(3 * angle)
        return size * (far * first / near + 2 * near * (close * first + third - near**2 * third))

    return along(jnp.cos, kolosov + 1, kolosov + 1), along(jnp.sin, kolosov - 3, 1 - kolosov)


def traction(w, at, p):
    """On the hole, over the shear modulus."""
    pressure = 2 * p.poisson / (1 - 2 * p.poisson) * (w.u.x + w.v.y)
    xx, xy, yy = pressure + 2 * w.u.x, w.u.y + w.v.x, pressure + 2 * w.v.y
    return (xx * at.x + xy * at.y) / HOLE, (xy * at.x + yy * at.y) / HOLE


DRILLED_PLATE = Problem(
    name="drilled-plate",
    equation=Equation(
        text="Elasticity in SI units: a stretched steel square with a hole that is free of load",
        axes=[Axis("x", -0.1, 0.1, 41), Axis("y", -0.1, 0.1, 41)],
        region=Region(holes=[Disc((0, 0), HOLE, "hole")]),
        parameters=[Parameter("poisson", 0.25, 0.35), Parameter("stress", 1e7, 1e8)],
        operator_parameters=["poisson"],
        unknowns=("u", "v"),
        linear=lambda w, at, p: (
            SHEAR_MODULUS * (w.u.xx + w.u.yy + (w.u.xx + w.v.xy) / (1 - 2 * p.poisson)),
            SHEAR_MODULUS * (w.v.xx + w.v.yy + (w.u.xy + w.v.yy) / (1 - 2 * p.poisson)),
        ),
        conditions=[
            *(Value(axis, "both", lambda at, p: stretched(at, p)[0], of="u") for axis in "xy"),
            *(Value(axis, "both", lambda at, p: stretched(at, p)[1], of="v") for axis in "xy"),
            Condition("hole", term=lambda w, at, p: traction(w, at, p)[0]),
            Condition("hole", term=lambda w, at, p: traction(w, at, p)[1]),
        ],
    ),
    solution=stretched,
    accuracy=1e-14,
    **SIZES,
)
