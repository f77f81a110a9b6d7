"""Burgers' equation from a sine wave (Wong et al., arXiv:2604.21761, equation 7)."""

import jax.numpy as jnp
import numpy as np

from pipbench.problems import Axis, Equation, Parameter, Problem, SolveError, Value
from pipbench.problems.statement.symbols import Floats, Named

LEAST_VISCOSITY = 1e-6


def cole_hopf(at: Named, p: Named) -> Floats:
    """u as a weighted mean of the initial wave, by the trapezoid rule on the Cole-Hopf integral.

    The weight at distance eta is exp(-eta^2 / (4 gamma t) - cos(pi (x - eta)) / (2 pi gamma)).
    Its peaks lie within t of x, and beyond the window it has fallen by a further e^-40. The
    spacing is half the width of the narrowest peak.
    """
    gamma = p.gamma
    if gamma < LEAST_VISCOSITY:
        raise SolveError(f"The reference needs gamma >= {LEAST_VISCOSITY:g}, not {gamma:g}.")
    t = np.maximum(at.t, 1e-200)
    window = t + np.sqrt(160 * gamma * t)
    spacing = np.minimum(np.sqrt(2 * gamma * t / (1 + np.pi * t)) / 2, 0.05)
    nodes = np.linspace(-1, 1, 2 * int(np.max(window / spacing)) + 3)
    values = np.empty(len(t))
    block = max(1, 50_000 // len(nodes))
    for start in range(0, len(t), block):
        rows = slice(start, start + block)
        eta = window[rows, None] * nodes
        phase = np.pi * (at.x[rows, None] - eta)
        exponent = -(eta**2 / (4 * t[rows, None]) + np.cos(phase) / (2 * np.pi)) / gamma
        weight = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        values[rows] = -(weight * np.sin(phase)).sum(axis=1) / weight.sum(axis=1)
    return values


PROBLEM = Problem(
    name="burgers-sine",
    equation=Equation(
        text="u_t + u u_x = γ u_xx on [-1, 1] × [0, 1], u(x, 0) = -sin(πx), u(±1, t) = 0",
        axes=[Axis("x", -1, 1, 129), Axis("t", 0, 1, 51)],
        parameters=[Parameter("gamma", 0.001, 0.05)],
        operator_parameters=["gamma"],
        linear=lambda u, at, p: u.t - p.gamma * u.xx,
        nonlinear=lambda u, at, p: u.value * u.x,
        conditions=[Value("t", "low", lambda at, p: -jnp.sin(jnp.pi * at.x)), Value("x", "both")],
    ),
    solution=cole_hopf,
    pool=16,
    test=34,
    out_of_range={"gamma": (0.00075, 0.001)},
    accuracy=1e-11,
    slow=True,
    threads=None,
)
