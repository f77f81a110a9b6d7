"""Heat in a tapered fin that radiates: a variable coefficient, and an insulated tip."""

import numpy as np
from scipy.integrate import solve_bvp

from pipbench.problems import Axis, Derivative, Equation, Parameter, Perturbation, Problem, Value

EQUATION = Equation(
    text="-((1 - x/2) u′)′ + u + ε u⁴ = q x on [0, 1], u(0) = base, u′(1) = 0",
    axes=[Axis("x", 0, 1, 101)],
    parameters=[Parameter("base", 0.5, 1.2), Parameter("q", 0, 1), Parameter("epsilon", 0, 0.2)],
    linear=lambda u, at, p: -(1 - at.x / 2) * u.xx + u.x / 2 + u.value,
    nonlinear=Perturbation("epsilon", lambda u: u**4, interval=(0, 1.5)),
    source=lambda at, p: p.q * at.x,
    conditions=[Value("x", "low", lambda at, p: p.base), Derivative("x", "high", 0)],
)


def solution(at, p):
    def slope(x, y):  # y is the temperature and the flux.
        return [y[1] / (1 - x / 2), y[0] + p.epsilon * y[0] ** 4 - p.q * x]

    def ends(low, high):
        return [low[0] - p.base, high[1]]

    return solve_bvp(slope, ends, np.linspace(0, 1, 400), np.ones((2, 400)), tol=1e-9).sol(at.x)[0]


FIN = Problem(name="fin", equation=EQUATION, solution=solution, pool=16, test=32, accuracy=1e-10)
