"""Equations on two or three axes. Each is `pdes.py:NAME`."""

import jax.numpy as jnp
import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erfc

from pipbench.problems import (
    Axis,
    Condition,
    Derivative,
    Disc,
    Equation,
    Parameter,
    Periodic,
    Pin,
    Problem,
    Region,
    Value,
)

SIZES = {"pool": 8, "test": 8}


def periodic_reference(rate, start, axis, at, modes):
    """Fourier modes under DOP853. `rate(u, slope)` has `slope(u, order)` for derivatives."""
    x = axis.low + axis.length * np.arange(modes) / modes
    k = 2j * np.pi / axis.length * np.arange(modes // 2 + 1)

    def slope(u, order):
        return np.fft.irfft(k**order * np.fft.rfft(u))

    times, when = np.unique(at.t, return_inverse=True)
    span, limits = (0, times[-1] + 1e-12), {"rtol": 1e-11, "atol": 1e-12}
    u = solve_ivp(lambda t, u: rate(u, slope), span, start(x), "DOP853", times, **limits).y.T
    amounts = np.fft.rfft(u, norm="forward") * np.where(k == 0, 1, 2)
    places, where = np.unique(at.x, return_inverse=True)
    return (amounts @ np.exp(np.outer(k, places - axis.low))).real[when, where]


def patches(x, p, xp=jnp):
    return p.amplitude * xp.sin(np.pi * x / 2) ** 2 * xp.cos(np.pi * x)


ALLEN_CAHN = Problem(
    name="allen-cahn-line",
    equation=Equation(
        text="u_t = ε u_xx + 4 (u - u³), periodic, forming fronts",
        axes=[RING := Axis("x", -1, 1, 129), Axis("t", 0, 1, 21)],
        parameters=[Parameter("epsilon", 1e-3, 3e-3), Parameter("amplitude", 0.8, 1)],
        operator_parameters=["epsilon"],
        linear=lambda u, at, p: u.t - p.epsilon * u.xx - 4 * u.value,
        nonlinear=lambda u, at, p: 4 * u.value**3,
        conditions=[Value("t", "low", lambda at, p: patches(at.x, p)), Periodic("x")],
    ),
    solution=lambda at, p: periodic_reference(
        lambda u, slope: p.epsilon * slope(u, 2) + 4 * (u - u**3),
        lambda x: patches(x, p, np),
        RING,
        at,
        512,
    ),
    accuracy=1e-9,
    **SIZES,
)


def soliton(at, p):
    return sum(
        p.speed / 2 / jnp.cosh(jnp.sqrt(p.speed) / 2 * (at.x - p.speed * at.t + 40 * turn)) ** 2
        for turn in (-1, 0, 1)
    )


KDV = Problem(
    name="kdv",
    equation=Equation(
        text="u_t + 6 u u_x + u_xxx = 0, periodic: a soliton",
        axes=[Axis("x", -20, 20, 161), Axis("t", 0, 3, 31)],
        parameters=[Parameter("speed", 1.5, 2.5)],
        linear=lambda u, at, p: u.t + u.xxx,
        nonlinear=lambda u, at, p: 6 * u.value * u.x,
        conditions=[Value("t", "low", soliton), Periodic("x")],
    ),
    solution=soliton,
    accuracy=1e-9,
    **SIZES,
)


def heated(at, p):
    depth = 2 * np.sqrt(p.diffusivity * np.maximum(at.t, 1e-200))
    images = (erfc((n + at.x) / depth) - erfc((n + 1 - at.x) / depth) for n in range(8))
    return p.hot * sum(images)


HEATED_ROD = Problem(
    name="heated-rod",
    equation=Equation(
        text="u_t = d u_xx in SI units: one end of a cold rod is suddenly held hot. Not smooth",
        axes=[Axis("x", 0, 0.5, 41), Axis("t", 0, 600, 41)],
        parameters=[Parameter("diffusivity", 2e-5, 1e-4), Parameter("hot", 50, 150)],
        operator_parameters=["diffusivity"],
        linear=lambda u, at, p: u.t - p.diffusivity * u.xx,
        conditions=[Value("x", "low", lambda at, p: p.hot), Value("x", "high"), Value("t", "low")],
    ),
    solution=heated,
    accuracy=1e-13,
    **SIZES,
)


def modes_of_a_string(at, p):
    return sum(
        size * jnp.sin(n * np.pi * at.x) * jnp.cos(n * np.pi * p.speed * at.t)
        for n, size in ((1, 1), (5, p.overtone))
    )


STRING = Problem(
    name="string",
    equation=Equation(
        text="u_tt = c² u_xx, plucked, over some ten periods of its overtone",
        axes=[Axis("x", 0, 1, 51), Axis("t", 0, 4, 161)],
        parameters=[Parameter("speed", 0.8, 1.2), Parameter("overtone", 0.1, 0.5)],
        operator_parameters=["speed"],
        linear=lambda u, at, p: u.tt - p.speed**2 * u.xx,
        conditions=[
            Value("t", "low", modes_of_a_string),
            Derivative("t", "low"),
            Value("x", "both"),
        ],
    ),
    solution=modes_of_a_string,
    accuracy=1e-14,
    **SIZES,
)


def sheet(at, p):
    def mode(i, j):
        decay = jnp.exp(-p.kappa * np.pi**2 * (i * i + j * j) * at.t)
        return jnp.sin(i * np.pi * at.x) * jnp.sin(j * np.pi * at.y) * decay

    return mode(1, 1) + p.share * mode(3, 2)


COOLING_SHEET = Problem(
    name="cooling-sheet",
    equation=Equation(
        text="u_t = κ (u_xx + u_yy), on three axes",
        axes=[Axis("x", 0, 1, 21), Axis("y", 0, 1, 21), Axis("t", 0, 1, 11)],
        parameters=[Parameter("kappa", 0.01, 0.1), Parameter("share", -1, 1)],
        operator_parameters=["kappa"],
        linear=lambda u, at, p: u.t - p.kappa * (u.xx + u.yy),
        conditions=[Value("t", "low", sheet), Value("x", "both"), Value("y", "both")],
    ),
    solution=sheet,
    **SIZES,
)


def around_a_pipe(at, p):
    r, angle = np.hypot(at.x, at.y), np.arctan2(at.y, at.x)
    even = -p.biot * np.log(r) / (1 / 0.4 - p.biot * np.log(0.4))
    back = (p.biot * 0.4**2 - 2 * 0.4) / (2 / 0.4**3 + p.biot / 0.4**2)
    return even + p.wave * (r**2 - back / r**2) / (1 - back) * np.cos(2 * angle)


PIPE = Problem(
    name="pipe",
    equation=Equation(
        text="u_xx + u_yy = 0 on a disc less a hole, on which u_n + Bi (u - 1) = 0",
        axes=[Axis("x", -1, 1, 41), Axis("y", -1, 1, 41)],
        region=Region(Disc((0, 0), 1, "rim"), holes=[Disc((0, 0), 0.4, "hole")]),
        parameters=[Parameter("biot", 0.5, 20), Parameter("wave", 0, 0.5)],
        operator_parameters=["biot"],
        linear=lambda u, at, p: u.xx + u.yy,
        conditions=[
            Value("rim", target=lambda at, p: p.wave * (at.x**2 - at.y**2)),
            Condition(
                "hole", term=lambda u, at, p: u.n + p.biot * u.value, target=lambda at, p: p.biot
            ),
        ],
    ),
    solution=around_a_pipe,
    accuracy=1e-14,
    **SIZES,
)


def wake(at, p):
    """Kovasznay's flow behind a grid: u and v."""
    rate = p.reynolds / 2 - jnp.sqrt(p.reynolds**2 / 4 + 4 * np.pi**2)
    decay, angle = jnp.exp(rate * at.x), 2 * np.pi * at.y
    return 1 - decay * jnp.cos(angle), rate / (2 * np.pi) * decay * jnp.sin(angle)


KOVASZNAY = Problem(
    name="kovasznay",
    equation=Equation(
        text="Steady Navier-Stokes flow behind a grid; the pressure is not scored",
        axes=[Axis("x", -0.5, 1, 31), Axis("y", -0.5, 0.5, 31)],
        parameters=[Parameter("reynolds", 20, 60)],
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
            *(Value(axis, "both", lambda at, p: wake(at, p)[0], of="u") for axis in "xy"),
            *(Value(axis, "both", lambda at, p: wake(at, p)[1], of="v") for axis in "xy"),
            Pin({"x": 0, "y": 0}, of="p"),
        ],
    ),
    solution=wake,
    accuracy=1e-14,
    **SIZES,
)
